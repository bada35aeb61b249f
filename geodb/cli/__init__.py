"""The command line. Commands import what they need when they run, so that help is quick."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from geodb.cli import db, models, photos, places, search, terminal
from geodb.cli.options import Db, Json, group
from geodb.errors import GeodbError
from geodb.resources import VERSION

app = group()
app.command()(photos.run)
app.command()(photos.demo)
app.command("import")(photos.import_)
app.command()(models.train)
app.command()(models.score)
app.command()(search.locate)
app.command()(search.find)
app.command()(search.export)
# A southern latitude starts with a minus, as an option does.
app.command(context_settings={"ignore_unknown_options": True})(photos.accept)
app.add_typer(places.app, name="places", help="Load, list and remove named polygons.")
app.add_typer(models.app, name="models", help="List, switch and drop models.")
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


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with terminal.messages():
            try:
                app(arguments, prog_name="geodb")
            finally:
                sys.stdout.flush()
    except GeodbError as error:
        terminal.fail(error.message, error.hint)
    except BrokenPipeError:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        terminal.fail(f"{error}.", "")
    except KeyboardInterrupt:
        sys.exit(130)
