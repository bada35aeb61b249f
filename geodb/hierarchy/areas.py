"""The hierarchy that every method's mass functions live on."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.geometry import hulls, sphere

EARTH = 0
SAMPLE_SIZE = 32


class Hierarchy(NamedTuple):
    """Areas numbered depth-first from the whole Earth, so area a's subtree is a..last[a].

    `level` counts down from the Earth at 0, and `weight` is how many voices the area has.
    `shapes` holds footprints (see `hulls.SHAPE`), and `samples` holds equally likely points
    (longitude, latitude) that show where in its footprint an area's photos fall.
    """

    parent: Array
    last: Array
    level: Array
    weight: Array
    shapes: Array
    samples: Array

    @property
    def size(self) -> int:
        return len(self.parent)

    @property
    def is_leaf(self) -> Array:
        return self.last == np.arange(self.size)

    def subtree_sums(self, values: Array) -> Array:
        before = np.concatenate([[0], np.cumsum(values)])
        return before[self.last + 1] - before[:-1]


class Nesting(NamedTuple):
    """Areas in depth-first order over sorted photos: area a holds photos begin[a]..end[a] - 1.

    An area's footprint reaches `margin_m` beyond its photos, and its sample points stray up to
    `blur_m` from them. Both stand for the photos that training did not see.
    """

    parent: Array
    begin: Array
    end: Array
    margin_m: Array
    blur_m: Array


def measure(nesting: Nesting, lon: Array, lat: Array, weight: Array) -> Hierarchy:
    """Give each area its footprint, centre and sample. Area 0 becomes the whole Earth."""
    parent, begin, end, margin_m, blur_m = nesting
    reach_m = np.maximum(np.maximum(margin_m, blur_m), _MISPLACED_M)
    shapes = hulls.around(lon, lat, begin, end, reach_m + _SLACK_M)
    cumulative = np.concatenate(([0], np.cumsum(weight, dtype=float)))
    total = cumulative[end] - cumulative[begin]
    steps = (np.arange(SAMPLE_SIZE) + 0.5) / SAMPLE_SIZE
    drawn = np.searchsorted(cumulative, cumulative[begin, None] + total[:, None] * steps) - 1
    drawn = np.clip(drawn, begin[:, None], end[:, None] - 1)
    # A stride coprime to the sample's size gives each photo near and far displacements alike.
    moves = sphere.sunflower(SAMPLE_SIZE)[np.arange(SAMPLE_SIZE) * 13 % SAMPLE_SIZE]
    stray_m = np.repeat(blur_m[:, None], SAMPLE_SIZE, axis=1)
    outermost = np.argsort(np.hypot(*moves.T))[-3:]
    stray_m[:, outermost] = np.maximum(stray_m[:, outermost], _MISPLACED_M)
    moved = sphere.displace(lon[drawn], lat[drawn], *moves.T[:, None] * stray_m)
    samples = np.stack(moved, axis=-1).astype(np.float32)
    set_centres(shapes, samples)
    shapes[EARTH], samples[EARTH] = earth().shapes[0], earth().samples[0]
    last, level = _extents(parent)
    return Hierarchy(parent, last, level, total.astype(np.float32), shapes, samples)


def set_centres(shapes: Array, samples: Array) -> None:
    """Centre each shape where its sample is densest, and record the scatter around there."""
    vectors = sphere.to_vectors(samples[..., 0], samples[..., 1])
    shapes["centre"], shapes["scatter"] = _medians(vectors)


def earth() -> Hierarchy:
    """The hierarchy of a model that has seen nothing."""
    step = np.arange(SAMPLE_SIZE)
    lon = (step * 180 * (3 - np.sqrt(5))) % 360 - 180
    lat = np.degrees(np.arcsin((2 * step + 1) / SAMPLE_SIZE - 1))
    shapes = hulls.around(lon, lat, np.array([0]), np.array([SAMPLE_SIZE]), np.array([3e7]))
    shapes["centre"], shapes["scatter"] = (1, 0, 0), 2
    samples = np.stack([lon, lat], axis=-1)[None].astype(np.float32)
    zero = np.zeros(1, np.int32)
    return Hierarchy(
        zero - 1, zero, zero.astype(np.int16), np.zeros(1, np.float32), shapes, samples
    )


def extend(hierarchy: Hierarchy, shapes: Array, samples: Array) -> Hierarchy:
    """Add areas that hold no training photo, as children of the Earth."""
    parents = np.concatenate([hierarchy.parent, np.full(len(shapes), EARTH)])
    parents = parents.astype(np.int32)
    last, level = _extents(parents)
    return Hierarchy(
        parents,
        last,
        level,
        np.concatenate([hierarchy.weight, np.zeros(len(shapes), np.float32)]),
        np.concatenate([hierarchy.shapes, shapes]),
        np.concatenate([hierarchy.samples, samples]),
    )


@inline
def common_ancestor(parent: Array, last: Array, a: int, b: int) -> int:
    while not a <= b <= last[a]:
        a = parent[a]
    return a


# Samples are single-precision, which must not carry one out of its footprint.
_SLACK_M = 3.0
# However tightly training photos agree, one geotag in ten is taken to be this far off.
_MISPLACED_M = 120.0


@kernel
def _extents(parent: Array) -> tuple[Array, Array]:
    last = np.arange(len(parent)).astype(np.int32)
    level = np.zeros(len(parent), np.int16)
    for area in range(len(parent) - 1, 0, -1):
        last[parent[area]] = max(last[parent[area]], last[area])
    for area in range(1, len(parent)):
        level[area] = level[parent[area]] + 1
    return last, level


@kernel
def _medians(vectors: Array) -> tuple[Array, Array]:
    """Weiszfeld's geometric median of each sample, and the mean squared chord from it."""
    centres, scatter = np.empty((len(vectors), 3)), np.empty(len(vectors))
    for i in range(len(vectors)):
        x = y = z = 0.0
        for _ in range(6):
            sx = sy = sz = squares = 0.0
            for j in range(vectors.shape[1]):
                px, py, pz = vectors[i, j, 0], vectors[i, j, 1], vectors[i, j, 2]
                square = (px - x) ** 2 + (py - y) ** 2 + (pz - z) ** 2
                factor = 1 / np.sqrt(square + 1e-11)
                sx, sy, sz = sx + factor * px, sy + factor * py, sz + factor * pz
                squares += square
            length = max(np.sqrt(sx * sx + sy * sy + sz * sz), 1e-300)
            x, y, z = sx / length, sy / length, sz / length
        centres[i, 0], centres[i, 1], centres[i, 2] = x, y, z
        scatter[i] = squares / vectors.shape[1]
    return centres, scatter
