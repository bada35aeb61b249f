"""Rows that a reader gave, as the photos that methods take."""

import numpy as np
import polars as pl

from geodb.arrays.kernels import Array
from geodb.text import fields
from geodb.training.corpus import Photos


def located(frame: pl.DataFrame) -> Photos:
    """Those of `formats.batch.PHOTO_SCHEMA`'s rows that have a location."""
    frame = frame.drop_nulls(["lon", "lat"])
    rows = frame.select(name for name in fields.FIELDS if name in frame).iter_rows(named=True)
    return Photos(
        np.array([fields.document(**row) for row in rows], object),
        frame["lon"].to_numpy(writable=True),
        frame["lat"].to_numpy(writable=True),
        _numbered(frame["owner"]),
        _numbered(frame["taken"].dt.date()),
        frame["accuracy"].replace(0, None).fill_null(-1).to_numpy(writable=True),
        np.zeros(frame.height, bool),
    )


def _numbered(column: pl.Series) -> Array:
    return (column.rank("dense").cast(pl.Int32).fill_null(0) - 1).to_numpy(writable=True)
