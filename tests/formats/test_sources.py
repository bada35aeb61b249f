"""YFCC100M, JSON, Flickr's forms and typed tables."""

import gzip
import json
import math
import random
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime
from urllib.parse import quote_plus

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely

from geodb.errors import InputError
from tests.formats.reading import read
from tests.formats.sheets import rows, write_xlsx


def summary(source, **options):
    photos, rejects = read(source, **options)
    assert not rejects
    return photos.select("ref", "tags", "lon", "lat").rows()


def yfcc_line(width, ref, title="", tags="", lon="", lat=""):
    cells = [ref, "1@N00", "nick", "2012-02-16 09:56:37.0", "1", "cam", title, "", tags, "m%3Ax"]
    cells += [lon, lat, "16", "http://example.org/1", *[""] * 8, "0"]
    return "\t".join(cells if width == 23 else ["0", ref, "hash", *cells[1:]]) + "\n"


@pytest.mark.parametrize("width", [23, 25])
def test_yfcc(save, width):
    text = yfcc_line(width, "1", "100%+a%3Db", "a%2Cb,new+york,caf%C3%A9", "-74.0", "40.7")
    text += yfcc_line(width, "2", lon="-1.0", lat="-1.0") + "cut\tshort\n" + "\t" * (width - 1)
    photos, rejects = read(save(text))
    assert photos.select("ref", "title", "tags", "lon", "lat", "accuracy").rows() == [
        ("1", "100% a=b", ["a,b", "new york", "café"], -74.0, 40.7, 16),
        ("2", None, [], None, None, None),
    ]
    assert rejects == [(3, f"not {width} columns")]


def test_yfcc_decodes_whatever_was_encoded(save):
    rng = random.Random(0)
    titles = ["".join(rng.choices('aF3 %=+,"\n\t_é東😀', k=rng.randrange(12))) for _ in range(500)]
    text = "".join(yfcc_line(25, "1", quote_plus(title)) for title in titles)
    assert read(save(text))[0]["title"].to_list() == [title.strip() or None for title in titles]


def test_yfcc_in_sqlite(tmp_path):
    path = tmp_path / "yfcc100m_dataset.sql"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TABLE yfcc100m_dataset (photoid, uid, title, usertags, longitude, latitude);"
            "INSERT INTO yfcc100m_dataset VALUES (1, 'u', 'a', 'new+york,x', -74.0, 40.7),"
            " (2, 'u', '', '', '', ''), (3, 'u', '', 'y', -1, -1)"
        )
    expected = [("1", ["new york", "x"], -74.0, 40.7), ("2", [], None, None)]
    assert summary(path) == [*expected, ("3", ["y"], None, None)]


EXPECTED = [("1", ["a", "b"], 0.0, 51.48), ("2", [], None, None)]
API = [
    {"id": "1", "ispublic": 1, "tags": "a b", "latitude": "51.48", "longitude": 0},
    {"id": 2, "ispublic": 1, "tags": "", "latitude": 0, "longitude": "0"},
]
PAGES = [{"photos": {"photo": [photo]}, "stat": "ok"} for photo in API]
FEATURES = [
    {
        "type": "Feature",
        "id": int(ref),
        "properties": {"tags": tags},
        "geometry": lat and {"type": "Point", "coordinates": [lon, lat]},
    }
    for ref, tags, lon, lat in EXPECTED
]
COLLECTION = json.dumps({"type": "FeatureCollection", "features": FEATURES})
DOCUMENTS = {
    "lines": "\n".join(map(json.dumps, API)),
    "array": json.dumps(API, indent=1),
    "response": json.dumps({"photos": {"photo": API}}),
    "pages": "".join(json.dumps(page, indent=1) for page in PAGES),
    "callbacks": "\n".join(f"jsonFlickrApi({json.dumps(page)})" for page in PAGES),
    "features": "\n".join(map(json.dumps, FEATURES)),
    "GeoJSON": COLLECTION,
    "gzipped GeoJSON": gzip.compress(COLLECTION.encode()),
}


@pytest.mark.parametrize("form", DOCUMENTS)
def test_json(save, form):
    assert summary(save(DOCUMENTS[form], "photos.json")) == EXPECTED


def test_bad_json_lines_are_rejected(save):
    text = '{"id": 1, "title": {"_content": "\\ud83d"}}\n{"id": 2,\n\n7\n{"id": 3, "tags": [4]}\n'
    photos, rejects = read(save(text))
    assert photos.select("line", "title", "tags").rows() == [(1, "?", []), (5, None, ["4"])]
    assert rejects == [(2, "not valid JSON"), (4, "not a JSON object")]


def test_a_flickr_export_as_zip_files_or_unpacked(tmp_path):
    places = [[{"latitude": "51480000", "longitude": "-150"}], []]
    places.append({"latitude": "49.25", "longitude": "-123.1", "accuracy": "16"})
    path = tmp_path / "zips" / "part1.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("albums.json", "{}")
        for ref, geo in enumerate(places):
            photo = {"id": str(ref), "name": "N", "tags": [{"tag": "a b"}], "geo": geo}
            archive.writestr(f"photo_{ref}.json", json.dumps(photo, indent=1))
        archive.extractall(tmp_path / "unpacked")
    points = [(-0.00015, 51.48), (None, None), (-123.1, 49.25)]
    for source in (path, path.parent, tmp_path / "unpacked"):
        assert summary(source) == [(str(n), ["a b"], *point) for n, point in enumerate(points)]


def test_data_frames_and_parquet(tmp_path):
    columns = {"id": [1.0, 2.0], "tags": [["a", "b"], None], "lon": [0, None], "lat": [51.48, None]}
    columns["taken"] = [datetime(2020, 2, 13), None]
    pl.DataFrame(columns).write_parquet(tmp_path / "a.parquet")
    frames = (pl.DataFrame(columns), pd.DataFrame(columns), pd.DataFrame(columns).set_index("id"))
    for source in (*frames, tmp_path / "a.parquet"):
        assert summary(source) == EXPECTED
        assert read(source)[0]["taken"].to_list() == columns["taken"]


def test_a_geopackage_in_another_crs_with_several_layers(tmp_path):
    path = tmp_path / "a.gpkg"
    table = pl.DataFrame({"id": [7], "tags": ["a,b"], "shape": [shapely.Point(111319.49, 0).wkb]})
    options = {"geometry_name": "shape", "geometry_type": "Point", "crs": "EPSG:3857"}
    for layer in ("one", "two"):
        pyogrio.write_arrow(table.to_arrow(), path, layer, layer_options={"FID": "id"}, **options)
    with pytest.raises(InputError, match="one, two"):
        read(path)
    assert summary(path, table="two") == [("7", ["a", "b"], pytest.approx(1), 0)]


@pytest.mark.parametrize("start", [b"PAR1", b"SQLite format 3\0", b"PK\3\4", b'{"a": [', b"BZh"])
def test_a_damaged_file_is_an_input_error(save, start):
    with pytest.raises(InputError):
        read(save(start + b"x" * 200, "photos"))


@pytest.mark.parametrize(
    ("name", "photos", "located", "tags"),
    [
        ("flickr_api_photos.jsonl", 200, 200, 3121),
        ("postgres_array_tags.csv", 177, 177, 1062),
        ("space_separated_tags.csv", 300, 300, 3005),
        ("tagmaps_semicolon_tags.csv", 300, 300, 2336),
        ("yfcc100m_23_columns.txt", 100, 85, 542),
        ("yfcc100m_25_columns.tsv", 500, 81, 2009),
    ],
)
def test_real_samples(shared, name, photos, located, tags):
    found, rejects = read(shared / "formats" / name)
    counts = (found.height, found["lon"].count(), found["tags"].list.len().sum())
    assert (counts, rejects) == ((photos, located, tags), [])


@pytest.mark.parametrize("point", ['["a", "b"]', "[7]", "[1, null]", '"here"'])
@pytest.mark.parametrize("kind", ["small", "large", "projected"])
def test_a_malformed_point_in_geojson_is_rejected(save, monkeypatch, kind, point):
    text = "\ufeff" + COLLECTION.replace("[0.0, 51.48]", point)
    if kind == "large":
        monkeypatch.setattr("geodb.formats.read.photos._BATCH_BYTES", 10)
    if kind == "projected":
        text = text[:-1] + ', "crs": {"type": "name", "properties": {"name": "EPSG:3857"}}}'
    photos, rejects = read(save(text, "a.geojson"))
    assert (photos["ref"].to_list(), rejects) == (["2"], [(1, "the location is not a point")])


def test_geojson_in_another_crs(save):
    crs = {"type": "name", "properties": {"name": "EPSG:3857"}}
    text = json.dumps(json.loads(COLLECTION) | {"crs": crs}).replace("51.48", "111325.14")
    assert summary(save(text, "a.geojson")) == [("1", ["a", "b"], 0, pytest.approx(1)), EXPECTED[1]]


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_workbook_of_text_alone(tmp_path, name):
    pyogrio.write_arrow(pl.DataFrame({"id": ["p"], "tags": ["a,b"]}).to_arrow(), tmp_path / name)
    assert summary(tmp_path / name) == [("p", ["a", "b"], None, None)]


@pytest.mark.parametrize(("date1904", "day"), [(0, 43874), (1, 42412)])
def test_a_workbook_with_a_title_mixed_cells_and_other_sheets(tmp_path, date1904, day):
    table = {2: ["Our photos"], 4: ["id", "title", "date"], 5: [7, "a", (day,)]}
    table |= {7: ["7.0", 1905, "ca. 1900"], 8: table[4], 9: [8, "b", 1905]}
    sheets = {"notes": rows({1: ["Read me"]}), "empty": "", "photos": rows(table, "BCD")}
    photos, rejects = read(write_xlsx(tmp_path / "a.xlsx", sheets, date1904))
    assert not rejects
    assert photos.select("line", "ref", "title", "taken").rows() == [
        (5, "7", "a", datetime(2020, 2, 13)),
        (7, "7.0", "1905", datetime(1900, 1, 1)),
        (9, "8", "b", datetime(1905, 1, 1)),
    ]


def test_a_damaged_workbook_is_an_input_error(save):
    with pytest.raises(InputError, match="workbook cannot be read"):
        read(save(b"PK\3\4" + b"x" * 200, "a.xlsx"))


@pytest.mark.parametrize("encoding", ["point", "multipoint"])
@pytest.mark.parametrize(("crs", "x"), [(None, 1.0), ("EPSG:3857", 111319.49)])
def test_geoparquet_with_native_points(tmp_path, encoding, crs, x):
    points = [{"x": x, "y": 0.0}, {"x": math.nan, "y": math.nan}]
    points = points if encoding == "point" else [[point] for point in points]
    table = pa.table({"id": [1, 2, 3], "tags": [["a"]] * 3, "at": [*points, None]})
    column = {"encoding": encoding} | ({"crs": pyproj.CRS(crs).to_json_dict()} if crs else {})
    geo = {"version": "1.1.0", "primary_column": "at", "columns": {"at": column}}
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), tmp_path / "a.parquet")
    found = [row[2:] for row in summary(tmp_path / "a.parquet")]
    assert found == [(pytest.approx(1), 0), (None, None), (None, None)]


def test_an_instagram_export(save):
    def picture(name, title="", **more):
        escaped = title.encode().decode("latin-1")
        return {"uri": name, "creation_timestamp": 1581613509, "title": escaped} | more

    exif = [{"latitude": 35.7, "longitude": 139.7}, {"date_time_original": "2019:01:02 03:04:05"}]
    located = picture("a.jpg", "東京 😀", media_metadata={"photo_metadata": {"exif_data": exif}})
    posts = [
        {"media": [located]},
        {"title": "Malmö", "media": [picture("b.jpg"), picture("c.jpg")]},
    ]
    text = json.dumps(posts) + json.dumps({"ig_stories": [picture("d.jpg", "Århus")]})
    photos, _ = read(save(text, "posts_1.json"))
    assert photos.select("ref", "title", "lat", pl.col("taken").dt.year()).rows() == [
        ("a.jpg", "東京 😀", 35.7, 2019),
        ("b.jpg", "Malmö", None, 2020),
        ("c.jpg", "Malmö", None, 2020),
        ("d.jpg", "Århus", None, 2020),
    ]


def test_flickr_says_how_precise_a_date_is(save):
    photo = {"id": 1, "title": "t", "datetaken": "1915-01-01 00:00:00"}
    text = json.dumps([photo | {"datetakengranularity": level} for level in (4, "6", 8)])
    assert read(save(text))[0]["taken_precision"].to_list() == ["1 month", "1 year", "10 years"]
