import numpy as np
import pytest

from geodb.geometry import hulls, sphere
from geodb.hierarchy import grid, strata
from geodb.hierarchy.grid import Grid


def anywhere(count=20_000):
    """Crowded at the poles and at 180°."""
    random = np.random.default_rng(0)
    lon = np.append(random.uniform(-180, 180, count), [180, -180, 0, 0])
    lat = np.append(90 * np.sin(random.uniform(-np.pi, np.pi, count)), [0, 0, 90, -90])
    lon[: count // 4] = (random.normal(0, 0.02, count // 4)) % 360 - 180
    return lon, lat


@pytest.mark.parametrize("size_m", [100, 1000, 10_000, 500_000])
def test_cells_hold_their_points_and_have_equal_areas(size_m):
    lon, lat = anywhere()
    cells = Grid(size_m).cell(lon, lat)
    west, south, east, north = Grid(size_m).bounds(cells)
    lon = np.where(lon == 180, -180, lon)
    assert np.all((west <= lon + 1e-9) & (lon <= east) & (south <= lat + 1e-9) & (lat <= north))
    height = np.sin(np.radians(north)) - np.sin(np.radians(south))
    area = np.radians(east - west) * height * sphere.RADIUS_M**2
    assert np.abs(area / size_m**2 - 1).max() < 0.06
    assert np.array_equal(
        Grid(size_m).cell(*sphere.to_degrees(Grid(size_m).centroid(cells))), cells
    )


@pytest.mark.parametrize("size_m", [1000, 10_000, 500_000])
def test_cells_that_touch_are_neighbours(size_m):
    lon, lat = anywhere()
    points, cut = sphere.to_vectors(lon, lat), Grid(size_m)
    step = np.random.default_rng(1).normal(size=points.shape)
    step *= 0.2 * size_m / sphere.RADIUS_M / np.linalg.norm(step, axis=1, keepdims=True)
    here, there = cut.cell(lon, lat), cut.cell(*sphere.to_degrees(points + step))
    assert np.array_equal(cut.ring(here, there), here != there)


@pytest.mark.parametrize(("lon", "lat"), [(8.5, 47.4), (180, -17), (-74, 40.7)])
def test_rings_have_the_sizes_of_figure_3(lon, lat):
    cut = Grid(1000)
    east, north = np.random.default_rng(0).uniform(-6000, 6000, (2, 20_000))
    cells = np.unique(cut.cell(*sphere.displace(lon, lat, east, north)))
    centre = cut.cell(np.array([lon]), np.array([lat]))
    rings = cut.ring(cells, centre)
    assert np.bincount(rings)[:4].tolist() == [1, 8, 16, 24]
    a, b = cut.neighbours(cells)
    assert sorted(b[cells[a] == centre]) == np.flatnonzero(rings == 1).tolist()


def test_nested_grids_cover_their_photos_at_every_level():
    lon, lat = anywhere(600)
    cut, each = Grid(5000), np.arange(len(lon))
    cells, cell = np.unique(cut.cell(lon, lat), return_inverse=True)
    nested = grid.nest(cut, cells, grid.depth(cut, lon, lat))
    hierarchy, anchors, leaf = strata.stack(nested, cell, lon, lat, each, np.ones(len(lon)))
    assert np.array_equal(anchors[leaf], cut.centroid(cells[cell]))
    for areas in strata.lineage(hierarchy, leaf):
        assert np.all((areas <= leaf) & (leaf <= hierarchy.last[areas]))
        assert all(map(hulls.covers, hierarchy.shapes["hulls"][areas], lon, lat))
