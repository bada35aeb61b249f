import json
import subprocess

import numpy as np
import pytest
from psycopg.conninfo import make_conninfo

import geodb
from geodb.api import layers
from geodb.store.search.results import Selection
from tests.helpers import add, connect, refused, rows, value

KEYS = {
    "area_layer": "id",
    "density": "id",
    "estimate": "photo_id",
    "photo_location": "photo_id",
    "photo_region": "id",
    "place": "id",
    "saved_mine": "photo_id",
    "vernacular_region": "id",
}
BOX = (-74.02, 40.70, -73.93, 40.80)
IN_BOX = f"ST_Intersects(geom, ST_MakeEnvelope{(*BOX, 4326)})"


@pytest.fixture(scope="module")
def reader(plain_url):
    """The desktop's role, on a server without PL/Python."""
    layers.save("mine", Selection("Manhattan"), db=plain_url)
    geodb.derive_place("the park", ["central park"], db=plain_url)
    with connect(f"{plain_url}&user={layers.desktop_address()['user']}") as db:
        yield db


def test_every_layer_is_listed_with_a_type(reader, plain_url):
    listed = layers.list_layers(db=plain_url)
    assert [layer.name for layer in listed] == list(KEYS)
    assert {layer.type for layer in listed} == {"POINT", "POLYGON", "MULTIPOLYGON"}


@pytest.mark.parametrize(("layer", "key"), KEYS.items())
def test_gdal_reads_a_layer_through_a_box(reader, plain_url, layer, key):
    assert reader.execute(f"SELECT * FROM geodb.{layer} LIMIT 0").description[0].name == key
    assert value(reader, f"SELECT count(*) = count(DISTINCT {key}) FROM geodb.{layer}")
    wanted = {row[0] for row in rows(reader, f"SELECT {key} FROM geodb.{layer} WHERE {IN_BOX}")}
    address = layers.desktop_address(db=plain_url) | {"user": reader.info.user}
    source = [f"PG:{make_conninfo(**address)}", f"geodb.{layer}", "-spat", *map(str, BOX)]
    info = subprocess.check_output(["ogrinfo", "-ro", "-so", *source], text=True)
    assert 'ID["EPSG",4326]' in info
    copy = subprocess.check_output(
        ["ogr2ogr", "-f", "GeoJSON", "-preserve_fid", "/vsistdout/", *source]
    )
    found = {f["properties"].get(key, f.get("id")) for f in json.loads(copy)["features"]}
    # GDAL may keep a feature whose bounding box alone meets the filter.
    near = f"SELECT {key} FROM geodb.{layer} WHERE geom && ST_MakeEnvelope{(*BOX, 4326)}"
    assert wanted
    assert wanted <= found <= {row[0] for row in rows(reader, near)}


@pytest.mark.parametrize("layer", KEYS)
def test_an_index_serves_a_box(reader, layer):
    with reader.transaction(force_rollback=True):
        reader.execute("SET LOCAL enable_seqscan = off")
        sql = f"EXPLAIN SELECT * FROM geodb.{layer} WHERE geom && ST_MakeEnvelope(1, 1, 2, 2, 4326)"
        plan = [line for (line,) in rows(reader, sql) if "&&" in line]
    assert plan
    assert all("Cond:" in line for line in plan)


def test_an_index_serves_a_regions_id(trained):
    trained.execute("ANALYZE geodb.photo_mass; SET enable_seqscan = off")
    plan = rows(trained, "EXPLAIN SELECT geom FROM geodb.photo_region WHERE id = 24101")
    assert sum("photo_mass_region_id" in line for (line,) in plan) == 4


def test_the_desktop_cannot_write(reader):
    with pytest.raises(Exception, match="permission denied"):
        reader.execute("DELETE FROM geodb.photo")


def test_the_density_holds_every_photo_once(reader):
    known, expected = value(reader, "SELECT sum(known), sum(expected::float8) FROM geodb.density")
    mass = """SELECT sum(units) / 32768.0 FROM geodb.photo_mass, geodb._focal(mass)
              WHERE area_id <> 0 AND geom IS NOT NULL"""
    assert known == value(reader, "SELECT count(geom) FROM geodb.photo")
    assert expected == pytest.approx(float(value(reader, mass)), rel=1e-5)


def test_a_cell_expects_the_mass_on_its_sample_points(reader):
    sql = """
        WITH mass AS (SELECT model_id, area_id, sum(units) / 32768.0 AS photos
                      FROM geodb.photo_mass, geodb._focal(mass)
                      WHERE area_id <> 0 AND geom IS NOT NULL GROUP BY 1, 2),
        point AS MATERIALIZED (
            SELECT (ST_Dump(points)).geom, photos::float8 / ST_NPoints(points) AS photos
            FROM mass, geodb._areas(model_id, ARRAY[area_id]) WHERE points && {0})
        SELECT expected, (SELECT sum(photos) FROM point
                          WHERE ST_Intersects(d.geom, geom) AND ST_X(geom) < ST_XMax(d.geom)),
               known, (SELECT count(*) FROM geodb.photo WHERE ST_Intersects(d.geom, geom))
        FROM (SELECT * FROM geodb.density WHERE geom @ {0} ORDER BY expected DESC LIMIT 5) d"""
    cells = np.array(rows(reader, sql.format(f"ST_MakeEnvelope{(*BOX, 4326)}")))
    assert cells[:, 0] == pytest.approx(cells[:, 1], rel=0.01)
    assert cells[:, 2].tolist() == cells[:, 3].tolist()


def test_an_area_expects_what_its_children_do(reader):
    sql = """SELECT a.expected, sum(c.expected) FROM geodb.area_layer a
             JOIN geodb.area_layer c ON c.parent_id = a.id WHERE a.voices > 0 GROUP BY a.id, 1"""
    own, below = np.array(rows(reader, sql)).T
    assert own.max() > 100
    assert own == pytest.approx(below, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("method", ["levels", "tfidf"])
def test_other_methods_have_layers_too(trained_url, trained, method):
    geodb.train(method=method, db=trained_url)
    assert value(trained, "SELECT sum(expected) FROM geodb.density") > 500
    assert value(trained, "SELECT bool_or(tags LIKE '%brooklyn%') FROM geodb.area_layer")
    assert "brooklyn" in geodb.telling_tags("Brooklyn", db=trained_url)["term"]


def test_refreshing_counts_new_photos_and_clearing_forgets_them(trained):
    total = "SELECT sum(expected::float8) FROM geodb.density"
    before = value(trained, total)
    add(trained, ["tokyo", "japan"])
    trained.execute("CALL geodb.refresh_layers()")
    assert value(trained, total) - before == pytest.approx(1, abs=0.1)
    trained.execute("CALL geodb.clear_estimates()")
    assert value(trained, total) == 0


def test_a_saved_layer_is_the_search_under_any_name(trained):
    name, found = 'it\'s "Ünï"; --', "FROM geodb.photos_in(geodb.place('Brooklyn'), 0.8)"
    value(trained, "SELECT geodb.save_layer(%s, geodb.place('Queens'))", name)
    view = value(trained, "SELECT geodb.save_layer(%s, geodb.place('Brooklyn'), 0.8)", name)
    saved = rows(trained, f"SELECT photo_id, belief FROM {view} ORDER BY 1")
    assert saved == rows(trained, f"SELECT photo_id, belief {found} ORDER BY 1") != []
    assert value(trained, f"SELECT count(DISTINCT located) FROM {view}") == 2
    trained.execute("CALL geodb.drop_layer(%s)", [name])
    assert value(trained, "SELECT count(*) FROM geodb.selection") == 0
    with refused("No saved layer"):
        trained.execute("CALL geodb.drop_layer(%s)", [name])
    with refused("cannot be called"):
        value(trained, "SELECT geodb.save_layer(repeat('x', 58), geodb.place('Queens'))")


def test_layers_and_tiles_warn_of_pending_photos_once_and_only_then(trained):
    warnings = []
    trained.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    reads = [
        f"SELECT count(*) FROM geodb.{v}" for v in ("estimate", "photo_location", "photo_region")
    ]
    for read in reads:
        trained.execute(read)
    assert warnings == []
    trained.execute("SET geodb.scoring = later; INSERT INTO geodb.photo (tags) VALUES ('{paris}')")
    trained.execute(
        "GRANT SELECT ON geodb.estimate, geodb.photo_location, geodb.photo_region TO pg_monitor"
    )
    trained.execute("GRANT USAGE ON SCHEMA geodb TO pg_monitor; SET ROLE pg_monitor")
    for read in reads:
        trained.execute(read)
    assert warnings == ["Photos that are not scored yet are left out."] * 3
    trained.execute("RESET ROLE; SELECT geodb.tile(0, 0, 0)")
    assert len(warnings) > 3
