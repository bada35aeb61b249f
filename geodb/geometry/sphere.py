"""Points on a spherical Earth, as unit vectors."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = RADIUS_M * np.pi / 180

Floats = NDArray[np.float64]


def to_vectors(lon: ArrayLike, lat: ArrayLike) -> Floats:
    east, north = np.radians(lon, dtype=float), np.radians(lat, dtype=float)
    across = np.cos(north)
    return np.stack([across * np.cos(east), across * np.sin(east), np.sin(north)], axis=-1)


def to_degrees(vectors: ArrayLike) -> tuple[Floats, Floats]:
    """Longitude and latitude of vectors of any length."""
    x, y, z = np.moveaxis(np.asarray(vectors, dtype=float), -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def chord_to_metres(chord: ArrayLike) -> Floats:
    return 2 * RADIUS_M * np.arcsin(np.minimum(np.asarray(chord, dtype=float) / 2, 1))


def distance_m(a: Floats, b: Floats) -> Floats:
    """Great-circle distance between unit vectors."""
    return chord_to_metres(np.linalg.norm(a - b, axis=-1))


def sunflower(count: int) -> Floats:
    """Points spread evenly over the unit disc, from the centre outwards."""
    step = np.arange(count)
    angle = step * np.pi * (3 - np.sqrt(5))
    return np.sqrt((step + 0.5) / count)[:, None] * np.stack([np.cos(angle), np.sin(angle)], -1)


def displace(lon: Floats, lat: Floats, east_m: Floats, north_m: Floats) -> tuple[Floats, Floats]:
    """Move points on the flat map around them, wrapping at 180° and stopping at the poles."""
    lon = lon + east_m / (METRES_PER_DEGREE * np.maximum(np.cos(np.radians(lat)), 1e-6))
    return (lon + 180) % 360 - 180, np.clip(lat + north_m / METRES_PER_DEGREE, -90, 90)
