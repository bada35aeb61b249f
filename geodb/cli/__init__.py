"""The command line. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

from geodb.cli import (
    db,
    demo,
    evaluating,
    layers,
    models,
    photos,
    places,
    search,
    shards,
    terminal,
    uses,
)
from geodb.cli.options import Db, Json, group
from geodb.errors import GeodbError
from geodb.resources import VERSION

app = group()
app.command()(photos.run)
app.command()(demo.demo)
app.command("import")(photos.import_)
app.command()(models.train)
app.command()(models.score)
app.command()(search.locate)
app.command()(search.find)
app.command()(search.export)
app.command("map")(layers.map_)
app.command()(uses.viewport)
app.command()(uses.heatmap)
app.command()(uses.tags)
places.app.command()(uses.derive)
app.command()(evaluating.evaluate)
# A southern latitude starts with a minus, as an option does.
app.command(context_settings={"ignore_unknown_options": True})(photos.accept)
app.add_typer(places.app, name="places", help="Load, list and remove named polygons.")
app.add_typer(models.app, name="models", help="List, switch and drop models.")
app.add_typer(layers.app, name="layers", help="Layers for GIS clients, and a QGIS project.")
app.add_typer(shards.app, name="shards", help="Spread photos over several databases.")
app.add_typer(db.app, name="db", help="Reach, check and upgrade the database.")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"geodb {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    db: Db = None,
    json: Json = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Estimate where photos were taken from their tags, and say how sure that is.

    Start with geodb demo, or geodb run FILE.
    """


def _misused(error: Any) -> NoReturn:
    """Typer would quote a stray argument as it is, even a URL with a password."""
    error.show(shown := io.StringIO())
    for line in shown.getvalue().splitlines():
        terminal.say(line)
    sys.exit(error.exit_code)


def main(arguments: Sequence[str] | None = None) -> None:
    # Looking for garbage among the libraries' objects would take a third of a short command.
    gc.set_threshold(100_000)
    # geodb's matrices are small, and it runs its own threads over them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)
    try:
        with terminal.messages():
            try:
                sys.exit(app(arguments, prog_name="geodb", standalone_mode=False) or 0)
            finally:
                sys.stdout.flush()
    except GeodbError as error:
        terminal.fail(error.message, error.hint)
    except typer.TyperException as error:
        _misused(error)
    except BrokenPipeError:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        terminal.fail(f"{error}.", "")
    except KeyboardInterrupt:
        sys.exit(130)
