"""A hierarchy made of whole levels, such as clusterings or grids, in which all leaves are as deep.

Below the Earth is the universe, which holds every training photo, and below it the levels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.geometry import sphere
from geodb.hierarchy import areas
from geodb.hierarchy.areas import EARTH, Hierarchy, Nesting

UNIVERSE = 1
COARSEST = 2

_LEAST_BLUR_M, _MOST_REACH_M = 40.0, 300_000.0


class Stratum(NamedTuple):
    """The areas of one level. `parent` counts within the level above.

    An area's `anchor` (a unit vector) is its medoid or centroid, and `reach_m` about its radius.
    """

    parent: Array
    anchor: Array
    reach_m: Array


class Stacked(NamedTuple):
    """A hierarchy, each area's anchor, and each photo's leaf."""

    hierarchy: Hierarchy
    anchors: Array
    leaf: Array


def stack(
    strata: Sequence[Stratum],
    finest: Array,
    lon: Array,
    lat: Array,
    voice: Array,
    weight: Array,
    least_blur_m: float = 0,
) -> Stacked:
    """`strata` run from coarse to fine, and every area of the last is some photo's `finest`."""
    parent, anchors, reach_m, level, leaves = _depth_first(strata)
    leaf = leaves[finest]
    order = np.lexsort((voice, leaf))
    own = np.bincount(leaf, minlength=len(parent))
    size = _sum_upwards(own, parent, level)
    begin = offsets(own)[:-1]
    voices = np.unique(leaf.astype(np.int64) << 32 | voice) >> 32
    count = np.bincount(voices, minlength=len(parent))
    lone, count = (_sum_upwards(one, parent, level) for one in ((count == 1) * 1, count))
    moments = sphere.to_vectors(lon, lat).T * weight
    total, *mean = (
        _sum_upwards(np.bincount(leaf, column, len(parent)), parent, level)
        for column in (weight, *moments)
    )
    chord = np.sqrt(np.maximum(1 - np.sum(np.square(mean / total), axis=0), 0))
    radius_m = sphere.chord_to_metres(chord)
    # After Good and Turing: the next voice is somewhere new as often as past ones were alone.
    novel_m = np.minimum(reach_m, _MOST_REACH_M) * np.maximum(lone, 1) / count
    within_m = np.maximum(radius_m / np.sqrt(count), max(least_blur_m, _LEAST_BLUR_M))
    blur_m = np.maximum(novel_m, np.where(own > 0, within_m, radius_m / count))
    margin_m = 1.25 * blur_m
    for depth in range(level.max(), 0, -1):
        np.maximum.at(margin_m, parent[level == depth], margin_m[level == depth])
    nesting = Nesting(parent, begin, begin + size, margin_m, blur_m)
    hierarchy = areas.measure(nesting, lon[order], lat[order], weight[order])
    anchors[:COARSEST] = hierarchy.shapes["centre"][:COARSEST]
    return Stacked(hierarchy, anchors, leaf)


def lineage(hierarchy: Hierarchy, leaf: Array) -> Array:
    """Row l holds each leaf's ancestor at level l, from the Earth down to the leaf itself."""
    rows = [leaf.astype(np.int32)]
    for _ in range(hierarchy.level.max()):
        rows.append(hierarchy.parent[rows[-1]])
    return np.stack(rows[::-1])


def _sum_upwards(own: Array, parent: Array, level: Array) -> Array:
    total = own.copy()
    for depth in range(level.max(), 0, -1):
        np.add.at(total, parent[level == depth], total[level == depth])
    return total


def _depth_first(strata: Sequence[Stratum]) -> tuple[Array, Array, Array, Array, Array]:
    top = Stratum(np.zeros(1, int), np.zeros((1, 3)), np.zeros(1))
    strata = [top, top, *strata]
    first = offsets([len(stratum.parent) for stratum in strata])
    parent = np.concatenate([[-1], *(s.parent + first[i] for i, s in enumerate(strata[1:]))])
    level = np.repeat(np.arange(len(strata)), np.diff(first))
    path = np.full((len(strata), len(parent)), -1)
    for depth in range(1, len(strata)):
        here = np.arange(first[depth], first[depth + 1])
        path[:, here] = path[:, parent[here]]
        path[depth, here] = here
    order = np.lexsort(path[::-1])
    number = np.argsort(order).astype(np.int32)
    parent = number[parent[order]]
    parent[EARTH] = -1
    anchors = np.concatenate([stratum.anchor for stratum in strata])[order]
    reach_m = np.concatenate([stratum.reach_m for stratum in strata])[order]
    return parent, anchors, reach_m, level[order], number[first[-2] :]
