"""Commands that answer: locate, find and export."""

import os
import sys
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geodb
from geodb.cli import layers, options, reports, terminal
from geodb.cli.options import DarwinCore, Db, Json, Output, option
from geodb.cli.terminal import counted, distance, figure, out, out_result, say
from geodb.errors import InputError

if TYPE_CHECKING:
    from geodb.api.locating import Location
    from geodb.api.results import Region, Selection

_SCREENFUL = 20
_POLYGON_FILES = (".fgb", ".geojson", ".gml", ".gpkg", ".json", ".kml", ".shp", ".zip")

Place = Annotated[
    list[str] | None,
    typer.Argument(metavar="PLACE", help="A country, a place you loaded, or a polygon file."),
]
Source = Annotated[str | None, option("Only this source's photos.", "NAME")]
Estimated = Annotated[bool, option("Leave out photos with a known location.", None, "--estimated")]


def locate(
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="TAG...", help="Quote a tag of several words.")
    ] = None,
    title: Annotated[str | None, option("The photo's title.", "TEXT")] = None,
    caption: Annotated[str | None, option("The photo's caption.", "TEXT")] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Place one set of tags, and say why."""
    if not tags and title is None and caption is None:
        raise InputError("There is nothing to place.", "Try geodb locate 'eiffel tower' night.")
    with terminal.progress() as progress:
        found = geodb.locate(",".join(tags or []), title, caption, db=db, progress=progress)
    if json:
        terminal.out_json(found)
        return
    if found.lat is None:
        out("No evidence: nothing in this text points to a place.", bold=True)
    else:
        _show_estimate(found)
    ignored = sorted((term for term in found.terms if term.ignored), key=lambda t: t.ignored or "")
    if ignored:
        out()
    for reason, terms in groupby(ignored, lambda term: term.ignored):
        out(f"Ignored ({reason}): {', '.join(term.term for term in terms)}")


def _show_estimate(found: "Location") -> None:
    out(found.place or "Far from any town", bold=True)
    out(f"{found.lat:.5f}, {found.lon:.5f}, within {distance(found.radius_m)} 9 times in 10")
    out()
    terminal.table(
        [">confidence", ">region", ">parts"],
        (
            [f"{r.confidence:.0%}", f"{figure(r.area_km2)} km²", len(r.geometry.geoms)]
            for r in found.regions
        ),
    )
    out()
    terminal.table(
        ["term", "from", ">part", ">alone", "points to"],
        (
            [term.term, term.field, f"{term.part:z.0%}", distance(term.radius_m), term.place]
            for term in found.terms
            if not term.ignored
        ),
    )


def find(
    place: Place = None,
    near: Annotated[str | None, option("Search a circle around this point.", "LAT,LON")] = None,
    radius: Annotated[str | None, option("The circle's radius: 500m, 2km.", "DISTANCE")] = None,
    belief: Annotated[float | None, option("Surely there. The default, at 0.9.", "LEAST")] = None,
    plausibility: Annotated[float | None, option("Possibly there.", "LEAST")] = None,
    probability: Annotated[float | None, option("Probably there.", "LEAST")] = None,
    estimated: Estimated = False,
    source: Source = None,
    limit: Annotated[
        int | None, option("At most so many; 0 for all. A terminal shows 20.", "N", min=0)
    ] = None,
    output: Output = None,
    save: Annotated[str | None, option("Save as the layer geodb.saved_NAME.", "NAME")] = None,
    darwin_core: DarwinCore = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """List the photos in a place, most certain first."""
    from geodb.api import results

    if darwin_core and not output:
        raise InputError("--darwin-core names the columns of a file.", "Add -o FILE.")
    if limit is None and sys.stdout.isatty() and not (json or output or save):
        limit = _SCREENFUL
    where = region(" ".join(place or []), near, radius, "find")
    thresholds = (belief, plausibility, probability)
    chosen = results.select(where, thresholds, estimated, source, limit or None)
    if save is not None:
        layers.save(save, chosen, db, json, aside=output is not None)
        if not output:
            return
    if output:
        _write(chosen, output, darwin_core, db, json)
        return
    with results.stream(chosen, False, db) as batches:
        rows = (row for batch in batches for row in batch.iter_rows(named=True))
        if json:
            terminal.out_json_rows(rows)
            return
        shown = list(rows)
    if shown:
        reports.photos(shown, chosen.measure)
    total = results.count(chosen, db) if len(shown) == chosen.limit else len(shown)
    more = f" These are the first {len(shown):,}; --limit 0 shows all." * (total > len(shown))
    say(f"{counted(total, 'photo')} with {chosen.measure} {chosen.threshold:g} or more.{more}")


def export(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="A .csv, .parquet, .geojson or .gpkg; - prints CSV."),
    ] = None,
    estimated: Estimated = False,
    source: Source = None,
    darwin_core: DarwinCore = False,
    xmp: Annotated[
        bool, option("Write sidecars beside the photos instead.", None, "--xmp")
    ] = False,
    max_radius: Annotated[
        str | None, option("With --xmp: only estimates this close.", "DISTANCE")
    ] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Write points, radii, place names and regions to a file."""
    from geodb.api.results import Selection

    if file and not xmp and max_radius is None:
        _write(Selection(estimated_only=estimated, source=source), file, darwin_core, db, json)
        return
    if file or not xmp or max_radius is None:
        hint = "Use geodb export results.gpkg, or geodb export --xmp --max-radius 500m."
        raise InputError("Give either a file, or --xmp with --max-radius.", hint)
    with terminal.progress() as progress:
        report = geodb.export_xmp(
            options.metres(max_radius),
            estimated_only=estimated,
            source=source,
            db=db,
            progress=progress,
        )
    if json:
        terminal.out_json(report)
        return
    out(f"Wrote {counted(report.written, 'sidecar')}.")
    if report.withdrawn:
        out(f"Withdrew {counted(report.withdrawn, 'estimate')}, since the location is now known.")
    for reason, count in report.skipped.items():
        out(f"Left out {counted(count, 'photo')}: {reason}.")


def region(place: str, near: str | None, radius: str | None, verb: str) -> "Region":
    if near is not None and radius is not None and not place:
        return geodb.Circle(*options.point(near), options.metres(radius))
    if not place or near is not None or radius is not None:
        hint = f"Use geodb {verb} Italy, or geodb {verb} --near 40.75,-73.98 --radius 2km."
        raise InputError("Give either a place, or --near with --radius.", hint)
    # A folder of photos called Italy must not hide the country.
    is_file = ("." in place or "/" in place) and os.access(place, os.F_OK)
    return Path(place) if is_file or place.lower().endswith(_POLYGON_FILES) else place


def _write(chosen: "Selection", path: Path, darwin_core: bool, db: str | None, json: bool) -> None:
    from geodb.api import results

    with terminal.progress() as progress:
        count = results.write(chosen, path, darwin_core, db, progress)
    if str(path) == "-":
        return
    message = f"Wrote {counted(count, 'photo')} to {path}."
    out_result({"file": path, "photos": count}, message, json)
