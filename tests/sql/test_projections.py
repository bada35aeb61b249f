"""A region means what it covers on its own map, whether it is given in SQL or in a file."""

import numpy as np
import polars as pl
import pyogrio
import pyproj
import pytest
import shapely
from shapely import box

from geodb.errors import InputError
from geodb.formats import read_region
from tests.helpers import add, refused, rows, value

GLOBE = pyproj.Geod(ellps="WGS84")
REGIONS = {
    "over 180": (3460, box(1.8e6, 3.7e6, 2.3e6, 4.1e6)),
    "long edges": (3035, box(2.5e6, 1.4e6, 6e6, 3.2e6)),
    "south pole": (3031, box(-1e6, -2e6, 3e6, 1e6)),
    "north pole": (3413, box(-2e6, -2e6, 2e6, 2e6)),
    "a corner at the pole": (3031, box(0, 0, 2e6, 2e6)),
    "an edge through the pole": (3413, box(-2e6, -2e6, 2e6, 0)),
    "a hole at the pole": (3031, box(-3e6, -3e6, 3e6, 3e6) - box(-1e6, -1e6, 1e6, 1e6)),
    "a hook round the pole": (3413, box(-3e6, -3e6, 3e6, 3e6) - box(-2e6, 1e6, 3e6, 2e6)),
    "past the equator": (3031, box(-2e7, -2e7, 2e7, 2e7)),
    "both poles": (3035, shapely.Point(4321000, 3210000).buffer(1.25e7)),
    "the whole web map": (3857, box(-20037508.34, -20037508.34, 20037508.34, 20037508.34)),
    "the Pacific": (3832, box(-6e6, -1e7, 1.6e7, 1e7)),
    "two parts in feet": (2263, box(9e5, 1e5, 1e6, 2e5) | box(1.1e6, 1e5, 1.2e6, 3e5)),
    "another datum": (4230, box(-100, -60, 120, 70)),
}


def in_sql(db, region):
    return shapely.from_wkb(value(db, f"SELECT ST_AsBinary(geodb._region({region}))"))


def in_a_file(path, srid, shape):
    options = {"geometry_name": "g", "geometry_type": shape.geom_type, "crs": f"EPSG:{srid}"}
    pyogrio.write_arrow(pl.DataFrame({"g": [shape.wkb]}).to_arrow(), path / "a.gpkg", **options)
    return read_region(path / "a.gpkg")


def everywhere(count=4000):
    random = np.random.default_rng(0)
    return random.uniform(-180, 180, count), random.uniform(-90, 90, count)


@pytest.mark.parametrize("name", REGIONS)
def test_a_region_holds_the_points_that_it_holds_on_its_own_map(reading, tmp_path, name):
    srid, shape = REGIONS[name]
    project = pyproj.Transformer.from_crs(4326, srid, always_xy=True).transform
    random, margin = np.random.default_rng(1), 0.01 if srid == 4230 else 300
    edge = shapely.line_interpolate_point(shape.boundary, random.random(2000), normalized=True)
    near = shapely.get_coordinates(edge) + random.normal(0, 10 * margin, (2000, 2))
    lon, lat = np.hstack([project(*near.T, direction="INVERSE"), everywhere()])
    there = shapely.points(*project(lon, lat))
    # Far from its meridian, a transverse map has no place for a point.
    clear = np.isfinite(shapely.get_x(there))
    clear[clear] = shapely.distance(shape.boundary, there[clear]) > margin
    expected = shapely.intersects(shape, there[clear])
    assert 100 < expected.sum() < clear.sum() - 100
    for found in in_sql(reading, f"'SRID={srid};{shape}'"), in_a_file(tmp_path, srid, shape):
        assert found.is_valid and box(-180, -90, 180, 90).covers(found)
        shapely.prepare(found)
        assert np.array_equal(shapely.intersects_xy(found, lon[clear], lat[clear]), expected)


@pytest.mark.parametrize(
    ("lon", "lat", "metres"),
    [(179.9, -17, 3e5), (180, 0, 5), (-179, 65, 1e5), (0, 90, 5e5), (30, -88, 6e5), (100, 86, 5e5)],
)
def test_a_buffer_of_a_geography_is_read_on_the_globe(reading, tmp_path, lon, lat, metres):
    buffer = f"ST_Buffer(ST_Point({lon}, {lat}, 4326)::geography, {metres})::geometry"
    drawn = shapely.from_wkb(value(reading, f"SELECT ST_AsBinary({buffer})"))
    random = np.random.default_rng(2)
    share = random.choice([0.01, 0.5, 0.9, 1.1, 3, 20], 500)
    points = GLOBE.fwd([lon] * 500, [lat] * 500, random.uniform(0, 360, 500), share * metres)[:2]
    for found in in_sql(reading, buffer), in_a_file(tmp_path, 4326, drawn):
        assert np.array_equal(shapely.intersects_xy(found, *points), share < 1)


@pytest.mark.parametrize(
    "shape",
    [
        box(-179, -10, 179, 10),
        box(-100, 60, 100, 80),
        shapely.Polygon([*((x, 60 + x % 3) for x in range(-100, 101, 10)), (100, 80), (-100, 80)]),
        shapely.Polygon([(-175, 85), *((x, x % 7 - 60) for x in range(-178, 179, 89)), (179, 0),
                         (178, 30), (177, 60), (176, 84)]),
        shapely.Polygon([*((x, -70) for x in range(-180, 181, 10)), (180, -90), (-180, -90)]),
    ],
)  # fmt: skip
def test_a_wide_flat_shape_stays_flat(reading, tmp_path, shape):
    assert in_sql(reading, f"'{shape}'").equals(shape)
    assert in_a_file(tmp_path, 4326, shape).equals(shape)


@pytest.mark.parametrize(("srid", "size"), [(3035, 3e7), (3347, 2e7)])
def test_a_region_off_its_map_is_refused(reading, tmp_path, srid, size):
    shape = box(-size, -size, size, size)
    with refused(f"off the map of SRID {srid}"):
        in_sql(reading, f"'SRID={srid};{shape}'")
    with pytest.raises(InputError, match="off the map"):
        in_a_file(tmp_path, srid, shape)


def test_a_search_in_fijis_grid_finds_suva_alone(empty):
    for ref, point in [("Suva", "178.44 -18.14"), ("Townsville", "146.8 -19.26")]:
        add(empty, [], ref=ref, geom=f"SRID=4326;POINT({point})")
    fiji = "ST_MakeEnvelope(1800000, 3700000, 2300000, 4100000, 3460)"
    assert rows(empty, f"SELECT ref FROM geodb.photos_in({fiji})") == [("Suva",)]
