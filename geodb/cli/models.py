"""Commands about models: train, score, and the group `models`."""

import time
from collections.abc import Callable
from typing import Annotated

import typer

import geodb
from geodb.cli import options, reports, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import counted, out, say

_POLL_SECONDS = 1
_RECOUNT_SECONDS = 300

app = options.group()
ModelId = Annotated[int, typer.Argument(metavar="ID", help="From geodb models list.")]


def train(
    method: options.Method = None,
    settings: options.Settings = None,
    preset: options.Preset = None,
    home: options.Home = None,
    ignore: options.Ignore = None,
    calibrate_on: options.CalibrateOn = None,
    scheduler: options.Scheduler = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Build a model, place the photos with it, and make it current."""
    chosen = options.method_options(settings, preset, home, ignore, calibrate_on)
    with terminal.progress() as progress:
        result = geodb.train(method, chosen, scheduler=scheduler, db=db, progress=progress)
    (terminal.out_json if json else reports.summary)(result)


def score(
    follow: Annotated[bool, option("Keep picking up new ones.", None, "--follow")] = False,
    scheduler: options.Scheduler = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Place the photos that are pending."""

    def tell(count: int) -> None:
        out(f'{{"scored": {count}}}' if json else f"Scored {counted(count, 'photo')}.")

    with terminal.progress() as progress:
        count = geodb.score(scheduler=scheduler, db=db, progress=progress)
    tell(count)
    if follow:
        say("Waiting for more. Ctrl-C stops.")
        _follow(db, scheduler, tell)


def _follow(db: str | None, scheduler: str | None, tell: Callable[[int], None]) -> None:
    stale, counted_at = False, time.monotonic()
    while True:
        recount = stale and time.monotonic() - counted_at > _RECOUNT_SECONDS
        if count := geodb.score(recount=recount, scheduler=scheduler, db=db):
            stale = True
            tell(count)
        else:
            time.sleep(_POLL_SECONDS)
        if recount:
            stale, counted_at = False, time.monotonic()


@app.command("list")
def list_(db: Db = None, json: Json = False) -> None:
    """Show every model. A star marks the current one."""
    found = geodb.list_models(db=db)
    if json:
        terminal.out_json(found)
    elif not found:
        say("There is no model yet. Run geodb train.")
    else:
        terminal.table(
            [">id", "method", "trained", ">photos", ">areas"],
            (
                [
                    f"{'* ' * model.current}{model.id}",
                    model.method,
                    f"{model.trained_at.astimezone():%Y-%m-%d %H:%M}",
                    f"{model.facts['photos']:,}",
                    f"{model.areas:,}",
                ]
                for model in found
            ),
        )


@app.command()
def use(
    model_id: ModelId, scheduler: options.Scheduler = None, db: Db = None, json: Json = False
) -> None:
    """Place the photos with an earlier model, and make it current."""
    with terminal.progress() as progress:
        result = geodb.use_model(model_id, scheduler=scheduler, db=db, progress=progress)
    (terminal.out_json if json else reports.summary)(result)


@app.command()
def drop(model_id: ModelId, db: Db = None, json: Json = False) -> None:
    """Delete a model that is not the current one."""
    geodb.drop_model(model_id, db=db)
    out(f'{{"dropped": {model_id}}}' if json else f"Dropped model {model_id}.")
