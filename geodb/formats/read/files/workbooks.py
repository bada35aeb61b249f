"""Spreadsheets: XLSX, XLS and ODS. A photo's line is its row in the sheet."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from geodb.errors import InputError
from geodb.formats.read.batch import Chunk
from geodb.formats.read.columns import HEADER_WITHIN, match_columns, recognised
from geodb.formats.read.files import sheets
from geodb.formats.read.files.tables import choose_table
from geodb.formats.read.layout import Layout
from geodb.formats.read.records import to_column
from geodb.formats.read.streams import open_stream, read_blocks
from geodb.formats.values.bounds import check_archive
from geodb.formats.values.limits import MAX_WORKBOOK_MEMORY


@dataclass(frozen=True)
class _Sheet:
    name: str
    file: Path
    header_row: int
    columns: list[str]


def read_workbook(path: Path, layout: Layout) -> Iterator[Chunk]:
    check_archive(path)
    with tempfile.TemporaryDirectory(prefix="geodb-") as folder:
        _unpack(path, folder)
        found = [_sheet(file, layout) for file in sorted(Path(folder).iterdir())]
        filled = {sheet.name: sheet for sheet in found if sheet.columns}
        sheet = filled[choose_table({name: one.columns for name, one in filled.items()}, layout)]
        positions = match_columns(sheet.columns, layout)
        for rows, progress in _rows(sheet.file):
            header = [sheet.columns[at] for at in positions.values()]
            cells = {
                number: values
                for number, row in rows
                if number > sheet.header_row
                and (values := [row[at] for at in positions.values()]) != header
            }
            table = {
                key: to_column(key, [values[at] for values in cells.values()], layout)
                for at, key in enumerate(positions)
            }
            line = pl.Series(list(cells), dtype=pl.Int64)
            yield Chunk(pl.DataFrame({"line": line, **table}), [], progress, names=sheet.columns)


def _unpack(path: Path, folder: str) -> None:
    command = [sys.executable, "-P", sheets.__file__, str(path), folder, str(MAX_WORKBOOK_MEMORY)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == sheets.UNREADABLE:
        raise InputError(f"The workbook cannot be read: {done.stdout.strip()}.", "Save it again.")
    if done.returncode:
        raise InputError(
            f"The workbook is damaged, or takes over {MAX_WORKBOOK_MEMORY / 1e9:g} GB to read.",
            "Save the sheet as CSV.",
        )


def _sheet(file: Path, layout: Layout) -> _Sheet:
    """Its header is the early row that names the most columns."""
    numbered = (row for rows, _ in _rows(file) for row in rows)
    (_, name), *first = islice(numbered, 1 + HEADER_WITHIN)
    texts = [(number, list(map(str, row))) for number, row in first if any(row)]
    header = max(texts, key=lambda row: recognised(row[1], layout), default=(0, []))
    return _Sheet(name, file, *header)


def _rows(file: Path) -> Iterator[tuple[list[tuple[int, Any]], float | None]]:
    """Blocks of numbered rows, with the progress. Row 0 is the sheet's name."""
    with open_stream(file) as stream:
        for block in read_blocks(stream, "utf-8"):
            rows = enumerate(map(json.loads, block.lines()), block.line - 1)
            yield list(rows), block.progress
