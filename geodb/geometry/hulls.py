"""Convex outlines that can be joined, tested and drawn in a few dozen instructions.

A hull is how far a shape reaches in each of eight directions on the longitude-latitude plane.
Joining two is a maximum. Reaches are whole multiples of 2^-14 degrees, so every corner is exact
in floating point: polygons are valid, and nest, without any tolerance.
"""

import math

import numpy as np

from geodb.arrays.kernels import Array, Record, inline, kernel
from geodb.geometry.sphere import METRES_PER_DEGREE, RADIUS_M

UNITS_PER_DEGREE = 2**14
SIDES = 8
EAST, NORTH, WEST, SOUTH = 0, 2, 4, 6
DX = np.array([1, 1, 0, -1, -1, -1, 0, 1])
DY = np.array([0, 1, 1, 1, 0, -1, -1, -1])
EMPTY = -(2**29)

# Everything that scoring needs to know of an area. A footprint that crosses 180° has two hulls.
# `centre` is a unit vector, and `scatter` the mean squared chord from it to the area's photos.
SHAPE = np.dtype(
    [("hulls", "<i4", (2, SIDES)), ("km2", "<f4"), ("centre", "<f4", 3), ("scatter", "<f4")]
)

_HALF_TURN, _POLE = 180 * UNITS_PER_DEGREE, 90 * UNITS_PER_DEGREE
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))


@inline
def corner(hull: Array, side: int) -> tuple[int, int]:
    """Where a side meets the next one anticlockwise."""
    after = (side + 1) % SIDES
    return (
        hull[side] * DY[after] - hull[after] * DY[side],
        hull[after] * DX[side] - hull[side] * DX[after],
    )


@inline
def join(hull: Array, other: Array) -> None:
    for side in range(SIDES):
        hull[side] = max(hull[side], other[side])


@inline
def meet(hull: Array, other: Array) -> bool:
    apart = False
    for side in range(SIDES):
        apart |= hull[side] + other[(side + SIDES // 2) % SIDES] < 0
    return not apart


@inline
def holds(hull: Array, lon: float, lat: float) -> bool:
    x, y = lon * UNITS_PER_DEGREE, lat * UNITS_PER_DEGREE
    outside = False
    for side in range(SIDES):
        outside |= x * DX[side] + y * DY[side] > hull[side]
    return not outside


@inline
def covers(hulls: Array, lon: float, lat: float) -> bool:
    """Whether a footprint holds a point."""
    return holds(hulls[0], lon, lat) or holds(hulls[1], lon, lat)


def covering(shapes: Array, which: Array, lon: Array, lat: Array) -> Array:
    """Whether the footprint of `shapes[which[i]]` holds point i."""
    return _covering(shapes, which.astype(np.int64, copy=False), lon, lat)


@kernel
def _covering(shapes: Array, which: Array, lon: Array, lat: Array) -> Array:
    found = np.empty(len(which), np.bool_)
    for i in range(len(which)):
        found[i] = covers(shapes[which[i]]["hulls"], lon[i], lat[i])
    return found


def around(lon: Array, lat: Array, begin: Array, end: Array, margin_m: Array) -> Array:
    """The shape whose footprint holds each run of points, `begin` to `end`, with its margin.

    `centre` and `scatter` are left for the caller, who knows where the photos fall.
    """
    shapes = np.zeros(len(begin), SHAPE)
    lon, lat, margin_m = (np.ascontiguousarray(one, float) for one in (lon, lat, margin_m))
    _around(lon, lat, np.asarray(begin, np.int64), np.asarray(end, np.int64), margin_m, shapes)
    return shapes


@kernel
def _around(lon: Array, lat: Array, begin: Array, end: Array, margin_m: Array, out: Array) -> None:
    reach, other = np.empty(SIDES), np.empty(SIDES)
    for i in range(len(out)):
        _reach(lon, lat, begin[i], end[i], False, reach)
        if reach[EAST] + reach[WEST] > _HALF_TURN:
            _reach(lon, lat, begin[i], end[i], True, other)
            if other[EAST] + other[WEST] < reach[EAST] + reach[WEST]:
                reach, other = other, reach
        _outline(reach, margin_m[i], out[i])


@inline
def disc(lon: float, lat: float, radius_m: float, reach: Array, shape: Record) -> None:
    """`around` for one point. `reach` is room to work in."""
    for side in range(SIDES):
        reach[side] = (lon * DX[side] + lat * DY[side]) * UNITS_PER_DEGREE
    _outline(reach, radius_m, shape)


@inline
def _outline(reach: Array, margin_m: float, shape: Record) -> None:
    hulls = shape["hulls"]
    _widen(reach, margin_m)
    _wrap(reach, hulls)
    shape["km2"] = km2(hulls[0]) + km2(hulls[1])


@inline
def _reach(lon: Array, lat: Array, begin: int, end: int, pacific: bool, reach: Array) -> None:
    """`pacific` reads longitudes from 0° to 360°, which keeps points near 180° together."""
    for side in range(SIDES):
        reach[side] = -np.inf
    for i in range(begin, end):
        x = (lon[i] + 360 * (pacific and lon[i] < 0)) * UNITS_PER_DEGREE
        for side in range(SIDES):
            reach[side] = max(reach[side], x * DX[side] + lat[i] * UNITS_PER_DEGREE * DY[side])


@inline
def _widen(reach: Array, margin_m: float) -> None:
    north = margin_m / METRES_PER_DEGREE * UNITS_PER_DEGREE
    highest = min((max(reach[NORTH], reach[SOUTH]) + north) / UNITS_PER_DEGREE, 90)
    east = min(north / max(np.cos(np.radians(highest)), 1e-12), 4.0 * _HALF_TURN)
    for side in range(SIDES):
        reach[side] += np.sqrt((east * DX[side]) ** 2 + (north * DY[side]) ** 2)


@inline
def _wrap(reach: Array, hulls: Array) -> None:
    """Cut an outline at the edges of the map, and bring what overhangs 180° to the other side."""
    band = reach[EAST] + reach[WEST] >= 2 * _HALF_TURN - 4
    count = 0
    for piece in range(1 if band else 2):
        shift = piece * (-2 if reach[EAST] > _HALF_TURN else 2) * _HALF_TURN
        hull = hulls[count]
        for side in range(SIDES):
            unbounded = band and DX[side] != 0
            hull[side] = -EMPTY if unbounded else np.ceil(reach[side] + shift * DX[side])
        hull[EAST], hull[WEST] = min(hull[EAST], _HALF_TURN), min(hull[WEST], _HALF_TURN)
        hull[NORTH], hull[SOUTH] = min(hull[NORTH], _POLE), min(hull[SOUTH], _POLE)
        if hull[EAST] + hull[WEST] > 0:
            _tighten(hull)
            count += 1
    for side in range(SIDES if count == 1 else 0):
        hulls[1, side] = EMPTY


@inline
def _tighten(hull: Array) -> None:
    """Pull in every side that no longer touches the shape, so that corners are in order."""
    for _ in range(2):
        for side in range(1, SIDES, 2):
            hull[side] = min(hull[side], hull[side - 1] + hull[(side + 1) % SIDES])
        for side in range(0, SIDES, 2):
            left, right = hull[(side + 1) % SIDES], hull[side - 1]
            by_left, by_right = left + hull[side - 2], right + hull[(side + 2) % SIDES]
            hull[side] = min(hull[side], (left + right) // 2, by_left, by_right)


@inline
def km2(hull: Array) -> float:
    """The area on the sphere: the integral of sin(lat) dlon round the hull."""
    if hull[EAST] == EMPTY:
        return 0.0
    radians, total = np.pi / _HALF_TURN, 0.0
    x0, y0 = corner(hull, SIDES - 1)
    for side in range(SIDES):
        x1, y1 = corner(hull, side)
        half_rise = (y1 - y0) * radians / 2
        middle = (y0 + y1) * radians / 2
        total += (x0 - x1) * middle * _sinc(middle) * _sinc(half_rise)
        x0, y0 = x1, y1
    return total * radians * (RADIUS_M / 1000) ** 2


@inline
def _sinc(angle: float) -> float:
    """sin(angle) / angle by its series, which is exact within a right angle, and quick."""
    total = 0.0
    for coefficient in _SINE:
        total = total * angle * angle + coefficient
    return total
