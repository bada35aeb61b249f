"""Maps of the median error per cell, as inline SVG over the built-in outlines."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np
import shapely

from geodb.arrays.kernels import Array
from geodb.evaluation import cells
from geodb.evaluation.runs import LOADED, Context, Run
from geodb.evaluation.tables import amount, distance
from geodb.gazetteer.outlines import outlines
from geodb.gazetteer.toponyms import TOWN
from geodb.geometry import sphere
from geodb.hierarchy.grid import Grid
from geodb.training.corpus import Photos

CLASSES_KM = (0.25, 1, 5, 25, 250)

_WIDTH, _HEIGHT = 520, 340
# At this, the whole world fills the frame.
_WORLD_SQUEEZE = _WIDTH / _HEIGHT / 2
_CELLS_KM = (0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 50, 100, 250, 500)
_CELLS_ACROSS = 70
_CLOSE_UP_M = 25_000
_TOWNS = 7
# A view narrower than a continent shows states and towns. The outlines are too coarse for a city.
_CONTINENT_KM, _CITY_KM = 5000, 100


class View(NamedTuple):
    """A window on the flat map around a point, `km` wide. `squeeze` shortens longitude."""

    title: str
    lon: float
    lat: float
    km: float
    squeeze: float

    @property
    def cell_km(self) -> float:
        return next((km for km in _CELLS_KM if km * _CELLS_ACROSS >= self.km), _CELLS_KM[-1])

    @property
    def scale(self) -> Array:
        """Pixels per degree of longitude and of latitude."""
        pixels = _WIDTH / self.km * sphere.METRES_PER_DEGREE / 1000
        return pixels * np.array([self.squeeze, -1])

    def pixels(self, degrees: Array, wrap: bool = True) -> Array:
        offset = degrees - np.array([self.lon, self.lat])
        if wrap:
            offset[..., 0] = (offset[..., 0] + 180) % 360 - 180
        return offset * self.scale + np.array([_WIDTH, _HEIGHT]) / 2


def views(test: Photos) -> list[View]:
    """Nearly all the photos, and a close-up of the densest part if that shows much more."""
    vectors = sphere.to_vectors(test.lon, test.lat)
    cell = np.unique(Grid(_CLOSE_UP_M).cell(test.lon, test.lat), return_inverse=True)[1]
    middle = vectors[cell == np.bincount(cell).argmax()].mean(axis=0)
    near = sphere.distance_m(vectors, middle / np.linalg.norm(middle)) < _CLOSE_UP_M
    whole = _around("Overview", test.lon, test.lat, 0.005)
    close = _around("Densest part", test.lon[near], test.lat[near], 0.04) if near.any() else whole
    return [whole, close] if 5 * close.km < whole.km else [whole]


def backdrop(view: View, context: Context, name: str) -> str:
    """Land and labels, defined once under `name` for every run's map of this view."""
    land = f'<rect class="land" width="{_WIDTH}" height="{_HEIGHT}"/>'
    if view.km > _CITY_KM:
        land = _path("land", context.places["countries"].polygons, view)
    if _CITY_KM < view.km < _CONTINENT_KM:
        land += _path("border", np.array([outline for _, outline in outlines("states")]), view)
    if LOADED in context.places:
        land += _path("place", context.places[LOADED].polygons, view)
    labels = "".join(_towns(view, context)) if view.km < _CONTINENT_KM else ""
    return f'<g id="{name}">{land}</g><g id="{name}-labels">{labels}</g>'


def draw(view: View, run: Run, name: str) -> str:
    found = cells.of(run, view.cell_km)
    size = (found.bounds[:, 2:] - found.bounds[:, :2]) * np.abs(view.scale)
    corner = view.pixels((found.bounds[:, 2:] + found.bounds[:, :2]) / 2) - size / 2
    seen = np.all((corner > -size) & (corner < [_WIDTH, _HEIGHT]), axis=1)
    shade = np.searchsorted(CLASSES_KM, found.median_km)
    boxes = (
        f'<rect class="e{shade[i]}" x="{corner[i, 0]:.1f}" y="{corner[i, 1]:.1f}"'
        f' width="{size[i, 0]:.1f}" height="{size[i, 1]:.1f}">'
        f"<title>{amount(found.median_km[i], 'km')}, {found.photos[i]:,} tested</title></rect>"
        for i in np.flatnonzero(seen)
    )
    return (
        f'<svg class="map" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Error by cell">'
        f'<use href="#{name}"/>{"".join(boxes)}<use href="#{name}-labels"/></svg>'
    )


def legend() -> list[str]:
    """What each class of colour stands for."""
    return [*(f"≤ {distance(km)}" for km in CLASSES_KM), f"> {distance(CLASSES_KM[-1])}"]


def _around(title: str, lon: Array, lat: Array, strays: float) -> View:
    centre = float(sphere.to_degrees(sphere.to_vectors(lon, lat).mean(axis=0))[0])
    west, east = np.quantile((lon - centre + 180) % 360 - 180, [strays, 1 - strays])
    south, north = np.quantile(lat, [strays, 1 - strays])
    km, middle = sphere.METRES_PER_DEGREE / 1000, (south + north) / 2
    squeeze = np.cos(np.radians(min(abs(middle), 85)))
    across = 1.2 * max((east - west) * squeeze, (north - south) * _WIDTH / _HEIGHT)
    if across > 180 * squeeze:
        return View(title, 0, 0, 360 * km * _WORLD_SQUEEZE, _WORLD_SQUEEZE)
    return View(title, centre + (west + east) / 2, middle, max(across * km, 3), squeeze)


def _path(kind: str, polygons: Array, view: View) -> str:
    """Drawn a turn to either side too, for a view that crosses 180°."""
    half, pieces = np.array([_WIDTH + 4, _HEIGHT + 4]) / 2 / np.abs(view.scale), []
    for turn in (-360, 0, 360):
        centre = np.array([view.lon + turn, view.lat])
        clipped = shapely.clip_by_rect(polygons, *(centre - half), *(centre + half))
        parts = shapely.simplify(
            shapely.get_parts(clipped), 0.3 / view.scale[0], preserve_topology=False
        )
        for ring in shapely.get_rings(shapely.get_parts(parts)):
            pixels = view.pixels(shapely.get_coordinates(ring) - [turn, 0], wrap=False)
            pieces.append("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in pixels[:-1]) + "Z")
    return f'<path class="{kind}" d="{"".join(pieces)}"/>'


def _towns(view: View, context: Context) -> Iterator[str]:
    """The largest towns in view whose labels keep clear of one another."""
    rows, labels = context.names.rows, context.names.labels
    pixels = view.pixels(np.stack([rows["lon"], rows["lat"]], axis=1))
    inside = np.all((pixels > [50, 14]) & (pixels < [_WIDTH - 50, _HEIGHT - 8]), axis=1)
    towns = np.flatnonzero(inside & (rows["kind"] == TOWN))
    towns = towns[np.argsort(-rows["population"][towns])]
    for _ in range(_TOWNS):
        if not len(towns):
            return
        (x, y), (start, end) = pixels[towns[0]], labels.bounds[towns[0] : towns[0] + 2]
        name = escape(labels.letters[start:end].tobytes().decode())
        yield f'<text class="town" x="{x:.0f}" y="{y:.0f}">{name}</text>'
        towns = towns[np.any(np.abs(pixels[towns] - [x, y]) > [120, 45], axis=1)]
