"""The command evaluate."""

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import geodb
from geodb.cli import options, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import out, say

if TYPE_CHECKING:
    from geodb.api.evaluating import Evaluation, tables

Methods = Annotated[
    list[str] | None,
    option(
        "A method, or one with options: tfidf:cell_km=5. Repeat to compare.", "NAME", "--method"
    ),
]
Splits = Annotated[
    list[str] | None, option("Hold out by owner (the default) or photo, or both.", "BY", "--split")
]


def evaluate(
    methods: Methods = None,
    settings: options.Settings = None,
    preset: options.Preset = None,
    home: options.Home = None,
    ignore: options.Ignore = None,
    calibrate_on: options.CalibrateOn = None,
    splits: Splits = None,
    hold_out: Annotated[float | None, option("How much to hold out; 0.2.", "SHARE")] = None,
    seed: Annotated[int, option("Another number holds out others.", "N")] = 0,
    test: Annotated[str | None, option("Test on this file's photos instead.", "FILE")] = None,
    columns: options.Columns = None,
    tag_separator: options.TagSeparator = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = "utf-8",
    table: options.Table = None,
    precision: Annotated[float, option("What placeable photos must reach; 0.9.", "SHARE")] = 0.9,
    report: Annotated[Path | None, option("Write a page with plots and maps.", "FILE.html")] = None,
    cells: Annotated[
        Path | None, option("Write the median error per cell, as .gpkg or .geojson.", "FILE")
    ] = None,
    cell_km: Annotated[float | None, option("The size of those cells.", "KM")] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Measure accuracy and honesty on held-out photos.

    Trains in memory, so your model and estimates stay as they are. Without --method or options,
    it tries the current model's.
    """
    with terminal.progress() as progress:
        result = geodb.evaluate(
            methods,
            options.method_options(settings, preset, home, ignore, calibrate_on),
            split=splits,
            hold_out=hold_out,
            seed=seed,
            test=test,
            layout=options.layout(columns, tag_separator, day_first, encoding, table),
            precision=precision,
            report=report,
            cells=cells,
            cell_km=cell_km,
            db=db,
            progress=progress,
        )
    if json:
        terminal.out_json(result.plain())
    else:
        _show(result)
    for path in filter(None, (report, cells)):
        say(f"Wrote {path}.")


def _show(result: "Evaluation") -> None:
    from geodb.api.evaluating import tables

    for line in result.summary():
        _paragraph(line)
    for table in filter(None, [*tables.of(result.cards), result.ring_table()]):
        _table(table)
    for label, found in result.level_tables().items():
        out()
        out(f"The tables of Van Laere et al. for {label}", bold=True, underline=True)
        for table in found:
            _table(table)


def _table(table: "tables.Table") -> None:
    out()
    out(table.title, bold=True)
    _paragraph(table.note, dim=True)
    labels, rows = zip(*table.rows, strict=True)
    columns = map(_column, zip(*rows, strict=True))
    headings = ["", *(f">{column}" for column in table.columns)]
    terminal.table(headings, zip(labels, *columns, strict=True))


def _column(cells: "tuple[tables.Cell, ...]") -> list[str]:
    """Details are padded alike, so that the figures before them line up."""
    details = [f" ({cell.detail})" if cell.detail else "" for cell in cells]
    width = max(map(len, details))
    return [
        "✗ " * (cell.mark == "broken") + cell.text + detail.ljust(width)
        for cell, detail in zip(cells, details, strict=True)
    ]


def _paragraph(text: str, dim: bool | None = None) -> None:
    for line in textwrap.wrap(text, min(shutil.get_terminal_size().columns, 100)):
        out(line, dim=dim)
