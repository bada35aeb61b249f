"""Where toponyms lie: territories' footprints and samples, and the land around towns."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from geodb.arrays.kernels import Array, offsets
from geodb.gazetteer.toponyms import COUNTRY, DISC_SAMPLE, DISCS, TOPONYM, disc_points
from geodb.geometry import hulls
from geodb.geometry.sphere import METRES_PER_DEGREE, distance_m, to_degrees, to_vectors
from geodb.hierarchy.areas import SAMPLE_SIZE, set_centres

# Samples keep this far from borders, so that any good outline of a territory holds them all.
_INLAND_DEGREES = 0.04
_SHORE_DEGREES = 0.04


@dataclass
class Territory:
    kind: int
    label: str
    outline: shapely.Geometry
    names: list[str]
    within: list[int] = field(default_factory=lambda: [-1, -1, -1])


def mark_land(rows: Array, countries: list[Territory]) -> None:
    rows["land"] = -1
    _add_coastal_towns(rows, countries)
    for number, country in enumerate(countries):
        members = np.flatnonzero(rows["within"][:, COUNTRY] == number)
        rows["land"][members] = _land_bits(rows[members], country.outline)


def _add_coastal_towns(rows: Array, countries: list[Territory]) -> None:
    """Coarse outlines leave out much of Manhattan, Venice and the like. Put such towns on land."""
    points = shapely.points(rows["lon"], rows["lat"])
    land = np.array([country.outline for country in countries])
    adrift = np.ones(len(rows), bool)
    adrift[shapely.STRtree(points).query(land, predicate="intersects")[1]] = False
    holder = rows["within"][:, COUNTRY]
    for number in np.unique(holder[adrift & (holder >= 0)]):
        towns = shapely.buffer(points[adrift & (holder == number)], _SHORE_DEGREES, quad_segs=1)
        countries[number].outline = _claim(shapely.union_all(towns), land, number)


def _claim(extra: shapely.Geometry, land: Array, number: int) -> shapely.Geometry:
    """One country's outline with the part of `extra` that is no other's, and is on the map."""
    for other in np.flatnonzero(shapely.intersects(shapely.envelope(land), extra.envelope)):
        extra = extra if other == number else extra.difference(land[other])
    return land[number].union(extra).intersection(shapely.box(-180, -90, 180, 90))


def with_shores(territories: list[Territory]) -> list[shapely.Geometry]:
    """Outlines for queries. A country's reaches a little out to sea, to hold beaches and piers."""
    borders = [territory.outline for territory in territories]
    land = np.array([t.outline for t in territories if t.kind == COUNTRY])
    for number, outline in enumerate(land):
        shore = outline.buffer(_SHORE_DEGREES, quad_segs=1).simplify(_SHORE_DEGREES / 4)
        borders[number] = _claim(shore, land, number)
    parts = (shapely.get_parts(border) for border in borders)
    return [shapely.multipolygons(some[shapely.area(some) > 0]) for some in parts]


def _land_bits(rows: Array, outline: shapely.Geometry) -> Array:
    border, points = outline.boundary, shapely.points(rows["lon"], rows["lat"])
    shapely.prepare([outline, border])
    on_land = np.ones((len(rows), len(DISCS), len(DISC_SAMPLE)), bool)
    near = np.arange(len(rows))
    degrees = rows["radius_m"] / (METRES_PER_DEGREE * np.cos(np.radians(rows["lat"])))
    for disc in reversed(range(len(DISCS))):
        near = near[shapely.dwithin(border, points[near], degrees[near] * DISCS[disc])]
        found = shapely.intersects_xy(outline, *disc_points(rows[near], disc))
        # Where the outline leaves a disc almost nothing, the outline is wrong, not the town tiny.
        found[found.sum(axis=1) < 4] = True
        on_land[near, disc] = found
    bits = np.packbits(on_land.reshape(len(rows), 64), axis=1, bitorder="little")
    return bits.view("<i8")[:, 0]


def territory_rows(territories: list[Territory], towns: Array) -> tuple[Array, Array, Array]:
    rows = np.zeros(len(territories), TOPONYM)
    rows["kind"] = [territory.kind for territory in territories]
    rows["within"] = [territory.within for territory in territories]
    holders = towns["within"].ravel()
    order = np.argsort(holders, kind="stable")
    bounds = np.searchsorted(holders[order], np.arange(len(territories) + 1))
    samples, corners, hubs = [], [], {}
    for i, territory in enumerate(territories):
        members = towns[order[bounds[i] : bounds[i + 1]] // 3]
        rows["population"][i] = max(members["population"].sum(), 1000)
        mainland = _mainland(territory.outline, members)
        samples.append(_sample(mainland, members))
        if len(members):
            hubs[i] = _hub(members)
        corners.append(shapely.get_coordinates(mainland))
    starts = offsets(list(map(len, corners)))
    lon, lat = np.concatenate(corners).T
    shapes = hulls.around(lon, lat, starts[:-1], starts[1:], np.full(len(rows), 2000))
    points = np.array(samples, np.float32)
    set_centres(shapes, points)
    shapes["centre"][list(hubs)] = list(hubs.values())
    gaps = to_vectors(points[..., 0], points[..., 1]) - shapes["centre"][:, None]
    shapes["scatter"] = np.mean(np.sum(gaps**2, axis=2), axis=1)
    rows["lon"], rows["lat"] = to_degrees(shapes["centre"])
    rows["radius_m"] = np.sqrt(shapes["km2"] / np.pi) * 1000
    return rows, shapes, points


def _hub(towns: Array) -> Array:
    """The best single guess: of the largest towns, the one that most people are nearest to."""
    vectors = to_vectors(towns["lon"], towns["lat"])
    largest = vectors[np.argsort(-towns["population"])[:8]]
    loss = np.log(distance_m(largest[:, None], vectors) + 1000) @ (towns["population"] + 1)
    return largest[loss.argmin()]


def _mainland(outline: shapely.Geometry, towns: Array) -> shapely.Geometry:
    """Without far-flung parts where few live, which would stretch the footprint over oceans."""
    parts = shapely.get_parts(outline)
    if len(parts) == 1:
        return outline
    shapely.prepare(parts)
    inside = shapely.intersects_xy(parts[:, None], towns["lon"], towns["lat"])
    weight = inside @ towns["population"] + shapely.area(parts)
    return shapely.multipolygons(parts[weight >= 0.02 * weight.max()])


def _sample(outline: shapely.Geometry, towns: Array) -> Array:
    """Inland towns drawn by size, or a lattice where there are too few."""
    inland = outline.buffer(-min(_INLAND_DEGREES, outline.area / outline.length / 2), quad_segs=1)
    inland = outline if inland.is_empty else inland
    shapely.prepare(inland)
    towns = towns[shapely.intersects_xy(inland, towns["lon"], towns["lat"])]
    lon, lat, weight = towns["lon"], towns["lat"], (towns["population"] + 500.0) ** 0.8
    if len(towns) < 8:
        west, south, east, north = inland.bounds
        grid = np.mgrid[west:east:20j, south:north:20j].reshape(2, -1)
        grid = grid[:, shapely.intersects_xy(inland, *grid)]
        lon, lat = np.hstack([grid, shapely.get_coordinates(inland.point_on_surface()).T])
        weight = np.ones(len(lon))
    order = np.lexsort((lon, lat.round()))
    steps = (np.arange(SAMPLE_SIZE) + 0.5) / SAMPLE_SIZE * weight.sum()
    drawn = order[np.searchsorted(np.cumsum(weight[order]), steps)]
    return np.stack([lon[drawn], lat[drawn]], axis=1)
