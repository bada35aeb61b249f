"""Belief and probability of mass functions in memory, as `sql/40_measures.sql` defines them."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from geodb.arrays.kernels import Array, kernel
from geodb.belief import packing
from geodb.belief.masses import Masses, pack
from geodb.belief.packing import MEASURES, WHOLE_SHARE
from geodb.gazetteer import toponyms
from geodb.gazetteer.toponyms import DISC_SAMPLE, TOWN, Toponyms
from geodb.geometry import sphere
from geodb.hierarchy.areas import EARTH, SAMPLE_SIZE, Hierarchy

_BELIEF, _PROBABILITY = MEASURES.index("belief"), MEASURES.index("probability")


class Sampled(NamedTuple):
    """Mass functions with their areas' sample points: focal area i is `area[row[i]]`.

    A row of `points` holds longitudes and latitudes, and NaN where a disc has no point.
    """

    masses: Masses
    units: Array
    row: Array
    area: Array
    points: Array


def sampled(masses: Masses, hierarchy: Hierarchy, names: Toponyms) -> Sampled:
    area, row = np.unique(masses.area, return_inverse=True)
    points = np.empty((len(area), SAMPLE_SIZE, 2))
    points[area >= 0] = hierarchy.samples[area[area >= 0]]
    points[area < 0] = _toponym_points(names, area[area < 0])
    return Sampled(masses, pack(masses)["units"].astype(np.int64), row, area, points)


def in_circles(found: Sampled, centres: Array, radii_m: Array) -> tuple[Array, Array]:
    """Belief and probability, as `[photo, radius]`, of circles around each photo's own centre."""
    present = ~np.isnan(found.points[..., 0])
    # The Earth's own centre is a whole radius from the surface, so no circle under 60° holds it.
    vectors = np.nan_to_num(sphere.to_vectors(found.points[..., 0], found.points[..., 1]))
    chords = 2 * np.sin(radii_m / (2 * sphere.RADIUS_M))
    inside = _count_within(found.masses.starts, found.row, vectors, centres, chords**2)
    share = _share(inside, present.sum(axis=1)[found.row, None])
    coefficients = packing.coefficient(share, found.masses.spread[:, None]) * found.units[:, None]
    sums = np.add.reduceat(coefficients, found.masses.starts[:-1])
    return packing.value(sums, _BELIEF), packing.value(sums, _PROBABILITY)


def in_polygons(found: Sampled, polygons: Array) -> sparse.csr_array:
    """Belief as `[photo, polygon]`."""
    lon, lat = found.points[..., 0], found.points[..., 1]
    corners = (
        reduce(axis, axis=1) for reduce in (np.fmin.reduce, np.fmax.reduce) for axis in (lon, lat)
    )
    polygon, row = shapely.STRtree(shapely.box(*corners)).query(polygons)
    shapely.prepare(polygons)
    inside = shapely.intersects_xy(polygons[polygon, None], lon[row], lat[row]).sum(axis=1)
    share = _share(inside, np.sum(~np.isnan(lon), axis=1)[row])
    whole = shapely.covers(polygons, shapely.box(-180, -90, 180, 90))
    share[(found.area[row] == EARTH) & (share == WHOLE_SHARE) & ~whole[polygon]] -= 1
    # Each area has a row for its uncommitted mass, then one for its spread mass.
    codes = 2 * len(found.area)
    coefficients = sparse.coo_array(
        (
            np.concatenate([packing.coefficient(share, spread) for spread in (False, True)]),
            (np.concatenate([2 * row, 2 * row + 1]), np.tile(polygon, 2)),
        ),
        (codes, len(polygons)),
    )
    masses = found.masses
    focal = (found.units, 2 * found.row + masses.spread, masses.starts)
    sums = sparse.csr_array(focal, (masses.size, codes)) @ coefficients.tocsr()
    sums.data = packing.value(sums.data, _BELIEF)
    return sums


def _share(inside: Array, points: Array) -> Array:
    return WHOLE_SHARE * inside.astype(np.int64) // np.maximum(points, 1)


def _toponym_points(names: Toponyms, area: Array) -> Array:
    toponym, disc = toponyms.decode(area)
    rows, size = names.rows[toponym], len(DISC_SAMPLE)
    on_land = rows["land"][:, None] >> (size * disc[:, None] + np.arange(size)) & 1
    points = np.full((len(area), SAMPLE_SIZE, 2), np.nan)
    points[:, :size] = np.where(
        on_land[..., None], np.dstack(toponyms.disc_points(rows, disc)), np.nan
    )
    territory = rows["kind"] != TOWN
    points[territory] = names.samples[toponym[territory]]
    return points


@kernel
def _count_within(
    starts: Array, row: Array, vectors: Array, centres: Array, squares: Array
) -> Array:
    inside = np.zeros((len(row), len(squares)), np.int32)
    for photo in range(len(centres)):
        x, y, z = centres[photo, 0], centres[photo, 1], centres[photo, 2]
        for i in range(starts[photo], starts[photo + 1]):
            for point in vectors[row[i]]:
                square = (point[0] - x) ** 2 + (point[1] - y) ** 2 + (point[2] - z) ** 2
                for circle in range(len(squares)):
                    inside[i, circle] += square <= squares[circle]
    return inside
