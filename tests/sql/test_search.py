"""Belief queries: the index changes no answer, and SQL agrees with NumPy."""

import numpy as np
import pytest

import geodb
from tests.helpers import add, connect, refused, rows, value

MEASURES = ("belief", "plausibility", "probability")
MANHATTAN = "geodb.place('Manhattan')"
WORLD = "ST_MakeEnvelope(-180, -90, 180, 90, 4326)"


def regions(db):
    random = np.random.default_rng(3)
    points = rows(db, "SELECT ST_X(geom), ST_Y(geom) FROM geodb.estimate WHERE geom IS NOT NULL")
    for index in random.choice(len(points), 8):
        lon, lat = sorted(points)[index]
        yield f"geodb.circle(ST_Point({lon}, {lat}), {10 ** random.uniform(2, 6.7)})"
    yield from [MANHATTAN, "geodb.place('Italy')", "geodb.place('Fiji')", WORLD]
    yield "ST_MakeEnvelope(-100, -90, 179, 80, 4326)"
    yield "geodb.circle(ST_Point(179.9, 60), 5e6)"


def brute_force(db, region, among=None):
    measures = ", ".join(f"geodb.{measure}(id, r)" for measure in MEASURES)
    sql = f"""SELECT id, {measures} FROM (SELECT {region} AS r OFFSET 0) given, geodb.photo
              WHERE id IN (SELECT photo_id FROM geodb.estimate WHERE geom IS NOT NULL)
                AND coalesce(id = ANY (%s::bigint[]), true)"""
    return rows(db, sql, among)


def search(db, region, threshold, measure):
    sql = f"""SELECT photo_id, belief, plausibility, probability
              FROM geodb.photos_in({region}, %s, %s) JOIN geodb.photo ON id = photo_id
              WHERE geom IS NULL"""
    return set(rows(db, sql, threshold, measure))


def test_the_index_never_changes_an_answer(reading):
    matched = 0
    for region in regions(reading):
        everything = brute_force(reading, region)
        assert all(b <= p <= pl <= 1 for _, b, pl, p in everything)
        for lane, measure in enumerate(MEASURES, 1):
            exact = sorted(row[lane] for row in everything)[-5]
            for threshold in (0, 0.01, 0.09375, 0.1, 0.3, 0.5, 0.9, 1, exact):
                expected = {row for row in everything if row[lane] >= threshold}
                assert search(reading, region, threshold, measure) == expected
                matched += len(expected) * (threshold >= 0.5)
    assert matched > 5000


def test_nor_does_it_in_plain_sql(clone, plain_url):
    """There a row takes milliseconds, so few are asked about. Some have an area's mass twice."""
    some = """SELECT photo_id FROM geodb.photo_mass WHERE radius_m > 0 AND %s = (
                  SELECT count(*) > count(DISTINCT area_id) FROM geodb._focal(mass)
                  WHERE area_id < 0) ORDER BY md5(photo_id::text) LIMIT 12"""
    with clone(plain_url) as url, connect(url) as plain:
        for tags in (["Balazuc", "Ardèche"], ["Italy", "Tuscany"], ["Fiji"], ["Japan", "Kyoto"]):
            add(plain, tags)
        geodb.score(db=url)
        twice, once = ([row[0] for row in rows(plain, some, so)] for so in (True, False))
        assert twice and once
        for number, region in enumerate([*regions(plain), "geodb.place('France')"]):
            everything = brute_force(plain, region, twice + once)
            assert all(b <= p <= pl <= 1 for _, b, pl, p in everything)
            lane, threshold = 1 + number % 3, (0.01, 0.09375, 0.5, 0.9)[number % 4]
            found = search(plain, region, threshold, MEASURES[lane - 1])
            expected = {row for row in everything if row[lane] >= threshold}
            assert {row for row in found if row[0] in twice + once} == expected


def test_plain_sql_gives_the_same_answers(reading, plain_url):
    with connect(plain_url) as plain:
        for region in [MANHATTAN, "geodb.place('United States')", WORLD]:
            for measure, threshold in zip(MEASURES, (0.9, 0.5, 0.1), strict=True):
                expected = search(reading, region, threshold, measure)
                assert expected
                assert search(plain, region, threshold, measure) == expected
        for number, region in enumerate(regions(reading)):
            measure, threshold = MEASURES[number % 3], (0, 0.05, 0.3, 0.6, 1)[number % 5]
            expected = search(reading, region, threshold, measure)
            assert search(plain, region, threshold, measure) == expected
        some = f"SELECT geodb.probability(id, {MANHATTAN}) FROM geodb.photo WHERE id % 150 = 0"
        assert rows(plain, some + " ORDER BY id") == rows(reading, some + " ORDER BY id")


def test_shares_are_those_of_testing_every_point(reading):
    used = """ARRAY(SELECT DISTINCT area_id FROM geodb.photo_mass, geodb._focal(mass)
                    WHERE area_id <> 0)"""
    obvious = f"""
        SELECT id, 32 * count(*) FILTER (WHERE ST_Intersects(r, point.geom)) / count(*)
        FROM geodb._areas(1, {used}) a, ST_DumpPoints(points) point, given
        WHERE ST_Intersects(r, a.geom) GROUP BY id"""
    quick = f"SELECT area_id, share FROM given, geodb._shares(1, r, {used})"
    assert value(reading, f"SELECT cardinality({used})") > 1000
    for region in list(regions(reading))[5:11]:
        given = f"WITH given AS MATERIALIZED (SELECT geodb._region({region}) AS r) "
        assert dict(rows(reading, given + quick)) == dict(rows(reading, given + obvious))


def test_no_town_whose_disc_meets_a_region_is_set_aside(reading):
    missed = """
        SELECT count(*), count(*) FILTER (WHERE toponym_id <> ALL (near))
        FROM (SELECT r, ARRAY(SELECT geodb._toponyms_near(r)) AS near
              FROM geodb._region({}) r OFFSET 0) given, geodb.toponym_area
        WHERE disc = 3 AND toponym_id IN (SELECT id FROM geodb.toponym WHERE geom && {})
          AND ST_Intersects(r, geom)"""
    for region, around in [
        ("ST_MakeEnvelope(-180, -19, -179.9, -16)", "ST_MakeEnvelope(170, -25, 180, -10, 4326)"),
        ("ST_MakeEnvelope(28, 60, 28.1, 60.1)", "ST_MakeEnvelope(20, 56, 36, 64, 4326)"),
    ]:
        met, aside = value(reading, missed.format(region, around))
        assert met > 0 == aside


def test_the_order_of_asking_changes_no_belief(reading):
    def asked(order, radius):
        circle = f"(SELECT geodb.circle(ST_Point(-73.98, 40.75), {radius}))"
        photos = (
            f"(SELECT photo_id AS id FROM geodb.estimate WHERE geom IS NOT NULL ORDER BY {order}) p"
        )
        found = rows(reading, f"SELECT id, geodb.probability(id, {circle}) FROM {photos}")
        searched = search(reading, circle, 1e-9, "probability")
        return {row for row in found if row[1]}, {(row[0], row[3]) for row in searched}

    for radius, order in enumerate(("id", "id DESC", "md5(ref)", "mod(photo_id, 7), id"), 4000):
        found, expected = asked(order, radius)
        assert found == expected != set()


def test_no_measure_falls_when_the_region_grows(reading):
    circles = [f"geodb.circle(ST_Point(-73.98, 40.75), {10**power})" for power in range(2, 9)]
    values = np.array([sorted(brute_force(reading, circle)) for circle in circles])[:, :, 1:]
    assert (np.diff(values, axis=0) >= 0).all()
    assert (values[-1] == 1).all()


def test_belief_in_manhattan_is_honest(reading, truth):
    found = dict(rows(reading, f"SELECT ref, belief FROM geodb.photos_in({MANHATTAN}, 0.9)"))
    inside = f"SELECT ST_Intersects({MANHATTAN}, ST_Point(%s, %s, 4326))"
    hits = [
        value(reading, inside, lon, lat)
        for ref, lon, lat in truth.select("ref", "lon", "lat").iter_rows()
        if ref in found
    ]
    assert len(hits) > 100
    assert np.mean(hits) >= 0.9


def test_a_known_location_wins(trained):
    tags = ["manhattan", "central park", "nyc"]
    in_paris = add(trained, tags, geom="SRID=4326;POINT(2.35 48.85)")
    for measure in MEASURES:
        assert value(trained, f"SELECT geodb.{measure}(%s, {MANHATTAN})", in_paris) == 0
        assert value(trained, f"SELECT geodb.{measure}(%s, geodb.place('France'))", in_paris) == 1
    near = "SELECT belief FROM geodb.photos_near(ST_Point(2.35, 48.85), 10, 1) WHERE photo_id = %s"
    assert value(trained, near, in_paris) == 1
    assert rows(trained, "SELECT FROM geodb.estimate WHERE photo_id = %s", in_paris) == []


@pytest.mark.parametrize("tags", [["qwxzzk", "zzkqpl"], [], None, ["geo:lat=40.78"]])
def test_no_evidence_no_guess(trained, tags):
    photo = add(trained, tags)
    estimate = "SELECT geom, radius_m FROM geodb.estimate WHERE photo_id = %s"
    assert value(trained, estimate, photo) == (None, None)
    assert value(trained, f"SELECT geodb.belief(%s, {MANHATTAN})", photo) == 0
    assert value(trained, f"SELECT geodb.plausibility(%s, {MANHATTAN})", photo) == 1
    plausible = f"SELECT photo_id FROM geodb.photos_in({MANHATTAN}, 0.99, 'plausibility', %s)"
    assert (photo,) not in rows(trained, plausible, False)
    assert (photo,) in rows(trained, plausible, True)
    assert rows(trained, "SELECT FROM geodb.photo_region WHERE photo_id = %s", photo) == []


def test_other_ways_to_give_a_region(reading):
    def found(region):
        return search(reading, region, 0.7, "belief")

    box = "ST_MakeEnvelope(-74.02, 40.7, -73.93, 40.8, 4326)"
    assert found(box)
    assert found(f"ST_SetSRID({box}, 0)") == found(box)
    assert found(f"ST_Transform({box}, 3857)") == found(box)
    assert found(f"ST_Force3D({box})") == found(box)
    assert found(f"ST_Translate({box}, 360, 0)") == found(box)
    assert found(f"ST_Collect({box}, {box})") == found(box)
    bow_tie = "'POLYGON((-74.1 40.6, -73.8 40.9, -73.8 40.6, -74.1 40.9, -74.1 40.6))'::geometry"
    assert found(bow_tie) == found(f"ST_MakeValid({bow_tie})") != set()
    assert search(reading, "'POLYGON EMPTY'", 0.01, "plausibility") == set()


@pytest.mark.parametrize(
    ("call", "message", "sqlstate"),
    [
        (f"photos_in({MANHATTAN}, 90)", "threshold cannot be 90", "22023"),
        (f"photos_in({MANHATTAN}, NULL)", "threshold cannot be NULL", "22023"),
        (f"photos_in({MANHATTAN}, 'NaN')", "threshold cannot be NaN", "22023"),
        (f"photos_in({MANHATTAN}, 0.5, 'faith')", "'faith'", "22023"),
        ("photos_in(NULL)", "NULL", "22004"),
        ("photos_in(ST_Point(1, 2))", "not a POINT", "22023"),
        ("photos_in(ST_MakeEnvelope(0, 0, 500000, 4000000))", "not in degrees", "22023"),
        ("photos_in(ST_MakeEnvelope(0, 0, 1, 1, 998877))", "SRID 998877", "22023"),
        ("photos_near(ST_Point(0, 0), -5)", "radius cannot be -5", "22023"),
        ("photos_near(ST_Point(40, 120), 5)", "not in degrees", "22023"),
        (f"belief(-1, {MANHATTAN})", "no photo with id -1", "22023"),
        ("belief(7000, ST_Point(1, 2))", "not a POINT", "22023"),
        ("place('Atlantis')", "'Atlantis'", "22023"),
    ],
)
def test_bad_input_gets_a_clear_error(reading, call, message, sqlstate):
    with refused(message, sqlstate):
        reading.execute(f"SELECT * FROM geodb.{call}")


@pytest.mark.parametrize(
    ("lon", "lat", "metres"),
    [(0, 0, 1), (2, 48, 5e3), (179.9, -17, 3e5), (-180, 0, 1e6), (10, 89, 5e5), (0, -90, 1e3),
     (30, 10, 1.5e7)],
)  # fmt: skip
def test_a_circle_holds_the_points_within_its_radius(reading, lon, lat, metres):
    sql = """SELECT ST_IsValid(circle), bool_and(ST_Intersects(circle, point) = (share < 1))
             FROM geodb.circle(ST_Point(%(lon)s, %(lat)s), %(metres)s) circle,
                  unnest('{0.1,0.6,0.98,1.02,1.2}'::float8[]) share,
                  generate_series(0, 350, 10) way,
                  geometry(ST_Project(ST_Point(%(lon)s, %(lat)s)::geography, share * %(metres)s,
                                      radians(way))) point
             GROUP BY circle"""
    given = {"lon": lon, "lat": lat, "metres": metres}
    assert reading.execute(sql, given).fetchone() == (True, True)
