import json
import math

import mapbox_vector_tile
import pytest
import shapely
from shapely.geometry import shape

from geodb.api import layers
from tests.helpers import add, connect, refused, rows, value


def features(db, call, *values):
    tile = value(db, f"SELECT geodb.{call}", *values)
    decoded = mapbox_vector_tile.decode(tile, default_options={"y_coord_down": True})
    return [feature for layer in decoded.values() for feature in layer["features"]]


def pixel(lon, lat):
    return (lon + 180) / 360 * 4096, (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) * 2048


@pytest.fixture(scope="module")
def reader(plain_url):
    with connect(f"{plain_url}&user={layers.desktop_address()['user']}") as db:
        yield db


def test_a_sparse_tile_has_every_photo_in_its_place(reader):
    sql = "SELECT photo_id, ST_X(geom), ST_Y(geom) FROM geodb.estimate WHERE geom IS NOT NULL"
    wanted = {photo: pixel(lon, lat) for photo, lon, lat in rows(reader, sql)}
    found = features(reader, "photo_tile(0, 0, 0, 'estimated')")
    assert {feature["id"] for feature in found} == set(wanted)
    for feature in found:
        assert feature["geometry"]["coordinates"] == pytest.approx(wanted[feature["id"]], abs=1)


def test_a_crowded_tile_is_thinned_but_keeps_a_lone_photo(trained):
    lone = add(trained, [], geom="SRID=4326;POINT(-140 -50)")
    found = [feature["id"] for feature in features(trained, "photo_tile(0, 0, 0, 'known')")]
    assert lone in found
    assert len(set(found)) == len(found) <= 2048


@pytest.mark.parametrize("layer", ["photos", "regions", "areas", "density"])
@pytest.mark.parametrize("tile", ["0, 0, 0", "12, 1206, 1539"])
def test_martin_gets_what_pg_tileserv_does(reader, layer, tile):
    named = features(reader, f"{layer.removesuffix('s')}_tile({tile})")
    assert named == features(reader, f"tile({tile}, %s)", json.dumps({"layer": layer})) != []


def test_density_tiles_share_out_the_photos(reader):
    tiles = [features(reader, f"density_tile(1, {x}, {y})") for x in (0, 1) for y in (0, 1)]
    assert sum(cell["properties"]["known"] for tile in tiles for cell in tile) == 6000


def test_regions_at_the_antimeridian_and_the_poles_draw_in_their_place(empty):
    empty.execute("""
        SELECT setseed(0);
        INSERT INTO geodb.photo (owner, tags, geom)
        SELECT tag || i, ARRAY[tag],
               ST_Point((-1) ^ i * (180 - random() * wide), lat + random() * high, 4326)
        FROM generate_series(1, 200) i,
             (VALUES ('qfiji', 2, -18, 2), ('qsouth', 180, -90, 10), ('qnorth', 180, 80, 10))
             site (tag, wide, lat, high);
        CALL geodb.train()""")
    for tag, lat in {"qfiji": -17, "qsouth": -84.5, "qnorth": 84.5}.items():
        found = features(empty, "region_tile(0, 0, 0, photo_id => %s)", add(empty, [tag]))
        assert [feature["properties"]["confidence"] for feature in found] == [0.95, 0.9, 0.75, 0.5]
        widest = shape(found[0]["geometry"])
        assert widest.is_valid
        for side in (shapely.box(0, 0, 2000, 4096), shapely.box(2096, 0, 4096, 4096)):
            assert widest.intersects(side)
        assert widest.intersects(shapely.LineString([pixel(-180, lat), pixel(180, lat)]))
        assert not widest.intersects(shapely.Point(pixel(0, -17)))
    assert value(empty, "SELECT bool_and(ST_IsValid(geom)) FROM geodb.photo_region")
    assert abs(value(empty, "SELECT lon FROM geodb.viewport('{qfiji}')")) > 179


def test_bad_tiles_are_refused(reader):
    for call, message in {
        "photo_tile(1, 2, 0)": "no tile 1/2/0",
        "density_tile(-1, 0, 0)": "no tile",
        "photo_tile(0, 0, 0, 'guessed')": "guessed",
        "region_tile(0, 0, 0, 0.99)": "0.99",
        """tile(0, 0, 0, '{"layer": "cats"}')""": "cats",
    }.items():
        with refused(message):
            features(reader, call)
