"""What a map says about each area: its most telling terms, its photos, and when to show it."""

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.hierarchy.areas import EARTH, Hierarchy

TERMS_PER_AREA = 12
DEEPEST_ZOOM = 24
# An area gives way to its children once it is this much of a tile wide.
_TILE_SHARE = 0.5
_EQUATOR_KM = 40_075


def best_terms(areas: Hierarchy, starts: Array, area: Array, count: Array, wanted: Array) -> Array:
    """Each area's `wanted` terms, best first and padded with -1.

    A term scores its uses in the area times the logarithm of how much more common it is there.
    """
    best = np.full((areas.size, TERMS_PER_AREA), -1, np.int32)
    uses = (starts, area, count)
    _rank(np.flatnonzero(wanted), uses, areas.weight, areas.is_leaf, best, np.zeros(best.shape))
    return best


def expected(areas: Hierarchy, mass: Array) -> Array:
    """The mass in each subtree, once an inner area's is shared among its leaves by their voices."""
    voices = areas.weight.astype(float) * areas.is_leaf
    below = areas.subtree_sums(voices)
    rate = np.divide(mass, below, out=np.zeros(areas.size), where=below > 0)
    ended = np.bincount(areas.last + 1, rate, areas.size + 1)[:-1]
    settled = np.maximum(np.cumsum(rate - ended), 0) * voices + mass * (below == 0)
    return areas.subtree_sums(settled)


def zooms(areas: Hierarchy) -> tuple[Array, Array]:
    """The first and last zoom at which each area stands for its subtree."""
    width_km = np.sqrt(np.maximum(areas.shapes["km2"], 1e-6))
    last = np.floor(np.log2(_EQUATOR_KM * _TILE_SHARE / width_km)).astype(np.int16)
    last[EARTH] = -1
    return last[areas.parent] + 1, np.where(areas.is_leaf, DEEPEST_ZOOM, last)


@kernel
def _rank(terms: Array, uses: tuple, voices: Array, leaf: Array, best: Array, score: Array) -> None:
    starts, area, count = uses
    for term in terms:
        in_leaves = on_earth = 0
        for i in range(starts[term], starts[term + 1]):
            in_leaves += count[i] * leaf[area[i]]
            on_earth += count[i] * (area[i] == EARTH)
        total = on_earth if on_earth else in_leaves
        for i in range(starts[term], starts[term + 1]):
            # One voice's private vocabulary tells nothing about a place.
            if count[i] < 2:
                continue
            here, slot = area[i], TERMS_PER_AREA - 1
            usual = min(max(total, count[i]) / voices[EARTH], 1.0)
            value = count[i] * np.log(count[i] / max(voices[here], count[i]) / usual)
            if value > score[here, slot]:
                while slot > 0 and value > score[here, slot - 1]:
                    best[here, slot] = best[here, slot - 1]
                    score[here, slot] = score[here, slot - 1]
                    slot -= 1
                best[here, slot], score[here, slot] = term, value
