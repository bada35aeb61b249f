"""Polygons in longitude and latitude, from any CRS. sql/12_projections.sql does the same in SQL."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyproj
import shapely
from shapely.affinity import translate

from geodb.errors import InputError

_WORLD = shapely.box(-180, -90, 180, 90)
_STEP_M, _METRES_PER_DEGREE = 2000, 111_195
_MOST_STEPS = 100_000
_NEAR_POLE = 86
_GLOBE = pyproj.Geod(ellps="sphere")


def to_wgs84(shapes: np.ndarray, crs: Any) -> np.ndarray:
    """A polygon comes to cover what it did on its own map. Shapes with no CRS are in WGS84."""
    shapes = shapely.force_2d(shapes)
    polygons = np.flatnonzero((shapely.get_dimensions(shapes) == 2) & ~shapely.is_empty(shapes))
    if (transformer := _transformer(crs)) is None:
        west, _, east, _ = shapely.bounds(shapes[polygons]).T
        for at in polygons[(east - west > 180) & (east - west <= 360)]:
            if any(map(_steps_over_180, shapely.get_rings(polygon_parts(shapes[at])))):
                shapes[at] = _ring_by_ring(shapes[at], _on_the_globe)
        return shapes
    moved = shapely.transform(shapes, transformer.transform, interleaved=False)
    for at in polygons:
        moved[at] = _ring_by_ring(shapes[at], partial(_unprojected, transformer))
    return moved


def polygon_parts(shape: shapely.Geometry | None) -> np.ndarray:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return parts[(shapely.get_dimensions(parts) == 2) & ~shapely.is_empty(parts)]


def repaired(polygon: shapely.Geometry) -> shapely.Geometry:
    """A polygon in the plane of longitude and latitude, made valid and cut at 180°."""
    if not polygon.is_valid:
        polygon = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
    if polygon.is_empty or _WORLD.covers(polygon.envelope):
        return polygon
    turns = (translate(polygon, turn) & _WORLD for turn in range(-720, 721, 360))
    return shapely.union_all(np.concatenate(list(map(polygon_parts, turns))))


def _transformer(crs: Any) -> pyproj.Transformer | None:
    if crs is None:
        return None
    try:
        source = pyproj.CRS.from_user_input(crs)
        if source.is_engineering or source.equals("OGC:CRS84", ignore_axis_order=True):
            return None
        return pyproj.Transformer.from_crs(source, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"Cannot convert the file's CRS to WGS84: {error}") from None


def _ring_by_ring(shape: shapely.Geometry, area_of: Callable) -> shapely.Geometry:
    parts = []
    for part in polygon_parts(shape):
        shell, *holes = map(area_of, shapely.get_rings(part))
        parts.append(shell - shapely.union_all(holes) if holes else shell)
    return shapely.union_all(parts) if len(parts) > 1 else parts[0]


def _unprojected(transformer: pyproj.Transformer, ring: shapely.LinearRing) -> shapely.Geometry:
    source: Any = transformer.source_crs
    unit_m = _METRES_PER_DEGREE if source is not None and source.is_geographic else 1
    for step in (_STEP_M / unit_m, _STEP_M / unit_m / 20):
        x, y = shapely.get_coordinates(ring.segmentize(max(step, ring.length / _MOST_STEPS))).T
        lon, lat = transformer.transform(x, y)
        if np.abs(lat).max() <= _NEAR_POLE:
            break
    # What is off the map does not come back to where it was. A map that repeats shifts it sideways.
    back = transformer.transform(lon, lat, direction="INVERSE")[1]
    if not np.abs(back - y).mean() <= step + ring.length / 10_000:
        raise InputError(
            f"A polygon within {ring.bounds} reaches off the map of the file's CRS.",
            "Check the CRS, or clip the polygon to the part that shows the Earth.",
        )
    area, inner = _enclosed(lon, lat), shapely.Polygon(ring).point_on_surface()
    # A ring parts the globe in two, and the polygon may be the larger part.
    inner = shapely.transform(inner, transformer.transform, interleaved=False)
    return _WORLD - area if area.distance(inner) > 0.01 else area


def _enclosed(lon: np.ndarray, lat: np.ndarray) -> shapely.Geometry:
    """What a ring encloses if each edge takes the short way. One that circles a pole holds it."""
    pole = np.copysign(90, lat.min() + lat.max())
    # On this grid, adding 360 is exact. From the vertex nearest the pole, the way there is clear.
    order = (np.arange(len(lon)) + np.argmax(lat[:-1] * pole)) % (len(lon) - 1)
    lon, lat = np.unwrap(np.round(lon[order] * 2**36) / 2**36, period=360), lat[order]
    if lon[-1] != lon[0]:
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    line = shapely.linestrings(lon, lat).simplify(1e-9, preserve_topology=False)
    corners = shapely.get_coordinates(line)
    return repaired(shapely.Polygon(corners)) if len(corners) > 3 else shapely.Polygon()


def _steps_over_180(ring: shapely.LinearRing) -> bool:
    """Whether a ring was drawn on the globe and crosses 180°, going on there as it was going."""
    lon, lat = shapely.get_coordinates(ring)[:-1].T
    before, after = (np.roll(lon, way) - lon for way in (1, -1))
    step = np.maximum(np.abs(before), np.abs(after))
    back, onward = (_GLOBE.inv(lon, lat, np.roll(lon, w), np.roll(lat, w))[0] for w in (1, -1))
    crosses = (step > 180) & (step < 360) & (np.abs(lat) < 90) & (before * after > 0)
    return len(lon) > 8 and bool(np.any(crosses & (np.cos(np.radians(back - onward)) < -0.7)))


def _on_the_globe(ring: shapely.LinearRing) -> shapely.Geometry:
    if not _steps_over_180(ring):
        return repaired(shapely.Polygon(ring))
    corners = shapely.get_coordinates(ring)
    edges = itertools.pairwise(corners)
    dense = np.vstack([_GLOBE.npts(a[0], a[1], b[0], b[1], 16, initial_idx=0) for a, b in edges])
    return _enclosed(*np.vstack([dense, dense[0]]).T)
