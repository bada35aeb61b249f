import json

import polars as pl
import pytest
import shapely

import geodb
from geodb.errors import InputError, NotReadyError, ServerError
from tests.formats.media import make, xmp_of
from tests.helpers import add, rows, value


def test_find_gives_what_sql_does_most_certain_first(trained_url, trained):
    found = geodb.find("Manhattan", probability=0.5, db=trained_url)
    sql = "SELECT photo_id FROM geodb.photos_in(geodb.place('Manhattan'), 0.5, 'probability')"
    assert sorted(found["photo_id"]) == sorted(id for (id,) in rows(trained, sql))
    assert found["probability"].is_sorted(descending=True)
    assert set(found["located"]) == {"known", "estimated"}
    polygon = shapely.from_wkb(value(trained, "SELECT ST_AsBinary(geodb.place('Manhattan'))"))
    assert geodb.find(polygon, probability=0.5, db=trained_url).equals(found)
    near = geodb.find(geodb.Circle(40.75, -73.98, 2000), db=trained_url)
    sql = "SELECT count(*) FROM geodb.photos_near(ST_Point(-73.98, 40.75, 4326), 2000)"
    assert near.height == value(trained, sql) > 0


def test_an_export_has_every_photo_with_its_regions(trained_url, trained, tmp_path):
    add(trained, [["two"], [None]], ref="odd")
    assert geodb.export(tmp_path / "all.parquet", db=trained_url) == 7501
    table = pl.read_parquet(tmp_path / "all.parquet")
    placed = table.filter(located="estimated")
    assert placed.height == value(trained, "SELECT count(geom) FROM geodb.estimate")
    assert shapely.is_valid(shapely.from_wkb(placed["region_90"].to_numpy())).all()
    assert table.filter(ref="odd")["tags"].to_list() == [["two"]]


def test_sidecars_are_written_within_the_radius(trained_url, tmp_path):
    make(tmp_path / "a.jpg", "-Subject=Tokyo", "-Subject=Japan")
    make(tmp_path / "b.heic")
    geodb.import_photos(tmp_path, source="folder", db=trained_url)
    assert geodb.export_xmp(1, source="folder", db=trained_url).written == 0
    geodb.accept("b.heic", lat=60.5, lon=5.25, db=trained_url)
    assert geodb.export_xmp(2e7, estimated_only=True, source="folder", db=trained_url).written == 1
    assert xmp_of(tmp_path / "a.jpg.xmp")["GPSLatitude"] == pytest.approx(35.7, abs=1)
    assert geodb.export_xmp(1, source="folder", db=trained_url).written == 1
    assert xmp_of(tmp_path / "b.heic.xmp")["GPSLatitude"] == 60.5


def test_no_input_is_overwritten_under_any_name(empty_url, tmp_path):
    ward = {"type": "Feature", "properties": {"name": "Ward"}}
    text = json.dumps(ward | {"geometry": shapely.box(1, 2, 3, 4).__geo_interface__})
    region, link = tmp_path / "w.geojson", tmp_path / "link.geojson"
    region.write_text(text)
    link.hardlink_to(region)
    for output in (region, link):
        with pytest.raises(InputError, match=r"would overwrite .* which this command reads"):
            geodb.export(output, region, db=empty_url)
    geodb.load_places(region, db=empty_url)
    with pytest.raises(InputError, match=r"would overwrite .* which was imported"):
        geodb.export(link, db=empty_url)
    assert region.read_text() == text


def test_errors_are_geodbs_with_their_hints(empty_url, tmp_path):
    with pytest.raises(InputError, match=r"No place is called 'Itally'.*Did you mean 'Italy'"):
        geodb.find("Itally", db=empty_url)
    with pytest.raises(NotReadyError, match=r"no model yet.*geodb train"):
        geodb.score(db=empty_url)
    with pytest.raises(ServerError, match="Cannot reach"):
        geodb.score(db=empty_url.replace("/test_", "/absent_"))
    (tmp_path / "mine.csv").write_text("id,tags\n1,a\n")
    geodb.import_photos(tmp_path / "mine.csv", db=empty_url)
    with pytest.raises(InputError, match="would overwrite"):
        geodb.export(tmp_path / "mine.csv", db=empty_url)


def test_no_file_of_a_source_is_overwritten(empty_url, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in "abc"]
    for file in files:
        file.write_text(f"id,tags\n{file.stem},x\n")
    geodb.import_photos(files[:2], source="s", db=empty_url)
    geodb.import_photos(files[2], source="s", db=empty_url)
    for file in files:
        with pytest.raises(InputError, match="was imported"):
            geodb.export(file, db=empty_url)
