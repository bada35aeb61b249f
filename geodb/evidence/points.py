"""The one point that best stands for a mass function, and the radius around it."""

import numpy as np

from geodb import sphere
from geodb.evidence.masses import Masses
from geodb.kernels import Array, Number, Record, inline, kernel, quick_log, sort_small

RADIUS_CONFIDENCE = 0.9

_CANDIDATES = 10
# Errors much smaller than this are all equally good.
_TOLERANCE = (300 / sphere.RADIUS_M) ** 2


def best(masses: Masses, shapes: Array) -> Array:
    """Unit vectors that minimise the expected logarithm of the error."""
    return _best(masses.starts, masses.mass, shapes)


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
def _best(starts: Array, mass: Array, shapes: Array) -> Array:
    points = np.empty((len(starts) - 1, 3))
    order, key = np.empty(len(mass), np.int32), np.empty(len(mass), np.float32)
    for photo in range(len(points)):
        first, end = starts[photo], starts[photo + 1]
        for i in range(first, end):
            key[i - first] = -quick_log(mass[i]) + 0.2 * quick_log(
                shapes[i]["scatter"] + _TOLERANCE
            )
        sort_small(order, key, end - first)
        least, x, y, z = np.inf, 0.0, 0.0, 0.0
        for candidate in order[: min(end - first, _CANDIDATES)]:
            centre = shapes[first + candidate]["centre"]
            loss: Number = np.float32(0)
            for i in range(first, end):
                square = _square(shapes[i], centre[0], centre[1], centre[2])
                loss += mass[i] * quick_log(square + shapes[i]["scatter"] + _TOLERANCE)
            if loss < least:
                least, x, y, z = loss, centre[0], centre[1], centre[2]
        for _ in range(2):  # Each step of reweighted averaging lowers the same loss.
            sx = sy = sz = 0.0
            for i in range(first, end):
                pull = mass[i] / (_square(shapes[i], x, y, z) + shapes[i]["scatter"] + _TOLERANCE)
                centre = shapes[i]["centre"]
                sx, sy, sz = sx + pull * centre[0], sy + pull * centre[1], sz + pull * centre[2]
            length = np.sqrt(sx * sx + sy * sy + sz * sz)
            x, y, z = sx / length, sy / length, sz / length
        points[photo, 0], points[photo, 1], points[photo, 2] = x, y, z
    return points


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
