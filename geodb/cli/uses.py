"""A model's other uses: viewport, heatmap, tags, and places derive."""

import shlex
from typing import Annotated

import typer

import geodb
from geodb.cli import options, search, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import figure, out, out_result, say

Tags = Annotated[list[str], typer.Argument(metavar="TAG...", help="Quote a tag of several words.")]


def viewport(
    tags: Tags,
    confidence: Annotated[float, option("By default 0.9; at most 0.95.", "C")] = 0.9,
    width: Annotated[int, option("The map's width; by default 1024.", "PIXELS")] = 1024,
    height: Annotated[int, option("The map's height; by default 768.", "PIXELS")] = 768,
    db: Db = None,
    json: Json = False,
) -> None:
    """Say where to centre a map for some tags, and at what zoom."""
    view = geodb.viewport(",".join(tags), confidence, width=width, height=height, db=db)
    out_result(view, f"{view.lat:.5f}, {view.lon:.5f} at zoom {view.zoom:g}", json)


def heatmap(tags: Tags, db: Db = None, json: Json = False) -> None:
    """Print where some tags could be from, as GeoJSON bands of possibility."""
    features = [
        {"type": "Feature", "properties": {"possibility": possibility}, "geometry": band}
        for possibility, band in geodb.heat_map(",".join(tags), db=db).items()
    ]
    terminal.out_json({"type": "FeatureCollection", "features": features})


def tags(
    place: search.Place = None,
    near: Annotated[str | None, option("A point instead.", "LAT,LON")] = None,
    radius: Annotated[str | None, option("A circle around the point.", "DISTANCE")] = None,
    limit: Annotated[int, option("How many; by default 10.", "N")] = 10,
    db: Db = None,
    json: Json = False,
) -> None:
    """List the tags that characterise a place or a point."""
    import shapely

    if near is not None and radius is None and not place:
        where = shapely.Point(options.point(near)[::-1])
    else:
        where = search.region(" ".join(place or []), near, radius, "tags")
    found = geodb.telling_tags(where, limit, db=db)
    if json:
        terminal.out_json(found)
    elif found.is_empty():
        say("No tag stands out there among the photos that the model learned from.")
    else:
        terminal.table(
            ["term", ">voices", ">share there", ">against everywhere"],
            (
                [t, f"{n:,}", f"{share:.0%}", f"{figure(lift)}×"]
                for t, n, share, lift in found.rows()
            ),
        )


def derive(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as midtown.")],
    tag: Annotated[list[str] | None, option("The tags to use; by default NAME.", "TAG")] = None,
    confidence: Annotated[float, option("By default 0.75; at most 0.95.", "C")] = 0.75,
    db: Db = None,
    json: Json = False,
) -> None:
    """Save the region where people use a name, as a place."""
    used = ",".join(tag or [name])
    outline = geodb.derive_place(name, tag and used, confidence, db=db)
    if json:
        terminal.out_json({"name": name, "geometry": outline})
        return
    # Many places share a name, so the user must see which one this became.
    found = geodb.locate(used, db=db)
    where = found.place or "far from any town"
    out(f"Saved {name} as a place around {found.lat:.3f}, {found.lon:.3f}: {where}.")
    out("Its grades are in the layer geodb.vernacular_region.")
    if not tag:
        say(f"If you meant another, add --tag {shlex.quote(name)} --tag TOWN.")
