"""Commands that bring photos in: run, import and accept."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geodb
from geodb.cli import options, reports, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import counted, out, out_result, say
from geodb.errors import InputError

if TYPE_CHECKING:
    from geodb.api.importing import Imported

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Tables, folders of photos, or - for standard input."),
]
Source = Annotated[str | None, option("Name the collection; by default each file's name.", "NAME")]
Rejects = Annotated[Path | None, option("Where bad rows go; by default NAME.rejects.csv.", "FILE")]


def run(
    files: Files,
    output: options.Output = None,
    method: options.Method = None,
    settings: options.Settings = None,
    preset: options.Preset = None,
    home: options.Home = None,
    ignore: options.Ignore = None,
    calibrate_on: options.CalibrateOn = None,
    scheduler: options.Scheduler = None,
    source: Source = None,
    columns: options.Columns = None,
    tag_separator: options.TagSeparator = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = "utf-8",
    table: options.Table = None,
    rejects: Rejects = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Import, train on the located photos, and place the rest."""
    layout = options.layout(columns, tag_separator, day_first, encoding, table)
    chosen = options.method_options(settings, preset, home, ignore, calibrate_on)
    if output:
        _check_output(output, files)
    with terminal.progress() as progress:
        result = geodb.run(
            files,
            method,
            chosen,
            scheduler=scheduler,
            source=source,
            layout=layout,
            rejects=rejects or _rejects_path(files),
            db=db,
            progress=progress,
        )
        written = geodb.export(output, db=db, progress=progress) if output else None
    if json:
        terminal.out_json(result)
    else:
        reports.imported(result.imported)
        reports.summary(result.summary)
        if written is not None:
            out(f"Wrote {counted(written, 'photo')} to {output}.")
        reports.suggestions(
            ("geodb map", "see them in a browser"),
            ("geodb find PLACE", "the photos in a country, or a place that you load"),
            ("geodb export FILE.gpkg", "points and regions for QGIS; also .csv"),
            ("geodb evaluate", "how accurate this is on your photos"),
        )
    _finish(result.imported)


def import_(
    files: Files,
    source: Source = None,
    columns: options.Columns = None,
    tag_separator: options.TagSeparator = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = "utf-8",
    table: options.Table = None,
    rejects: Rejects = None,
    score: Annotated[bool, option("Score now, or leave that to geodb score.")] = True,
    db: Db = None,
    json: Json = False,
) -> None:
    """Add or update photos, and place them if there is a model.

    The exit status is 3 if some rows could not be used.
    """
    with terminal.progress() as progress:
        result = geodb.import_photos(
            files,
            source=source,
            layout=options.layout(columns, tag_separator, day_first, encoding, table),
            rejects=rejects or _rejects_path(files),
            score=score,
            db=db,
            progress=progress,
        )
    if json:
        terminal.out_json(result)
    else:
        reports.imported(result)
        if result.scored:
            out(f"Scored {counted(result.scored, 'photo')}.")
        elif result.scored is None and score:
            say("There is no model yet. Run geodb train to place the photos.")
    _finish(result)


def accept(
    ref: Annotated[str, typer.Argument(metavar="REF", help="The photo's id in your file.")],
    point: Annotated[str, typer.Argument(metavar="LAT,LON", help="Where it was taken.")],
    source: Annotated[str | None, option("Its source, if several have the ref.", "NAME")] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Record a checked location, which no import will replace."""
    lat, lon = options.point(point)
    photo_id = geodb.accept(ref, lat=lat, lon=lon, source=source, db=db)
    out_result(
        {"photo_id": photo_id, "ref": ref, "lat": lat, "lon": lon},
        f"{ref} is now known to be at {lat}, {lon}.",
        json,
    )


def _check_output(output: Path, files: list[str]) -> None:
    """Refuse now what would otherwise fail only after training."""
    from geodb.api.outputs import refuse_inputs
    from geodb.api.results import check_name

    check_name(output)
    if str(output) == "-":
        raise InputError("The summary goes to standard output.", "Use geodb export - afterwards.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent}.", "Create it first.")
    refuse_inputs(output, files)


def _rejects_path(files: list[str]) -> Path:
    from geodb.api.origins import origin_of

    return Path(f"{origin_of(files[0], None).name}.rejects.csv")


def _finish(result: "Imported") -> None:
    if result.rejected:
        reports.rejected(result)
        raise typer.Exit(terminal.SOME_ROWS_REJECTED)
