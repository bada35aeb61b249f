"""Making any method's masses honest, by what they did on held-out photos.

Masses are raised to a power, and each area passes shares of its mass up to its ancestors. Powers
and shares maximise the likelihood of the held-out locations, separately for bands of confidence.
The hierarchy's leaves must all be equally deep (see `strata`).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geodb import hulls
from geodb.evidence.masses import Masses
from geodb.hierarchy import strata
from geodb.hierarchy.areas import EARTH, Hierarchy
from geodb.kernels import Array, kernel

MOST_FOCAL = 48

_POWERS = (0.15, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.3, 1.8)
_PHOTOS_PER_BAND, _MOST_BANDS = 400, 6
# Leaves with less weight than these are trusted separately.
_THIN = np.array([1.5, 5.0])
_LIGHTEST = 1 / 1024


class Correction(NamedTuple):
    """`edges` divide photos into bands by their largest mass, and each band has its `power`.

    `shares[band, kind, level]` of an area's mass goes to its ancestor at that level. An area's
    kind is its level, and thin leaves have kinds of their own.
    """

    edges: Array
    power: Array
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
    return Correction(np.zeros(0), np.ones(1), np.eye(depth + 1)[None, level])


def apply(hierarchy: Hierarchy, masses: Masses, correction: Correction) -> Masses:
    """Corrected masses on at most `MOST_FOCAL` areas. Pruned mass is spread over an ancestor."""
    band = np.searchsorted(correction.edges, _confidence(masses))
    mass = _temper(masses, np.repeat(correction.power[band], np.diff(masses.starts)))
    kind = _kinds(hierarchy, masses.area)
    tree = hierarchy.parent, hierarchy.last, hierarchy.level
    return Masses(*_pass_up(*tree, masses.starts, masses.area, mass, kind, band, correction.shares))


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
    tables = [
        _Table(outcome, path, deepest, stops)
        for outcome, path, deepest in zip(outcomes, paths, reached, strict=True)
    ]
    best = np.full(bands, -np.inf)
    power, shares = np.ones(bands), np.repeat(none(depth).shares, bands, axis=0)
    for tried in sorted(_POWERS, key=lambda value: abs(value - 1)):
        report("Correcting overconfidence")
        likelihood = np.concatenate([table.likelihood(tried) for table in tables])
        for one in range(bands):
            found, fitness = _mixture(likelihood[band == one])
            if fitness > best[one]:
                best[one], power[one], shares[one] = fitness, tried, found
    return Correction(edges, power, shares)


def _confidence(masses: Masses) -> Array:
    return np.maximum.reduceat(masses.mass * (masses.area > strata.UNIVERSE), masses.starts[:-1])


def _temper(masses: Masses, power: Array | float) -> Array:
    mass = np.maximum(masses.mass, 1e-30, dtype=np.float32) ** np.float32(power)
    return mass / np.repeat(np.add.reduceat(mass, masses.starts[:-1]), np.diff(masses.starts))


def _kinds(hierarchy: Hierarchy, area: Array) -> Array:
    weight = hierarchy.weight[area]
    thinness = (weight < _THIN[0]).astype(np.int16) + (weight < _THIN[1])
    return hierarchy.level[area] + thinness * (hierarchy.last[area] == area)


def _reached(outcome: Outcome, path: Array) -> Array:
    """The deepest level whose area on each photo's path has the photo in its footprint."""
    x, y = outcome.lon[:, None, None], outcome.lat[:, None, None]
    reach = (x * hulls.DX + y * hulls.DY) * hulls.UNITS_PER_DEGREE
    covered = (reach <= outcome.hierarchy.shapes["hulls"][path]).all(axis=-1).any(axis=-1)
    return np.logical_and.accumulate(covered[1:]).sum(axis=0)


class _Table:
    """How likely each true location is under each kind of area's mass, passed to each level.

    Mass on an area falls to its children by weight, but a share `stops` falls between them.
    """

    def __init__(self, outcome: Outcome, path: Array, reached: Array, stops: Array) -> None:
        hierarchy, self.masses = outcome.hierarchy, outcome.masses
        levels, photos = path.shape
        reaching = hierarchy.weight[path] * np.cumprod([1, *(1 - stops[:-1])])[:, None]
        chance = reaching[reached, np.arange(photos)] * stops[reached] / reaching
        self.chance = np.where(np.arange(levels)[:, None] <= reached, chance, 0).T
        area, photo = self.masses.area, self.masses.photo
        shared = sum((up[photo] <= area) & (area <= hierarchy.last[up][photo]) for up in path[1:])
        self.shape = photos, levels + len(_THIN), levels
        self.cell = np.ravel_multi_index((photo, _kinds(hierarchy, area), shared), self.shape)

    def likelihood(self, power: float) -> Array:
        mass = np.bincount(self.cell, _temper(self.masses, power), np.prod(self.shape))
        below = mass.reshape(self.shape)[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return below * self.chance[:, None]


def _mixture(likelihood: Array) -> tuple[Array, float]:
    """Expectation-maximisation, with one imagined photo of each kind shared among its levels."""
    photos, kinds, levels = likelihood.shape
    prior = np.tril(np.ones((kinds, levels)))
    prior /= prior.sum(axis=1, keepdims=True)
    flat, shares = likelihood.reshape(photos, kinds * levels), prior
    for _ in range(40):
        expected = shares * ((1 / (flat @ shares.ravel())) @ flat).reshape(kinds, levels) + prior
        shares = expected / expected.sum(axis=1, keepdims=True)
    return shares, float(np.log(flat @ shares.ravel()).sum())


@kernel
def _pass_up(
    parent: Array,
    last: Array,
    level: Array,
    starts: Array,
    area: Array,
    mass: Array,
    kind: Array,
    band: Array,
    shares: Array,
) -> tuple[Array, Array, Array, Array]:
    room = (len(starts) - 1) * MOST_FOCAL
    bounds, focal = np.zeros(len(starts), np.int64), np.empty(room, np.int32)
    out, spread = np.empty(room, np.float32), np.empty(room, np.bool_)
    held, pruned = np.zeros(len(parent)), np.zeros(len(parent))
    listed, order = np.zeros(len(parent), np.bool_), np.empty(len(parent), np.int32)
    size = 0
    for photo in range(len(starts) - 1):
        # `order` is filled from its end, so that every area comes before its parent.
        first = len(order)
        for i in range(starts[photo], starts[photo + 1]):
            up, new = area[i], 0
            while up >= 0:
                held[up] += mass[i] * shares[band[photo], kind[i], level[up]]
                new += not listed[up]
                listed[up], up = True, parent[up]
            first, up = first - new, area[i]
            for j in range(first, first + new):
                order[j], up = up, parent[up]
        count, lightest = len(order), _LIGHTEST
        while count > MOST_FOCAL or lightest == _LIGHTEST:
            count = 0
            for up in order[first:]:
                if up > strata.UNIVERSE and held[up] < lightest:
                    held[parent[up]] += held[up]
                    pruned[parent[up]] += held[up]
                    held[up] = pruned[up] = 0
                count += held[up] > 0
            lightest *= 1.5
        for up in order[first:]:
            if held[up] > 0:
                focal[size], out[size] = up, held[up]
                spread[size] = last[up] == up or (
                    up > strata.UNIVERSE and pruned[up] > held[up] / 2
                )
                size += 1
            held[up], pruned[up], listed[up] = 0, 0, False
        bounds[photo + 1] = size
    return bounds, focal[:size], out[:size], spread[:size]
