import csv
import io
import json
import sqlite3
from contextlib import closing

import polars as pl
import pyogrio
import pytest
import shapely

from geodb.errors import InputError
from geodb.formats import write_results
from geodb.formats.write.geopackage import write_layer
from geodb.formats.write.layers import write_polygons
from tests.formats.reading import read, run

SUFFIXES = [".csv", ".parquet", ".geojson", ".gpkg"]
REGION = shapely.box(-74.1, 40.7, -73.9, 40.8)
RESULTS = pl.DataFrame(
    {
        "photo_id": [1, 2, 3],
        "source": "s",
        "ref": ["estimated", "known", "unplaced"],
        "title": ["=cmd", 'é "x"\n', None],
        "tags": [["@a", "b"], ["c", "New York"], []],
        "url": None,
        "lon": [-74.0, 4.83, None],
        "lat": [40.75, 45.76, None],
        "radius_m": [900.5, None, None],
        "located": ["estimated", "known", None],
        "place": ["Manhattan", None, None],
        "model": [1, None, None],
        "method": ["tree", None, None],
        **{f"region_{level}": [REGION.wkb, None, None] for level in (50, 75, 90, 95)},
        "belief": [0.9, 0.0, 0.0],
    }
)


@pytest.mark.parametrize("darwin_core", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_reads_back_without_its_estimates(tmp_path, suffix, darwin_core):
    path = tmp_path / f"out{suffix}"
    assert write_results(RESULTS.iter_slices(2), path, darwin_core) == 3
    photos, rejects = read(path)
    assert photos.select("ref", "lon", "lat").rows() == [
        ("estimated", None, None),
        ("known", 4.83, 45.76),
        ("unplaced", None, None),
    ]
    assert (photos["tags"][1].to_list(), rejects) == (["c", "New York"], [])


def test_csv_keeps_formulas_text_and_numbers_numbers(capsys):
    write_results([RESULTS], "-")
    row = next(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert (row["title"], row["tags"], row["lon"]) == ("'=cmd", "'@a,b", "-74.0")
    assert shapely.from_wkt(row["region_90"]) == REGION


def test_darwin_core_names(tmp_path):
    write_results([RESULTS], tmp_path / "a.geojson", darwin_core=True)
    feature = json.loads((tmp_path / "a.geojson").read_text())["features"][0]
    found = feature["properties"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [-74.0, 40.75]}
    assert (found["decimalLatitude"], found["coordinateUncertaintyInMeters"]) == (40.75, 901)
    assert shapely.from_wkt(found["footprintWKT"]) == REGION


def test_a_geopackage_has_a_layer_of_regions(tmp_path):
    write_results([RESULTS, RESULTS], tmp_path / "a.gpkg")
    _, table = pyogrio.read_arrow(tmp_path / "a.gpkg", layer="regions")
    assert table["confidence"].to_pylist() == [0.95, 0.9, 0.75, 0.5] * 2
    assert shapely.from_wkb(table["geom"][0].as_py()).equals(REGION)


@pytest.mark.parametrize("suffix", [".csv", ".geojson", ".gpkg"])
def test_ogrinfo_reads_an_export(tmp_path, suffix):
    write_results([RESULTS], tmp_path / f"a{suffix}")
    assert "Feature Count: 3" in run("ogrinfo", "-so", "-al", tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_results_still_make_a_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    assert write_results([], path, darwin_core=True) == 0
    rows = pl.read_parquet(path) if suffix == ".parquet" else pyogrio.read_arrow(path, 0)[1]
    assert len(rows) == 0


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_and_nothing_else(save, suffix):
    def failing():
        yield RESULTS
        raise KeyboardInterrupt

    path = save("old", f"a{suffix}")
    with pytest.raises(KeyboardInterrupt):
        write_results(failing(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize(("name", "message"), [("a.xls", "format"), ("no/a.csv", "Cannot write")])
def test_a_wrong_destination_names_the_cause(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_results([RESULTS], tmp_path / name)


def test_cells_that_a_reader_could_take_apart_are_marked(capsys):
    titles = ["-Bergen", "'-Bergen", "''@a", "'tis"]
    tags = [["Paris, Texas", "snow"], ["a;b", "c|d"], ['6" nail'], ["-5", "x y"]]
    write_results(
        [RESULTS[[0] * 4].with_columns(title=pl.Series(titles), tags=pl.Series(tags))], "-"
    )
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["title"] for row in rows] == ["'-Bergen", "''-Bergen", "'''@a", "'tis"]
    expected = ['"Paris, Texas",snow', '"a;b","c|d"', '"6"" nail"', "'-5,x y"]
    assert [row["tags"] for row in rows] == expected


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_control_characters_come_back(tmp_path, suffix):
    title = "a\x01\x0b\x0c\x1a\x1b\x7f\n\u2028b"
    write_results([RESULTS.with_columns(title=pl.lit(title))], tmp_path / f"a{suffix}")
    assert read(tmp_path / f"a{suffix}")[0]["title"].to_list() == [title] * 3


def add_layer(path, name):
    write_layer(path, name, "Polygon", pl.DataFrame({"n": [7], "geometry": [REGION.wkb]}), False)


def layer_sizes(path):
    names = pyogrio.list_layers(path)[:, 0]
    return {name: pyogrio.read_info(path, layer=name)["features"] for name in names}


def test_a_geopackage_keeps_its_other_layers(tmp_path):
    add_layer(path := tmp_path / "work.gpkg", "wards")
    cells = pl.DataFrame({"median_km": [1.5], "geometry": [REGION.wkb]})
    for batches in ([RESULTS, RESULTS], [RESULTS]):
        write_results(batches, path)
        write_polygons(cells, path, "cells")
    assert layer_sizes(path) == {"wards": 1, "photos": 3, "regions": 4, "cells": 1}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["Photos", "regions"])
def test_a_layer_of_the_users_with_one_of_our_names_is_not_replaced(tmp_path, name):
    add_layer(path := tmp_path / "work.gpkg", name)
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"layer '{name}' that geodb did not write"):
        write_results([RESULTS], path)
    assert path.read_bytes() == before


def test_a_geopackage_that_is_open_elsewhere_loses_no_edit(tmp_path):
    def edited_meanwhile():
        yield RESULTS
        gis.execute("INSERT INTO notes VALUES ('during')")

    add_layer(path := tmp_path / "work.gpkg", "wards")
    with closing(sqlite3.connect(path, isolation_level=None)) as gis:
        gis.executescript("PRAGMA journal_mode = wal; CREATE TABLE notes AS SELECT 'before' AS a")
        with pytest.raises(InputError, match="Another program changed"):
            write_results(edited_meanwhile(), path)
        assert not gis.execute("SELECT 1 FROM sqlite_schema WHERE name = 'photos'").fetchall()
        write_results([RESULTS], path)
        assert gis.execute("SELECT a FROM notes").fetchall() == [("before",), ("during",)]
        assert gis.execute("SELECT count(*) FROM photos").fetchall() == [(3,)]


@pytest.mark.parametrize("darwin_core", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_comes_back_the_same(tmp_path, suffix, darwin_core):
    texts = ["-Bergen", "'-Bergen", "''@a", "'tis", "=1+1", "1987.0", "007", "NA", "[a]", "a\\b"]
    tags = [["Paris, Texas"], ["a;b", "c|d"], ['6" nail', '"x"'], ["-5", "'+1"], ["new york"]]
    tags += [["NA"], ["[a]"], ["{a", "b}"], ["a\nb"], []]
    columns = {"ref": pl.Series(texts), "title": pl.Series(texts), "tags": pl.Series(tags)}
    written = RESULTS[[1] * len(texts)].with_columns(**columns)
    write_results([written], tmp_path / f"a{suffix}", darwin_core)
    names = [*columns, "lon", "lat"]
    assert read(tmp_path / f"a{suffix}")[0].select(names).rows() == written.select(names).rows()
