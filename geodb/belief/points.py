"""The one point that best stands for a mass function, and the radius around it."""

import numpy as np

from geodb.arrays.kernels import Array, Number, Record, inline, kernel, quick_log, sort_small
from geodb.belief.masses import Masses
from geodb.geometry import sphere

RADIUS_CONFIDENCE = 0.9

_CANDIDATES = 10
# Errors much smaller than this are all equally good.
_TOLERANCE = (300 / sphere.RADIUS_M) ** 2
# A photo's areas are laid out as rows of x, y, z, width and mass. Areas without mass pad the rows,
# so that they fill the processor's vectors.
_WIDTH, _MASS, _LANES = 3, 4, 8


def best(masses: Masses, shapes: Array) -> Array:
    """Unit vectors that minimise the expected logarithm of the error."""
    return _best(masses.starts, masses.mass, shapes, _LANES + np.diff(masses.starts).max(initial=0))


def radius_m(masses: Masses, shapes: Array, points: Array, enough: float) -> Array:
    """The least radius around each point that reaches areas with more than `enough` mass."""
    reach = _reach(masses.starts, shapes, points)
    return sphere.chord_to_metres(_quantile(masses.starts, masses.mass, reach, enough))


def mass_before_truth(masses: Masses, shapes: Array, points: Array, truth: Array) -> Array:
    """The least `enough` at which each photo's radius reaches its true location."""
    error = np.linalg.norm(points - truth, axis=1)
    short = _reach(masses.starts, shapes, points) < error[masses.photo]
    return np.bincount(masses.photo, masses.mass * short, masses.size)


@inline
def _square(shape: Record, x: float, y: float, z: float) -> float:
    centre = shape["centre"]
    return (centre[0] - x) ** 2 + (centre[1] - y) ** 2 + (centre[2] - z) ** 2


@kernel
def _best(starts: Array, mass: Array, shapes: Array, room: int) -> Array:
    points = np.empty((len(starts) - 1, 3))
    order, key = np.empty(room, np.int32), np.empty(room, np.float32)
    focal = np.ones((5, room), np.float32)
    for photo in range(len(points)):
        first, size = starts[photo], starts[photo + 1] - starts[photo]
        for i in range(size):
            for axis in range(3):
                focal[axis, i] = shapes[first + i]["centre"][axis]
            focal[_WIDTH, i] = shapes[first + i]["scatter"] + _TOLERANCE
            focal[_MASS, i] = mass[first + i]
        for i in range(_LANES):
            focal[_MASS, size + i] = 0
        padded = -(-size // _LANES) * _LANES
        for i in range(padded):
            key[i] = np.float32(0.2) * quick_log(focal[_WIDTH, i]) - quick_log(focal[_MASS, i])
        sort_small(order, key, size)
        least, chosen = np.inf, 0
        for c in order[: min(size, _CANDIDATES)]:
            loss = _loss(focal, padded, focal[0, c], focal[1, c], focal[2, c])
            least, chosen = (loss, c) if loss < least else (least, chosen)
        start = focal[0, chosen] * 1.0, focal[1, chosen] * 1.0, focal[2, chosen] * 1.0
        x, y, z = _improve(focal, padded, _improve(focal, padded, start))
        points[photo, 0], points[photo, 1], points[photo, 2] = x, y, z
    return points


@inline
def _error(focal: Array, i: int, x: Number, y: Number, z: Number) -> Number:
    """The mean squared chord from a point to an area's photos, plus the tolerance."""
    dx, dy, dz = focal[0, i] - x, focal[1, i] - y, focal[2, i] - z
    return dx * dx + dy * dy + dz * dz + focal[_WIDTH, i]


@inline
def _loss(focal: Array, size: int, x: Number, y: Number, z: Number) -> Number:
    loss = np.float32(0)
    for i in range(size):
        loss += focal[_MASS, i] * quick_log(_error(focal, i, x, y, z))
    return loss


@inline
def _improve(focal: Array, size: int, point: Number) -> Number:
    """A step of reweighted averaging, which lowers the loss."""
    x = y = z = 0.0
    for i in range(size):
        factor = focal[_MASS, i] / _error(focal, i, point[0], point[1], point[2])
        x, y, z = x + factor * focal[0, i], y + factor * focal[1, i], z + factor * focal[2, i]
    length = np.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _reach(starts: Array, shapes: Array, points: Array) -> Array:
    """The chord from each photo's point that takes in the bulk of each of its areas."""
    reach = np.empty(len(shapes), np.float32)
    for photo in range(len(points)):
        x, y, z = points[photo, 0], points[photo, 1], points[photo, 2]
        for i in range(starts[photo], starts[photo + 1]):
            reach[i] = np.sqrt(_square(shapes[i], x, y, z) + 2 * shapes[i]["scatter"])
    return reach


@kernel
def _quantile(starts: Array, mass: Array, values: Array, enough: float) -> Array:
    out = np.empty(len(starts) - 1)
    order = np.empty(len(mass), np.int32)
    for photo in range(len(out)):
        first, size = starts[photo], starts[photo + 1] - starts[photo]
        sort_small(order, values[first:], size)
        taken, held = 0, 0.0
        while taken < size and held <= enough:
            out[photo] = values[first + order[taken]]
            held += mass[first + order[taken]]
            taken += 1
    return out
