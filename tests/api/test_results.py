import polars as pl
import pytest
import shapely
from PIL import Image

import geodb
from geodb.errors import InputError, NotReadyError, ServerError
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
    keywords = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>
        <rdf:li>Tokyo</rdf:li><rdf:li>Japan</rdf:li>
        </rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""
    Image.new("RGB", (1, 1)).save(tmp_path / "a.jpg", xmp=keywords.encode())
    geodb.import_photos(tmp_path, source="folder", db=trained_url)
    assert geodb.export_xmp(1, source="folder", db=trained_url).written == 0
    assert geodb.export_xmp(2e7, source="folder", db=trained_url).written == 1
    assert "GPSLatitude" in next(tmp_path.glob("*.xmp")).read_text()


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
