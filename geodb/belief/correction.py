"""Making any method's masses honest, by what they did on held-out photos.

Masses are blended with their own roots, which are flatter, and each area passes shares of its mass
up to its ancestors. Blend and shares maximise the likelihood of the held-out locations, separately
for bands of confidence. The hierarchy's leaves must all be equally deep (see `strata`).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.belief.masses import Masses, filled, with_room
from geodb.geometry import hulls
from geodb.hierarchy import strata
from geodb.hierarchy.areas import EARTH, Hierarchy
from geodb.hierarchy.strata import UNIVERSE

MOST_FOCAL = 48

_ROOTS = 4
_PHOTOS_PER_BAND, _MOST_BANDS = 400, 6
# Leaves with less weight than these are trusted separately.
_THIN = np.array([1.5, 5.0])
_LIGHTEST = 1 / 400


class Correction(NamedTuple):
    """`edges` divide photos into bands by their largest mass, and each band has its `blend`
    of the powers 1, 1/2, 1/4 and 1/8.

    `shares[band, kind, level]` of an area's mass goes to its ancestor at that level. An area's
    kind is its level, and thin leaves have kinds of their own.
    """

    edges: Array
    blend: Array
    shares: Array


class Outcome(NamedTuple):
    """Placed held-out photos: their masses, true locations, and the leaves nearest to those."""

    hierarchy: Hierarchy
    masses: Masses
    lon: Array
    lat: Array
    leaf: Array


def none(depth: int) -> Correction:
    """The correction that changes nothing, for leaves at level `depth`."""
    level = np.minimum(np.arange(depth + 1 + len(_THIN)), depth)
    return Correction(np.zeros(0), np.eye(1, _ROOTS), np.eye(depth + 1)[None, level])


def apply(hierarchy: Hierarchy, masses: Masses, correction: Correction) -> Masses:
    """Corrected masses on at most `MOST_FOCAL` areas; the lightest pass theirs to their parents.

    Mass is spread on leaves, and on areas below the universe that got most of it from within.
    """
    band = np.searchsorted(correction.edges, _confidence(masses))
    blend = correction.blend[band].astype(np.float32).T
    mass = sum(_roots(masses, blend), np.zeros(len(masses.area), np.float32))
    kind = _kinds(hierarchy, masses.area)
    tree, found = hierarchy[:3], with_room(masses.size, masses.size * MOST_FOCAL)
    _pass_up(tree, masses._replace(mass=mass), kind, band, correction.shares, found)
    # How the blend's parts round depends on the processor, and no evidence must stay exactly none.
    found.mass[found.starts[:-1][np.diff(found.starts) == 1]] = 1
    return filled(found)


def fit(
    outcomes: Sequence[Outcome], report: Callable[[str], None] = lambda step: None
) -> Correction:
    depth = int(outcomes[0].hierarchy.level.max())
    confidence = np.concatenate([_confidence(outcome.masses) for outcome in outcomes])
    bands = int(np.clip(len(confidence) // _PHOTOS_PER_BAND, 1, _MOST_BANDS))
    edges = np.quantile(confidence, np.arange(1, bands) / bands) if bands > 1 else np.zeros(0)
    band = np.searchsorted(edges, confidence)
    paths = [strata.lineage(outcome.hierarchy, outcome.leaf) for outcome in outcomes]
    reached = [_reached(outcome, path) for outcome, path in zip(outcomes, paths, strict=True)]
    counts = np.bincount(np.concatenate(reached), minlength=depth + 1)
    stops = (counts + 0.5) / (np.cumsum(counts[::-1])[::-1] + 1)
    # The Earth stands for places that training never saw, whatever the held-out photos did.
    stops[EARTH], stops[depth] = 0.5, 1
    report("Correcting overconfidence")
    likelihood = np.concatenate(
        [_likelihood(*one, stops) for one in zip(outcomes, paths, reached, strict=True)]
    )
    blend, shares = zip(*(_mixture(likelihood[band == one]) for one in range(bands)), strict=True)
    return Correction(edges, np.stack(blend), np.stack(shares))


def _confidence(masses: Masses) -> Array:
    return np.maximum.reduceat(masses.mass * (masses.area > UNIVERSE), masses.starts[:-1])


def _roots(masses: Masses, totals: Array) -> Iterator[Array]:
    """The masses, their square roots, and so on, each scaled to its total for each photo."""
    mass, counts = masses.mass.astype(np.float32), np.diff(masses.starts)
    for total in totals:
        yield mass * np.repeat(total / np.add.reduceat(mass, masses.starts[:-1]), counts)
        mass = np.sqrt(mass)


def _kinds(hierarchy: Hierarchy, area: Array) -> Array:
    weight = hierarchy.weight[area]
    thinness = (weight < _THIN[0]).astype(np.int16) + (weight < _THIN[1])
    return hierarchy.level[area] + thinness * (hierarchy.last[area] == area)


def _reached(outcome: Outcome, path: Array) -> Array:
    """The deepest level whose area on each photo's path has the photo in its footprint."""
    lon, lat = np.tile(outcome.lon, len(path)), np.tile(outcome.lat, len(path))
    covered = hulls.covering(outcome.hierarchy.shapes, path.ravel(), lon, lat).reshape(path.shape)
    return np.logical_and.accumulate(covered[1:]).sum(axis=0)


def _likelihood(outcome: Outcome, path: Array, reached: Array, stops: Array) -> Array:
    """Each true location's chance under each root and kind of mass, if passed up to each level.

    Mass on an area falls to its children by weight, but a share `stops` falls between them.
    """
    hierarchy, masses = outcome.hierarchy, outcome.masses
    levels, photos = path.shape
    reaching = hierarchy.weight[path] * np.cumprod([1, *(1 - stops[:-1])])[:, None]
    chance = reaching[reached, np.arange(photos)] * stops[reached] / reaching
    chance *= np.arange(levels)[:, None] <= reached
    area, photo = masses.area, masses.photo
    shared = sum((up[photo] <= area) & (area <= hierarchy.last[up][photo]) for up in path[1:])
    shape = photos, levels + len(_THIN), levels
    cell = np.ravel_multi_index((photo, _kinds(hierarchy, area), shared), shape)
    sums = [np.bincount(cell, root, math.prod(shape)) for root in _roots(masses, np.ones(_ROOTS))]
    mass = np.stack([one.reshape(shape) for one in sums], axis=1)
    return mass[..., ::-1].cumsum(axis=-1)[..., ::-1] * chance.T[:, None, None]


def _mixture(likelihood: Array) -> tuple[Array, Array]:
    """Expectation-maximisation, with one imagined photo of each kind shared among its levels."""
    photos, roots, kinds, levels = likelihood.shape
    prior = np.tril(np.ones((kinds, levels)))
    prior /= prior.sum(axis=1, keepdims=True)
    flat = likelihood.reshape(photos, roots * kinds * levels)
    blend, shares = np.full(roots, 1 / roots), prior
    for _ in range(60):
        joint = np.multiply.outer(blend, shares)
        expected = joint * ((1 / (flat @ joint.ravel())) @ flat).reshape(joint.shape)
        blend = (expected.sum(axis=(1, 2)) + 1 / roots) / (photos + 1)
        shares = expected.sum(axis=0) + prior
        shares /= shares.sum(axis=1, keepdims=True)
    return blend, shares


@kernel
def _pass_up(
    tree: tuple, masses: Masses, kind: Array, band: Array, shares: Array, found: Masses
) -> None:
    (parent, last, level), (starts, area, mass, _) = tree, masses
    bounds, focal, out, spread = found
    held, own, kept = np.zeros(len(parent)), np.zeros(len(parent)), np.zeros(len(parent))
    listed, order = np.zeros(len(parent), np.bool_), np.empty(len(parent), np.uint32)
    size = 0
    for photo in range(len(starts) - 1):
        # `order` is filled from its end, so that every area comes before its parent.
        first = len(order)
        for i in range(starts[photo], starts[photo + 1]):
            up, new, share = np.uint32(area[i]), 0, shares[band[photo], kind[i]]
            own[up] += mass[i] * share[level[up]]
            for depth in range(level[up], -1, -1):
                held[up] += mass[i] * share[depth]
                new += not listed[up]
                listed[up], up = True, np.uint32(parent[up])
            first, up = first - new, np.uint32(area[i])
            for j in range(first, first + new):
                order[j], up = up, np.uint32(parent[up])
        lightest = _LIGHTEST
        while _prune(parent, order[first:], held, lightest, kept) > MOST_FOCAL:
            lightest *= 1.5
        for up in order[first:]:
            if kept[up] > 0:
                focal[size], out[size] = up, kept[up]
                spread[size] = last[up] == up or (up > UNIVERSE and own[up] < kept[up] / 2)
                size += 1
            held[up], own[up], listed[up] = 0, 0, False
        bounds[photo + 1] = size


@inline
def _prune(parent: Array, order: Array, held: Array, lightest: float, kept: Array) -> int:
    """Fill `kept` with what remains when light areas give way, and count the areas left."""
    for area in order:
        kept[area] = held[area]
    count = 0
    for area in order:
        if area > UNIVERSE and kept[area] < lightest:
            kept[parent[area]] += kept[area]
            kept[area] = 0
        count += kept[area] > 0
    return count
