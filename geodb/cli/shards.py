"""The group `shards`."""

from typing import TYPE_CHECKING, Annotated

import typer

import geodb
from geodb.cli import options, terminal
from geodb.cli.options import Db, Json

if TYPE_CHECKING:
    from geodb.api.sharding import ShardInfo

app = options.group()


@app.command()
def create(
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Empty databases.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Make the database a router, and move its photos to these shards."""
    with terminal.progress() as progress:
        found = geodb.create_shards(urls, db=db, progress=progress)
    (terminal.out_json if json else _show)(found)


@app.command()
def claim(db: Db = None, json: Json = False) -> None:
    """After a restore, make this the router that its shards serve."""
    (terminal.out_json if json else _show)(geodb.claim_shards(db=db))


@app.command("list")
def list_(db: Db = None, json: Json = False) -> None:
    """Show each shard, with its photos and its model."""
    (terminal.out_json if json else _show)(geodb.list_shards(db=db))


def _show(found: "list[ShardInfo]") -> None:
    if not found:
        terminal.say("This database has no shards.")
        return
    terminal.table(
        [">shard", "address", ">known", ">unlocated", ">pending", ">model"],
        (
            [
                str(one.number),
                one.address,
                *(f"{count:,}" for count in (one.known, one.unlocated, one.pending)),
                str(one.model_id or "none"),
            ]
            for one in found
        ),
    )
