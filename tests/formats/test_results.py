import csv
import io
import json

import polars as pl
import pyogrio
import pytest
import shapely

from geodb.errors import InputError
from geodb.formats import write_results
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
