"""Median error by where the photos really are (Wider et al., figures 4 and 5)."""

from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from geodb.arrays.kernels import Array
from geodb.errors import InputError
from geodb.evaluation import statistics
from geodb.evaluation.runs import Run
from geodb.hierarchy.grid import Grid

_LEAST_KM, _MOST_KM = 0.02, 2000


class Cells(NamedTuple):
    """The cells that hold test photos. A row of `bounds` is west, south, east and north."""

    bounds: Array
    photos: Array
    placed: Array
    median_km: Array


def check(cell_km: float) -> None:
    if not _LEAST_KM <= cell_km <= _MOST_KM:
        hint = f"Give kilometres from {_LEAST_KM} to {_MOST_KM}."
        raise InputError(f"A cell cannot be {cell_km} km wide.", hint)


def of(run: Run, cell_km: float) -> Cells:
    check(cell_km)
    grid, test = Grid(1000 * cell_km), run.split.test
    cells, cell = np.unique(grid.cell(test.lon, test.lat), return_inverse=True)
    return Cells(
        np.stack(grid.bounds(cells), axis=1),
        np.bincount(cell),
        np.bincount(cell, run.outcomes.placed).astype(int),
        statistics.medians(run.error_m, cell) / 1000,
    )


def layer(label: str, run: Run, cell_km: float | None) -> pl.DataFrame:
    if cell_km is None:
        cell_km = run.rings.cell_km if run.rings else 1
    found = of(run, cell_km)
    return pl.select(
        method=pl.lit(label),
        cell_km=float(cell_km),
        photos=found.photos,
        placed=found.placed,
        median_km=pl.Series(found.median_km).replace(np.inf, None),
        geometry=pl.Series(shapely.to_wkb(shapely.box(*found.bounds.T)).tolist(), dtype=pl.Binary),
    )
