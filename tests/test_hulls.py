import numpy as np
import pytest
import shapely

from geodb.arrays.kernels import quick_exp, quick_log
from geodb.geometry import encoding, hulls, sphere
from tests.helpers import random_shapes

EARTH_KM2 = 4 * np.pi * (sphere.RADIUS_M / 1000) ** 2


def test_footprints_are_valid_and_hold_their_margins_anywhere_on_earth():
    random = np.random.default_rng(0)
    shapes, lon, lat, margin_m = random_shapes(random, 2000)
    outlines = shapely.from_wkb(encoding.footprints(shapes))
    assert shapely.is_valid(outlines).all()
    assert shapely.covers(shapely.box(-180, -90, 180, 90), outlines).all()
    assert (shapely.get_num_geometries(outlines) == 2).sum() > 50
    centre = sphere.to_vectors(lon, lat)
    for _ in range(20):
        across = np.cross(centre, random.normal(size=centre.shape))
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        angle = 0.98 * margin_m[:, None] / sphere.RADIUS_M
        rim = sphere.to_degrees(centre * np.cos(angle) + across * np.sin(angle))
        assert shapely.intersects_xy(outlines, *rim).all()
        assert hulls.covering(shapes, np.arange(len(shapes)), *rim).all()


def test_covering_agrees_with_geos():
    random = np.random.default_rng(1)
    shapes, lon, lat, margin_m = random_shapes(random, 3000)
    x, y = sphere.displace(lon, lat, *random.normal(size=(2, 3000)) * margin_m)
    expected = shapely.intersects_xy(shapely.from_wkb(encoding.footprints(shapes)), x, y)
    assert 0.2 < expected.mean() < 0.8
    assert (hulls.covering(shapes, np.arange(3000), x, y) == expected).all()


def test_surfaces():
    one = np.array([0]), np.array([1])
    assert hulls.around([5], [60], *one, [3e7])["km2"] == pytest.approx(EARTH_KM2)
    octagon = 8 * np.tan(np.pi / 8) * 10**2
    assert hulls.around([180], [0], *one, [1e4])["km2"] == pytest.approx(octagon, rel=0.01)


def test_points_on_both_sides_of_180_make_a_small_footprint():
    shape = hulls.around([179, -179], [-17, -16], np.array([0]), np.array([2]), [1e3])
    assert shape["km2"] < 30_000


def test_the_quick_functions_keep_their_stated_accuracy():
    for x in np.linspace(-30, 30, 601):
        assert quick_exp(x) == pytest.approx(np.exp(x), rel=2e-4)
        assert quick_log(np.exp(x)) == pytest.approx(x, abs=2e-4)
