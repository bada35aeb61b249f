"""Nested confidence regions: the densest focal areas, joined into a few convex parts.

Areas enter a region in order of mass per square kilometre until it holds enough mass. How much
is enough for each confidence is learned from held-out photos, through `mass_before_truth`.
"""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, sort_small
from geodb.belief.masses import Masses
from geodb.geometry import encoding, hulls
from geodb.geometry.hulls import EAST, EMPTY, NORTH, SIDES, SOUTH, WEST

CONFIDENCES = (0.5, 0.75, 0.9, 0.95)
MOST_PARTS = 6


def nested(masses: Masses, shapes: Array, enough: Array, km2: Array | None = None) -> tuple:
    """Each photo's regions as TWKB laid end to end, and their offsets. `km2` gets their areas."""
    room = masses.size * len(enough) * (3 + MOST_PARTS * encoding.TWKB_BYTES_PER_HULL)
    km2 = np.zeros(0) if km2 is None else km2
    return _nested(masses.starts, masses.mass, shapes, enough, np.empty(room, np.uint8), km2)


def mass_before_truth(masses: Masses, shapes: Array, lon: Array, lat: Array) -> Array:
    """The least `enough` at which each photo's region holds its true location, or infinity."""
    return _mass_before_truth(masses.starts, masses.mass, shapes, lon, lat)


@kernel
def _nested(
    starts: Array, mass: Array, shapes: Array, enough: Array, out: Array, km2: Array
) -> tuple:
    bounds = np.zeros((len(starts) - 1) * len(enough) + 1, np.int64)
    parts, order, key = _scratch(starts)
    region = 0
    for photo in range(len(starts) - 1):
        first, size = starts[photo], starts[photo + 1] - starts[photo]
        _rank(mass, shapes, first, size, order, key)
        count, taken, held = 0, 0, 0.0
        for needed in enough:
            while taken < size and held <= needed:
                count = _add_footprint(parts, count, shapes[first + order[taken]]["hulls"])
                held += mass[first + order[taken]]
                taken += 1
            bounds[region + 1] = encoding.write_twkb(parts, count, out, bounds[region])
            for part in range(count if len(km2) else 0):
                km2[region] += hulls.km2(parts[part])
            region += 1
    return out[: bounds[-1]], bounds


@kernel
def _mass_before_truth(starts: Array, mass: Array, shapes: Array, lon: Array, lat: Array) -> Array:
    before = np.full(len(lon), np.inf)
    parts, order, key = _scratch(starts)
    for photo in range(len(lon)):
        first, size = starts[photo], starts[photo + 1] - starts[photo]
        _rank(mass, shapes, first, size, order, key)
        count, held = 0, 0.0
        for taken in range(size):
            count = _add_footprint(parts, count, shapes[first + order[taken]]["hulls"])
            for part in range(count):
                if hulls.holds(parts[part], lon[photo], lat[photo]):
                    before[photo] = held
            if before[photo] <= held:
                break
            held += mass[first + order[taken]]
    return before


@kernel
def _scratch(starts: Array) -> tuple[Array, Array, Array]:
    most = 0
    for photo in range(len(starts) - 1):
        most = max(most, starts[photo + 1] - starts[photo])
    parts = np.empty((MOST_PARTS + 1, SIDES), np.int32)
    return parts, np.empty(most, np.int32), np.empty(most, np.float32)


@inline
def _rank(mass: Array, shapes: Array, first: int, size: int, order: Array, key: Array) -> None:
    for i in range(size):
        key[i] = -mass[first + i] / shapes[first + i]["km2"]
    sort_small(order, key, size)


@kernel
def _add_footprint(parts: Array, count: int, footprint: Array) -> int:
    """Join a footprint to `count` disjoint parts, and return how many there are now."""
    for piece in range(1 if footprint[1, EAST] == EMPTY else 2):
        _copy(parts[count], footprint[piece])
        count = _absorb(parts, count + 1)
        if count > MOST_PARTS:
            a, b = _closest_pair(parts, count)
            _swap(parts[b], parts[count - 1])
            _swap(parts[a], parts[count - 2])
            hulls.join(parts[count - 2], parts[count - 1])
            count = _absorb(parts, count - 1)
    return count


@inline
def _absorb(parts: Array, count: int) -> int:
    """Let the last part swallow every other that it meets."""
    other = 0
    while other < count - 1:
        if hulls.meet(parts[other], parts[count - 1]):
            hulls.join(parts[count - 1], parts[other])
            _copy(parts[other], parts[count - 2])
            _copy(parts[count - 2], parts[count - 1])
            count, other = count - 1, 0
        else:
            other += 1
    return count


@inline
def _closest_pair(parts: Array, count: int) -> tuple[int, int]:
    """The two parts whose common box adds the least to their own."""
    least, pair = np.inf, (0, 1)
    for b in range(count):
        for a in range(b):
            p, q = parts[a], parts[b]
            growth = _box(p, q) - _box(p, p) - _box(q, q)
            if growth < least:
                least, pair = growth, (a, b)
    return pair


@inline
def _box(p: Array, q: Array) -> int:
    width = max(p[EAST], q[EAST]) + max(p[WEST], q[WEST])
    return width * (max(p[NORTH], q[NORTH]) + max(p[SOUTH], q[SOUTH]))


@inline
def _copy(to: Array, source: Array) -> None:
    for side in range(SIDES):
        to[side] = source[side]


@inline
def _swap(a: Array, b: Array) -> None:
    for side in range(SIDES):
        a[side], b[side] = b[side], a[side]
