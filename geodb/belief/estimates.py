"""From mass functions to what is stored for each photo, whatever the method."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import points, regions
from geodb.belief.masses import Masses
from geodb.geometry import sphere

# The four regions' confidences, then the radius's.
PROMISED = np.array([*regions.CONFIDENCES, points.RADIUS_CONFIDENCE])
# How much held-out coverage flatters, in log-odds: because the model was tuned on the same photos,
# and where days were held out instead of owners.
_TUNED, _LEAK = 0.1, 0.25
# No region holds less, or it could be a dense speck far from the point.
_LEAST = 0.08


class Scored(NamedTuple):
    """Mass functions, the shape of each focal area, and each photo's point as a unit vector."""

    masses: Masses
    shapes: Array
    points: Array


class Estimates(NamedTuple):
    """Only the values of `placed` photos mean anything.

    Photo i's region at confidence k is `twkb[bounds[4 * i + k]:bounds[4 * i + k + 1]]`.
    """

    placed: Array
    lon: Array
    lat: Array
    radius_m: Array
    twkb: Array
    bounds: Array


def summarise(scored: Scored, enough: Array) -> Estimates:
    """`enough` is the mass that keeps each promise, from `calibrate`."""
    masses, shapes, centres = scored
    return Estimates(
        masses.placed,
        *sphere.to_degrees(centres),
        points.radius_m(masses, shapes, centres, enough[-1]),
        *regions.nested(masses, shapes, enough[:-1]),
    )


def shortfalls(scored: Scored, lon: Array, lat: Array) -> Array:
    """For each placed photo, the mass at which its region, and its radius, hold the truth."""
    masses, shapes, centres = scored
    region = regions.mass_before_truth(masses, shapes, lon, lat)
    radius = points.mass_before_truth(masses, shapes, centres, sphere.to_vectors(lon, lat))
    return np.stack([region, radius], axis=1)[masses.placed]


def calibrate(shortfall: Array, guessed: float = 0.0) -> Array:
    """Split conformal prediction: the mass that held the truth for each promised share of photos.

    It aims a standard error high. `guessed` is the share of photos whose owner had to be guessed:
    their owners' other photos may have been trained on, so the aim rises further, and no region
    holds less than well-calibrated models usually need, the square of its confidence. With too few
    photos to tell, a region holds its nominal mass, or more if any photo needed more.
    """
    count = len(shortfall)
    if not count:
        return PROMISED.copy()
    variance = PROMISED * (1 - PROMISED)
    aim = PROMISED + np.sqrt(variance / count) + (_TUNED + _LEAK * guessed) * variance
    rank = np.ceil(aim * (count + 1)).astype(int)
    column = [0] * len(regions.CONFIDENCES) + [1]
    enough = np.sort(shortfall, axis=0)[np.minimum(rank, count) - 1, column]
    enough = np.minimum(np.where(rank > count, np.maximum(enough, PROMISED), enough), 2.0)
    enough = np.maximum(enough, np.maximum(guessed * PROMISED**2, _LEAST))
    enough[:-1] = np.maximum.accumulate(enough[:-1])
    return enough
