"""Sites, the spots around which the sample's photos scatter."""

from dataclasses import dataclass

import numpy as np
import shapely

METRES_PER_DEGREE = 111_195.0

# The columns of Sites.names.
COUNTRY, REGION, TOWN, NEIGHBOURHOOD, LANDMARK = range(5)


@dataclass(frozen=True)
class Sites:
    lat: np.ndarray
    lon: np.ndarray
    spread_m: np.ndarray
    weight: np.ndarray
    destination: np.ndarray  # ascending from 0; an owner returns to a few of these
    names: np.ndarray  # word numbers, or NONE
    name_use: tuple[float, ...]  # for each column of names, the chance that a photo carries it
    land: shapely.Geometry | None = None  # where given, holds every site and every photo


def scatter(
    lat: np.ndarray, lon: np.ndarray, spread_m: np.ndarray | float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Move each point by a normal step, and round it to the 6 decimals that cameras give."""
    north, east = rng.normal(size=(2, len(lat))) * spread_m / METRES_PER_DEGREE
    moved_lon = (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180
    return np.clip(lat + north, -90, 90).round(6), moved_lon.round(6)


def draw(weight: np.ndarray, size: int | tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(weight), size=size, p=weight / weight.sum())
