"""Regions, points, keys and packing, on random mass functions anywhere on Earth."""

import numpy as np
import pytest
import shapely

from geodb.arrays.kernels import offsets, split_bytes
from geodb.belief import estimates, keys, masses, points, regions, rescaling
from geodb.belief.estimates import PROMISED, Scored
from geodb.belief.packing import MASS_UNITS
from geodb.geometry import encoding, sphere
from tests.helpers import random_shapes, rows, value

PHOTOS = 400


@pytest.fixture(scope="module")
def scored():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 30, PHOTOS)
    starts = offsets(sizes)
    mass = np.concatenate([random.dirichlet(np.full(size, 0.4)) for size in sizes])
    count = len(mass)
    found = masses.of(starts, 1 + np.arange(count), mass, random.random(count) < 0.5)
    shapes = random_shapes(random, count)[0]
    return Scored(found, shapes, points.best(found, shapes))


def outlines(db, found):
    sql = "SELECT ST_AsBinary(geodb._outline(twkb)) FROM unnest(%s::bytea[]) twkb"
    decoded = rows(db, sql, split_bytes(found.twkb, found.bounds))
    return shapely.from_wkb([wkb for (wkb,) in decoded]).reshape(-1, 4)


def test_regions_are_valid_and_nested_and_hold_enough_mass(reading, scored):
    nested = outlines(reading, estimates.summarise(scored, PROMISED))
    assert shapely.is_valid(nested).all()
    assert shapely.covers(nested[:, 1:], nested[:, :-1]).all()
    assert shapely.get_num_geometries(nested).max() == regions.MOST_PARTS
    footprints = shapely.from_wkb(encoding.footprints(scored.shapes))
    photo = scored.masses.photo
    for k, confidence in enumerate(regions.CONFIDENCES):
        held = scored.masses.mass * shapely.covers(nested[photo, k], footprints)
        assert np.bincount(photo, held).min() > confidence


def test_calibration_sees_the_regions_and_radius_that_are_stored(reading, scored):
    random = np.random.default_rng(1)
    drawn = scored.masses.starts[:-1] + random.integers(np.diff(scored.masses.starts))
    lon, lat = sphere.to_degrees(scored.shapes["centre"][drawn])
    lon, lat = sphere.displace(lon, lat, *random.normal(0, 300, (2, PHOTOS)))
    shortfall = estimates.shortfalls(scored, lon, lat)
    found = estimates.summarise(scored, PROMISED)
    covered = shapely.intersects_xy(outlines(reading, found), lon[:, None], lat[:, None])
    assert (covered == (shortfall[:, :1] <= PROMISED[:4])).all()
    reached = sphere.distance_m(scored.points, sphere.to_vectors(lon, lat)) <= found.radius_m
    assert (reached == (shortfall[:, 1] <= PROMISED[4])).all()


def test_calibration_keeps_each_promise_on_fresh_photos():
    random = np.random.default_rng(2)
    enough = estimates.calibrate(random.beta(2, 5, (5000, 2)))
    covered = (random.beta(2, 5, (100_000, 1)) <= enough).mean(axis=0)
    assert (covered >= PROMISED).all()
    assert (covered <= PROMISED + 0.05).all()


def test_a_few_photos_do_not_shrink_the_widest_regions():
    assert (estimates.calibrate(np.zeros((5, 2)))[2:] >= PROMISED[2:]).all()


def test_the_point_is_as_good_as_the_best_area_centre(scored):
    def loss(photo, point):
        own = slice(*scored.masses.starts[photo : photo + 2])
        shapes = scored.shapes[own]
        square = np.sum((shapes["centre"] - point) ** 2, axis=1) + shapes["scatter"]
        return scored.masses.mass[own] @ np.log(square + (300 / sphere.RADIUS_M) ** 2)

    regret = [
        loss(photo, scored.points[photo])
        - min(loss(photo, c) for c in scored.shapes["centre"][scored.masses.photo == photo])
        for photo in range(PHOTOS)
    ]
    assert np.quantile(regret, 0.95) < 0.01


def test_packing_keeps_each_total_exact(scored):
    packed = masses.pack(scored.masses)
    assert (np.bincount(scored.masses.photo, packed["units"]) == MASS_UNITS).all()
    assert np.abs(packed["units"] / MASS_UNITS - scored.masses.mass).max() < 1.01 / MASS_UNITS
    assert (packed["code"] == 2 * scored.masses.area + scored.masses.spread).all()


def test_keys_find_every_photo_with_enough_mass_at_a_region(reading, scored):
    random, packed = np.random.default_rng(3), masses.pack(scored.masses)
    found = keys.of(scored.masses.starts, packed, scored.shapes)
    footprints = shapely.from_wkb(encoding.footprints(scored.shapes))
    boxes = shapely.envelope(footprints[random.choice(len(footprints), 60)])
    needed = 0
    for number, box in enumerate(boxes):
        sql = "SELECT array_agg(low), array_agg(high) FROM geodb._key_ranges(%s::geometry, %s)"
        low, high = map(np.array, value(reading, sql, box.wkt, number % 3 > 0))
        units = np.bincount(
            scored.masses.photo, packed["units"] * shapely.intersects(footprints, box)
        )
        for key, share in zip(found.T, (1 / 2, 1 / 2, 3 / 32), strict=True):
            wanted = key[units >= share * MASS_UNITS, None]
            west, column, east = (part & 16383 for part in (low, wanted, high))
            within = (low <= wanted) & (wanted <= high) & (west <= column) & (column <= east)
            assert within.any(axis=1).all()
            needed += len(wanted)
    assert needed > 1000


def test_a_tilt_moves_mass_only_among_nearby_areas(scored):
    tilted = rescaling.apply(scored, np.array([np.linspace(2, -2, 8), np.linspace(1, 0, 8)]))
    photo = scored.masses.photo
    assert np.bincount(photo, tilted.masses.mass) == pytest.approx(1, abs=1e-5)
    far = sphere.distance_m(scored.shapes["centre"], scored.points[photo]) > rescaling.KNOTS_M[-1]
    assert (tilted.masses.mass[far] == scored.masses.mass[far]).all()
    assert (tilted.masses.mass != scored.masses.mass).any()


def test_fitting_finds_the_tilt_that_made_the_data():
    random, true = np.random.default_rng(4), np.linspace(1, -1, 8)
    mass = random.dirichlet(np.ones(8), 20_000)
    ring = np.argmax(np.log(mass) + true + random.gumbel(size=mass.shape), axis=1)
    observed = rescaling.Observed(mass, mass * np.eye(8)[ring], np.zeros(len(mass)))
    assert rescaling.fit([observed])[0] == pytest.approx(true, abs=0.1)
