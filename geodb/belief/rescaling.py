"""Recalibrating how a photo's mass falls off around its own point.

Pruned mass is spread as training photos are, although the evidence would move it towards the
estimate, and that makes small circles needlessly unsure. So each area's mass is scaled by a learned
function of its distance from the point. Mass beyond the last knot keeps its total.
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel, quick_exp, quick_log
from geodb.belief.estimates import Scored
from geodb.geometry import sphere
from geodb.hierarchy.areas import SAMPLE_SIZE

# The logarithm of the scale is piecewise linear between 200 m and 25.6 km. A rescaling is two such
# functions: one for every photo, and one that counts as far as its mass is within 1.6 km already.
KNOTS_M = 200.0 * 2 ** np.arange(8)
NEUTRAL = np.zeros((2, len(KNOTS_M)))
_CLOSE = 3

_MOST_PHOTOS = 4000
# A prior that costs as much as this many photos for each unit of squared slope.
_STIFFNESS = 3.0


class Observed(NamedTuple):
    """For each photo and knot: its mass there, and the part of that mass in the truth's ring."""

    mass: Array
    right: Array
    closeness: Array


def apply(scored: Scored, curves: Array) -> Scored:
    masses, shapes, points = scored
    positions = _positions(masses.starts, masses.mass, shapes, points)
    mass = _apply(masses.starts, masses.mass, *positions, curves)
    return Scored(masses._replace(mass=mass), shapes, points)


def observe(scored: Scored, samples: Array, lon: Array, lat: Array) -> Observed:
    """Rings lie between the knots. `samples` are the hierarchy's; other areas count as discs."""
    masses, shapes, points = scored
    error_m = sphere.distance_m(points, sphere.to_vectors(lon, lat))
    position, closeness = _positions(masses.starts, masses.mass, shapes, points)
    photo = masses.photo
    near = np.flatnonzero((position >= 0) & (photo < _MOST_PHOTOS) & (error_m < KNOTS_M[-1])[photo])
    area, photo, position = masses.area[near], photo[near], position[near]
    vectors = sphere.to_vectors(samples[..., 0], samples[..., 1]).astype(np.float32)
    chord = np.linalg.norm(vectors[area.clip(0)] - points[photo, None].astype(np.float32), axis=2)
    discs = near[area < 0]
    away = np.linalg.norm(shapes["centre"][discs] - points[photo[area < 0]], axis=1)
    x, y = sphere.sunflower(SAMPLE_SIZE).T[:, None] * np.sqrt(2 * shapes["scatter"][discs, None])
    chord[area < 0] = np.hypot(away[:, None] + x, y)
    edges = np.concatenate([[0], KNOTS_M]) / sphere.RADIUS_M
    ring = np.searchsorted(KNOTS_M, error_m[photo])
    share = np.mean((chord >= edges[ring, None]) & (chord < edges[ring + 1, None]), axis=1)
    basis = np.maximum(1 - np.abs(position[:, None] - np.arange(len(KNOTS_M))), 0)
    basis *= masses.mass[near, None]
    firsts = np.flatnonzero(np.diff(photo, prepend=-1))
    mass, right = (np.add.reduceat(basis * w, firsts) for w in (1, share[:, None] + 0.002))
    return Observed(mass, right, closeness[photo[firsts]])


def fit(observed: list[Observed]) -> Array:
    """The rescaling under which the rings that held the truth are most likely."""
    from scipy.optimize import minimize

    mass, right, closeness = map(np.concatenate, zip(*observed, strict=True))
    blend = np.column_stack([np.ones(len(mass)), closeness])

    def loss(flat: Array) -> tuple[float, Array]:
        curves = flat.reshape(NEUTRAL.shape)
        scale, slope = np.exp(blend @ curves), np.diff(curves)
        total, hit = (np.sum(part * scale, axis=1, keepdims=True) for part in (mass, right))
        gradient = blend.T @ (scale * (mass / total - right / hit))
        gradient -= 2 * _STIFFNESS * np.diff(slope, prepend=0, append=0)
        return np.sum(np.log(total / hit)) + _STIFFNESS * np.sum(slope**2), gradient.ravel()

    return minimize(loss, NEUTRAL.ravel(), jac=True, method="L-BFGS-B").x.reshape(NEUTRAL.shape)


@kernel
def _positions(starts: Array, mass: Array, shapes: Array, points: Array) -> tuple[Array, Array]:
    """Each area's root mean square distance in knots (-1 beyond them), and photos' closeness."""
    position, closeness = np.empty(len(shapes), np.float32), np.zeros(len(points))
    first = (KNOTS_M[0] / sphere.RADIUS_M) ** 2
    for photo in range(len(points)):
        for i in range(starts[photo], starts[photo + 1]):
            square = shapes[i]["scatter"]
            for axis in range(3):
                square += (shapes[i]["centre"][axis] - points[photo, axis]) ** 2
            knots = quick_log(max(square / first, 1.0)) / np.log(4)
            position[i] = knots if knots < len(KNOTS_M) - 1.001 else -1
            closeness[photo] += mass[i] * min(max(_CLOSE - knots, 0), 1)
        closeness[photo] **= 2
    return position, closeness


@kernel
def _apply(starts: Array, mass: Array, position: Array, closeness: Array, curves: Array) -> Array:
    out, own = mass.copy(), np.empty(len(KNOTS_M))
    for photo in range(len(closeness)):
        for knot in range(len(own)):
            own[knot] = curves[0, knot] + closeness[photo] * curves[1, knot]
        before = after = 0.0
        for i in range(starts[photo], starts[photo + 1]):
            if position[i] >= 0:
                knot = int(position[i])
                out[i] *= quick_exp(own[knot] + (position[i] - knot) * (own[knot + 1] - own[knot]))
                before, after = before + mass[i], after + out[i]
        for i in range(starts[photo], starts[photo + 1]):
            if position[i] >= 0 and after > 0:
                out[i] *= before / after
    return out
