"""A geodesic grid: rows of equal height, each cut into cells about as wide as they are high.

Cells have nearly equal areas everywhere, and rows close up at 180° and around the poles.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodb.arrays.kernels import Array
from geodb.geometry import sphere
from geodb.hierarchy.strata import Stratum

_COARSER = 3
_WIDEST_M = 5e6


class Grid(NamedTuple):
    """A cell's number is its row from the South Pole times 2^32, plus its column from 180°."""

    size_m: float

    @property
    def rows(self) -> int:
        return max(round(np.pi * sphere.RADIUS_M / self.size_m), 2)

    def cell(self, lon: Array, lat: Array) -> Array:
        row = np.minimum((lat + 90) / 180 * self.rows, self.rows - 1).astype(np.int64)
        columns = self._columns(row)
        return row << 32 | np.floor((lon + 180) / 360 * columns).astype(np.int64) % columns

    def bounds(self, cell: Array) -> tuple[Array, Array, Array, Array]:
        """West, south, east and north, in degrees."""
        row, column = cell >> 32, cell & 0xFFFFFFFF
        west, east = ((column + side) * 360 / self._columns(row) - 180 for side in (0, 1))
        south, north = ((row + side) * 180 / self.rows - 90 for side in (0, 1))
        return west, south, east, north

    def centroid(self, cell: Array) -> Array:
        west, south, east, north = self.bounds(cell)
        return sphere.to_vectors((west + east) / 2, (south + north) / 2)

    def ring(self, a: Array, b: Array) -> Array:
        """0 for the same cell, 1 for its neighbours, and so on (Wider et al., figure 3).

        Rows are offset like bricks, so the distance across is rounded to whole cells.
        """
        rows = np.abs((a >> 32) - (b >> 32))
        height_m = np.pi * sphere.RADIUS_M / self.rows
        cells = sphere.distance_m(self.centroid(a), self.centroid(b)) / height_m
        across = np.rint(np.sqrt(np.maximum(cells**2 - rows**2, 0))).astype(np.int64)
        return np.maximum(rows, across)

    def neighbours(self, cells: Array) -> tuple[Array, Array]:
        """Every ordered pair of positions in `cells` that are one ring apart."""
        reach = 1.9 * np.pi / self.rows
        pairs = KDTree(self.centroid(cells)).query_pairs(reach, output_type="ndarray")
        a, b = pairs[self.ring(*cells[pairs].T) == 1].T
        return np.concatenate([a, b]), np.concatenate([b, a])

    def _columns(self, row: Array) -> Array:
        return np.rint(2 * self.rows * np.sin((row + 0.5) * np.pi / self.rows)).astype(np.int64)


def depth(grid: Grid, lon: Array, lat: Array) -> int:
    """How many ever coarser grids it takes to go from `grid` to the span of these points."""
    span_m = np.ptp(sphere.to_vectors(lon, lat), axis=0).max() * sphere.RADIUS_M
    return int(np.log(max(min(span_m, _WIDEST_M) / grid.size_m, 1)) / np.log(_COARSER)) + 1


def nest(grid: Grid, cells: Array, levels: int) -> list[Stratum]:
    """Coarse to fine. A cell belongs to the cell of the next grid that holds its centroid."""
    strata = []
    for left in range(levels - 1, -1, -1):
        centroids, coarser = grid.centroid(cells), Grid(grid.size_m * _COARSER)
        above = coarser.cell(*sphere.to_degrees(centroids)) if left else np.zeros_like(cells)
        cells, parent = np.unique(above, return_inverse=True)
        strata.append(Stratum(parent, centroids, np.full(len(parent), grid.size_m / 2)))
        grid = coarser
    return strata[::-1]
