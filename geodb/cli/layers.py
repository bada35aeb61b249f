"""Looking at results: the command `map`, and the group `layers`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geodb.cli import options, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import counted, out, out_result, say

if TYPE_CHECKING:
    from geodb.api.results import Selection

app = options.group()


def map_(
    port: Annotated[int, option("By default, any free one.", "N", min=0, max=65535)] = 0,
    basemap: Annotated[
        str | None, option("Online tiles: osm, or a URL with {z}, {x} and {y}.", "URL")
    ] = None,
    no_browser: Annotated[bool, option("Only print the address.", None, "--no-browser")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Explore the photos on a map in your browser."""
    import webbrowser

    from geodb.web.server import MapServer

    with MapServer(db, port, basemap) as server:
        out_result({"url": server.url}, server.url, json)
        sys.stdout.flush()
        say("Only this computer can open it. Press Ctrl-C to stop.")
        if sys.stdout.isatty() and not no_browser:
            webbrowser.open(server.url)
        server.serve_forever()


def save(name: str, chosen: "Selection", db: str | None, json: bool, aside: bool) -> None:
    """The work of `find --save`. With `aside`, standard output belongs to another result."""
    from geodb.api import layers

    saved = layers.save(name, chosen, db=db)
    if json and not aside:
        terminal.out_json(saved)
    else:
        (say if aside else out)(f"Saved {counted(saved.photos, 'photo')} as {saved.layer}.")


@app.command("list")
def list_(db: Db = None, json: Json = False) -> None:
    """Show the layers in the schema geodb."""
    from geodb.api import layers

    found = layers.list_layers(db=db)
    if json:
        terminal.out_json([layer._asdict() for layer in found])
    else:
        terminal.table(["layer", "type", "what it holds"], found)


@app.command()
def qgis(
    file: Annotated[Path, typer.Argument(metavar="FILE.qgs")] = Path("geodb.qgs"),
    overwrite: Annotated[bool, option("Replace the file.", None, "--overwrite")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Write a QGIS project with every layer, styled."""
    from geodb.api import layers

    with terminal.progress() as progress:
        layers.write_project(file, overwrite=overwrite, db=db, progress=progress)
    out_result({"file": file}, f"Wrote {file}. Select a photo in it to see its regions.", json)


@app.command()
def styles(db: Db = None, json: Json = False) -> None:
    """Put geodb's QGIS styles in the database, beside your own."""
    from geodb.api import layers

    styled = layers.install_styles(db=db)
    out_result({"layers": styled}, f"Installed styles for {counted(len(styled), 'layer')}.", json)


@app.command()
def connection(db: Db = None, json: Json = False) -> None:
    """Print the connection for QGIS, GDAL and other desktop clients."""
    from psycopg.conninfo import make_conninfo

    from geodb.api import layers

    address = layers.desktop_address(db=db)
    out_result(address, make_conninfo("", **address), json)


@app.command()
def refresh(db: Db = None, json: Json = False) -> None:
    """Count the photos again, for the density and the areas."""
    from geodb.api import layers

    with terminal.progress() as progress:
        layers.refresh(db=db, progress=progress)
    out_result({"refreshed": True}, "The density and the areas are up to date.", json)


@app.command()
def drop(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As given to find --save.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove a saved layer. Its photos stay."""
    from geodb.api import layers

    layers.drop(name, db=db)
    out_result({"dropped": name}, f"Removed the layer {name}.", json)
