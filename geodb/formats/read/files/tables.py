"""Sources whose columns have types: data frames, SQLite and vector layers."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import shapely

from geodb.errors import InputError
from geodb.formats.read.batch import BATCH_ROWS, Chunk
from geodb.formats.read.columns import field_of, has_words, match_columns
from geodb.formats.read.files import vector
from geodb.formats.read.files.yfcc import SQLITE_COLUMNS, decode_yfcc
from geodb.formats.read.layout import LISTS, Layout
from geodb.formats.read.records import to_column
from geodb.formats.values.limits import MAX_LINE_LENGTH

_POINT = "geodb point"


def read_frame(frame: Any, layout: Layout) -> Iterator[Chunk]:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame) and not hasattr(frame, "iloc"):
        raise InputError(
            f"Cannot read photos from a {type(frame).__name__}.",
            "Give a path, or a Polars or pandas data frame.",
        )
    for start in range(0, max(1, len(frame)), BATCH_ROWS):
        if isinstance(frame, pl.DataFrame):
            yield _frame_chunk(frame.slice(start, BATCH_ROWS), layout, start, len(frame))
        else:
            cells = _from_pandas(frame.iloc[start : start + BATCH_ROWS], layout)
            yield _chunk(cells, list(map(str, frame.columns)), start, len(frame))


def _from_pandas(frame: Any, layout: Layout) -> pl.DataFrame:
    """By way of Python values, since one pandas column may mix numbers, text and lists."""
    if getattr(frame, "crs", None):
        frame = frame.to_crs(4326)
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    cells = {}
    for field, at in match_columns([str(name) for name in frame.columns], layout).items():
        column = frame.iloc[:, at]
        values = column.astype(object).where(column.notna(), None).tolist()
        cells[field] = to_column(field, values, layout)
    return pl.DataFrame(cells)


def read_sqlite(path: Path, layout: Layout) -> Iterator[Chunk]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * MAX_LINE_LENGTH)
            yield from _sqlite_chunks(database, layout)
    except sqlite3.Error as error:
        raise InputError(f"The SQLite file cannot be read: {error}.") from None


def _sqlite_chunks(database: sqlite3.Connection, layout: Layout) -> Iterator[Chunk]:
    tables: dict[str, list[str]] = {}
    for table, column in database.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.sql NOT LIKE 'CREATE VIRTUAL%'"
    ):
        tables.setdefault(table, []).append(column)
    table = choose_table(tables, layout)
    names = tables[table]
    positions = match_columns(names, layout)
    selected = ", ".join(_quoted(names[at]) for at in positions.values())
    cursor = database.execute(f"SELECT {selected} FROM {_quoted(table)}")
    start = 0
    while rows := cursor.fetchmany(BATCH_ROWS):
        columns = zip(positions, zip(*rows, strict=True), strict=True)
        cells = pl.DataFrame({field: to_column(field, values, layout) for field, values in columns})
        if SQLITE_COLUMNS.issubset(names) and "tags" in positions:
            cells = decode_yfcc(cells)
        yield _chunk(cells, names, start, None)
        start += len(rows)


def read_vector(path: Path, layout: Layout) -> Iterator[Chunk]:
    layers = {layer.name: layer for layer in vector.list_layers(path)}
    layer = layers[choose_table({name: layer.columns for name, layer in layers.items()}, layout)]
    start = 0
    for features in vector.read_layer(path, layer):
        frame, options = features.attributes, layout
        if features.shapes is not None:
            frame = frame.with_columns(wkb_column(_POINT, features.shapes))
            if frame[_POINT].count():
                options = preferring(_POINT, layout)
            else:
                frame = frame.rename({_POINT: "geometry"}) if "geometry" not in frame else frame
        yield _frame_chunk(frame, options, start, layer.size)
        start += frame.height


def choose_table(tables: Mapping[str, list[str]], layout: Layout) -> str:
    """The one table that has tags, titles or captions, unless the user names it."""
    if layout.table is not None:
        likely = [name for name in tables if name == layout.table]
    else:
        likely = [name for name, columns in tables.items() if has_words(columns, layout)]
    if len(likely) == 1 or (len(tables) == 1 and layout.table is None):
        return (likely or list(tables))[0]
    raise InputError(
        f"Cannot tell which table holds the photos: the file has {', '.join(tables) or 'none'}.",
        "Name the table, which needs a tags, title or caption column.",
    )


def preferring(geometry: str, layout: Layout) -> Layout:
    """A geometry has a CRS, so it outranks columns of numbers unless the user names those."""
    if layout.columns.keys() & {"lon", "lat", "point"}:
        return layout
    return replace(layout, columns={**layout.columns, "point": geometry})


def _frame_chunk(frame: pl.DataFrame, layout: Layout, start: int, total: int) -> Chunk:
    columns = {key: frame.to_series(at) for key, at in match_columns(frame.columns, layout).items()}
    return typed_chunk(columns, frame.columns, layout, start, total)


def typed_chunk(
    columns: Mapping[str, pl.Series], names: Sequence[str], layout: Layout, start: int, total: int
) -> Chunk:
    """Matched columns of any type, which hold a table's rows from `start` on."""
    cells = {}
    for field, column in columns.items():
        plain_list = field_of(field) in LISTS and column.dtype == pl.List(pl.String)
        if not plain_list and (column.dtype.is_nested() or column.dtype == pl.Object):
            column = to_column(field, column.to_list(), layout)
        cells[field] = column
    return _chunk(pl.DataFrame(cells), names, start, total)


def _chunk(cells: pl.DataFrame, names: Sequence[str], start: int, total: int | None) -> Chunk:
    """Rows are numbered from 1."""
    end = start + cells.height
    line = pl.int_range(start + 1, end + 1, eager=True)
    progress = min(1.0, end / total) if total and total > 0 else None
    return Chunk(cells.with_columns(line=line), progress=progress, names=names)


def wkb_column(name: str, shapes: Any) -> pl.Series:
    return pl.Series(name, shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
