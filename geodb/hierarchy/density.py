"""Weighted points, counted in web map tiles that are split where there are many."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.geometry import sphere

FINEST_ZOOM = 18
# Below this zoom a few photos would colour a whole country, so any photo splits a cell.
_COARSEST_ZOOM = 8
_FEWEST_TO_SPLIT = 8
# A cell is split when it has this share of all photos, which bounds the number of cells.
_SHARE_TO_SPLIT = 1 / 2500


class Cells(NamedTuple):
    """Tiles that do not overlap. `id` is 1 followed by the tile's quadkey, in base 4."""

    id: Array
    zoom: Array
    x: Array
    y: Array
    known: Array
    expected: Array

    def bounds(self) -> tuple[Array, Array, Array, Array]:
        """West, south, east and north. The outermost rows reach the poles."""
        side = 2.0**self.zoom
        north, south = (
            np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * row / side))))
            for row in (self.y, self.y + 1)
        )
        north[self.y == 0], south[self.y == side - 1] = 90, -90
        return self.x / side * 360 - 180, south, (self.x + 1) / side * 360 - 180, north

    def km2(self) -> Array:
        west, south, east, north = np.radians(self.bounds())
        return (east - west) * (np.sin(north) - np.sin(south)) * (sphere.RADIUS_M / 1000) ** 2


def count(known: Array, guessed: Array, weight: Array) -> Cells:
    """`known` and `guessed` are rows of longitude and latitude; `weight` goes with `guessed`."""
    known_keys, keys = np.sort(_quadkeys(known)), _quadkeys(guessed)
    order = np.argsort(keys)
    keys, weight = keys[order], weight[order]
    many = max(_FEWEST_TO_SPLIT, (len(known) + weight.sum()) * _SHARE_TO_SPLIT)
    # One sample point of a large area says nothing about streets, however much it carries.
    sums = np.pad(np.cumsum([weight, np.minimum(weight, many / 4)], axis=1), ((0, 0), (1, 0)))
    key: Array = np.zeros(1, np.int64)
    x = y = key
    found = []
    for zoom in range(FINEST_ZOOM + 1):
        edges = np.stack([key, key + 1]) << 2 * (FINEST_ZOOM - zoom)
        certain = np.diff(np.searchsorted(known_keys, edges), axis=0)[0]
        start, end = np.searchsorted(keys, edges)
        expected, capped = sums[:, end] - sums[:, start]
        enough = many if zoom >= _COARSEST_ZOOM else many / _FEWEST_TO_SPLIT
        split = (certain + capped >= enough) & (zoom < FINEST_ZOOM)
        level = np.full(len(key), zoom)
        kept = ~split & (certain + expected > 0)
        found.append([c[kept] for c in (key | 4**zoom, level, x, y, certain, expected)])
        key = (4 * key[split, None] + [0, 1, 2, 3]).ravel()
        x = (2 * x[split, None] + [0, 1, 0, 1]).ravel()
        y = (2 * y[split, None] + [0, 0, 1, 1]).ravel()
    return Cells(*map(np.concatenate, zip(*found, strict=True)))


def _quadkeys(points: Array) -> Array:
    lon, lat = points.astype(float).T
    x, y = (lon + 180) / 360, (1 - np.arcsinh(np.tan(np.radians(lat))) / np.pi) / 2
    return _spaced(x) | _spaced(y) << 1


def _spaced(share: Array) -> Array:
    """The number of a row or column at the finest zoom, with a zero between its bits."""
    bits = np.clip(share * 2**FINEST_ZOOM, 0, 2**FINEST_ZOOM - 1).astype(np.int64)
    for shift in (16, 8, 4, 2, 1):
        bits = (bits | bits << shift) & (2**64 - 1) // (2**shift + 1)
    return bits
