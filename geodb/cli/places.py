"""The group `places`."""

from pathlib import Path
from typing import Annotated

import typer

import geodb
from geodb.cli import options, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import counted, out, say

_NAMES_SHOWN = 5

app = options.group()


@app.command()
def load(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any vector file, in any CRS.")],
    name_column: Annotated[str | None, option("The column that names them.", "NAME")] = None,
    source: Annotated[
        str | None, option("Name the set; by default the file's name.", "NAME")
    ] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Load named polygons, in place of those that the file gave before.

    The exit status is 3 if some features could not be used.
    """
    loaded = geodb.load_places(file, name_column=name_column, source=source, db=db)
    if json:
        terminal.out_json(loaded)
    else:
        names = ", ".join(loaded.names[:_NAMES_SHOWN]) + ", ..." * (
            len(loaded.names) > _NAMES_SHOWN
        )
        out(f"{loaded.source}: {counted(len(loaded.names), 'place')} ({names}).")
    if loaded.left_out:
        raise typer.Exit(terminal.SOME_ROWS_REJECTED)


@app.command("list")
def list_(db: Db = None, json: Json = False) -> None:
    """Show the places that you loaded."""
    found = geodb.list_places(db=db)
    if json:
        terminal.out_json(found)
    elif found.is_empty():
        say("Countries are built in. Add other places with geodb places load FILE.")
    else:
        terminal.table([">id", "name", "source"], found.rows())


@app.command()
def remove(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="From geodb places list.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove the places of one source."""
    count = geodb.remove_places(source, db=db)
    out(f'{{"removed": {count}}}' if json else f"Removed {counted(count, 'place')}.")
