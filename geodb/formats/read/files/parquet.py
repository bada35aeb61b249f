"""Parquet and GeoParquet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from geodb.errors import InputError
from geodb.formats.read.batch import BATCH_ROWS, Chunk
from geodb.formats.read.columns import match_columns
from geodb.formats.read.files import vector
from geodb.formats.read.files.tables import preferring, typed_chunk, wkb_column
from geodb.formats.read.layout import Layout
from geodb.formats.values.bounds import check_expansion
from geodb.formats.values.limits import MAX_BATCH_BYTES, MAX_LINE_LENGTH, MAX_TAGS
from geodb.formats.values.projections import to_wgs84


def read_parquet(path: Path, layout: Layout) -> Iterator[Chunk]:
    try:
        yield from _chunks(path, layout)
    except pa.ArrowException as error:
        raise InputError(f"The Parquet file cannot be read: {error}") from None


def _chunks(path: Path, layout: Layout) -> Iterator[Chunk]:
    metadata = pq.read_metadata(path)
    schema = metadata.schema.to_arrow_schema()
    geometry, crs = _geometry(metadata.metadata or {})
    if geometry in schema.names:
        layout = preferring(geometry, layout)
    positions = match_columns(schema.names, layout)
    wanted = list(dict.fromkeys(schema.names[at] for at in positions.values()))
    leaves = _checked_leaves(metadata, wanted)
    start = 0
    # As dictionaries, values that many rows share are measured before they are copied to each.
    with pq.ParquetFile(path, read_dictionary=leaves) as file:
        for batch in file.iter_batches(BATCH_ROWS, columns=wanted):
            if sum(map(_size, batch.columns)) > MAX_BATCH_BYTES:
                raise _too_large(f"Rows {start + 1:,} to {start + batch.num_rows:,}")
            frame = vector.from_arrow(batch.cast(pa.schema(map(schema.field, batch.schema.names))))
            if geometry in wanted and (crs or frame[geometry].dtype.is_nested()):
                frame = frame.with_columns(_in_wgs84(frame[geometry], crs))
            columns = {key: frame[schema.names[at]] for key, at in positions.items()}
            yield typed_chunk(columns, schema.names, layout, start, metadata.num_rows)
            start += frame.height


def _geometry(metadata: dict[bytes, bytes]) -> tuple[str, Any]:
    """GeoParquet's primary column and its CRS."""
    if b"geo" not in metadata:
        return "", None
    try:
        geo = json.loads(metadata[b"geo"])
        return geo["primary_column"], geo["columns"][geo["primary_column"]].get("crs")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError("The GeoParquet metadata is damaged.", "Write the file again.") from None


def _in_wgs84(column: pl.Series, crs: Any) -> pl.Series:
    """WKB, from that or from native points. Other native geometries are left to be rejected."""
    if isinstance(column.dtype, pl.List) and column.dtype.inner == pl.Struct:
        if (column.list.len() > 1).any():
            return column
        column = column.list.first()
    if column.dtype == pl.Binary:
        shapes = vector.from_wkb(column.to_numpy())
    elif isinstance(column.dtype, pl.Struct) and {"x", "y"}.issubset(column.struct.fields):
        x, y = (column.struct.field(axis).to_numpy() for axis in "xy")
        shapes = shapely.points(x, y)
        shapes[np.isnan(x) & np.isnan(y)] = None
    else:
        return column
    return wkb_column(column.name, to_wgs84(shapes, crs))


def _checked_leaves(metadata: pq.FileMetaData, names: list[str]) -> list[str]:
    """The paths of the values in these columns, none of which is too large to unpack."""
    paths = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
    starts = tuple(f"{name}." for name in names)
    leaves = {at: path for at, path in enumerate(paths) if f"{path}.".startswith(starts)}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for at, path in leaves.items():
            values, rows = group.column(at), max(group.num_rows, 10)
            size = values.total_uncompressed_size
            check_expansion(f"The column {path}", values.total_compressed_size, size)
            if size > rows * MAX_LINE_LENGTH or values.num_values > max(rows, 5_000) * MAX_TAGS:
                raise _too_large(f"The cells of {path}")
    return list(leaves.values())


def _size(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type) and not pa.types.is_primitive(values.type.value_type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_size, values.flatten()))
    if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        return _size(values.flatten())
    return values.nbytes


def _too_large(what: str) -> InputError:
    return InputError(f"{what} are too large for photos.", "Shorten or remove the longest cells.")
