"""Small files that would take gigabytes, or the whole stack."""

import gzip
import json
import sqlite3
import struct
import zipfile
from contextlib import closing
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest

from geodb.errors import InputError
from geodb.formats import read_photos, read_places
from geodb.formats.read import records
from geodb.formats.read.layout import Layout
from geodb.formats.read.rows import check_rows
from geodb.formats.values import limits
from tests.formats.reading import read
from tests.formats.sheets import rows, write_xlsx

DEEP = 60_000
POINT = struct.pack("<BIdd", 1, 1, 2, 48)
DEEP_WKB = struct.pack("<BII", 1, 7, 1) * DEEP + POINT
BOMB = limits.SMALL_UNPACKED_BYTES + 2**20


@pytest.mark.parametrize(
    "cell",
    [
        "GEOMETRYCOLLECTION(" * DEEP + "POINT(2 48)" + ")" * DEEP,
        '{"type":"GeometryCollection","geometries":[' * 40_000 + "]}" * 40_000,
        DEEP_WKB.hex(),
    ],
    ids=["WKT", "GeoJSON", "WKB"],
)
def test_a_deep_geometry_costs_only_its_row(cell):
    photos, rejects = read(pl.DataFrame({"title": ["a", "b"], "wkt": ["POINT(2 48)", cell]}))
    assert (photos["lat"].to_list(), rejects) == ([48], [(2, "the location is not a point")])


@pytest.mark.parametrize("reader", [read, read_places])
def test_a_deep_geometry_in_a_geopackage(tmp_path, reader):
    path, table = tmp_path / "a.gpkg", pa.table({"name": ["a"], "geom": [POINT]})
    options = {"geometry_name": "geom", "geometry_type": "Unknown", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, path, layer_options={"SPATIAL_INDEX": "NO"}, **options)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE a SET geom = ?", [b"GP\0\1" + struct.pack("<i", 4326) + DEEP_WKB])
    with pytest.raises(InputError, match="nested"):
        reader(path)


@pytest.mark.parametrize("start", ["", '{"crs": "EPSG:3857", "features": [{"properties": '])
def test_deep_json(save, start):
    with pytest.raises(InputError, match="nested"):
        read(save(start + "[" * DEEP + "]" * DEEP))


def test_a_document_of_too_many_values(save):
    text = b"[" + b"{}," * (limits.MAX_DOCUMENT_VALUES // 2) + b"{}]"
    with pytest.raises(InputError, match="keys and values"):
        read(save(gzip.compress(text, 1)))


def test_a_feature_that_is_too_large(save, monkeypatch):
    monkeypatch.setattr("geodb.formats.read.files.geojson.MAX_FEATURE_BYTES", 1_000)
    feature = {"properties": {"title": "t" * 900}, "geometry": None}
    collection = {"crs": "EPSG:3857", "features": [feature] * 3}
    assert read(save(json.dumps(collection)))[0].height == 3
    feature["properties"]["more"] = [{}] * 100
    with pytest.raises(InputError, match="feature is larger"):
        read(save(json.dumps(collection)))


def test_long_json_lines_are_not_all_held_at_once(save, monkeypatch):
    monkeypatch.setattr("geodb.formats.read.streams.BLOCK_LENGTH", 10_000)
    to_column, held = records.to_column, []

    def counting(key, values, layout):
        held.append(len(values))
        return to_column(key, values, layout)

    monkeypatch.setattr(records, "to_column", counting)
    read(save((json.dumps({"title": "t", "more": [{}] * 1_000}) + "\n") * 30))
    assert (sum(held), max(held)) == (30, 3)


def test_long_rows_are_split_into_tags_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("geodb.formats.read.rows._PIECE_BYTES", 1_000)
    [chunk] = records.read_records([(n, {"tags": "a," * 100}, None) for n in range(20)], Layout())
    batches = list(check_rows([replace(chunk, rejects=[(99, "bad", "x")])], Layout()))
    assert [batch.photos.height for batch in batches] == [4] * 5
    assert sum(batch.rejects.height for batch in batches) == 1


def test_too_many_columns(save):
    with pytest.raises(InputError, match="50,000 columns"):
        read(save("title" + "," * limits.MAX_COLUMNS))


def test_a_cell_too_long_to_split():
    _, rejects = read(pl.DataFrame({"tags": ["a,b", "," * (limits.MAX_LINE_LENGTH + 1)]}))
    assert rejects == [(2, "a cell is longer than 2,000,000 characters")]


def test_a_workbook_with_a_huge_cell(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", {"a": rows({1: ["title"], 2: ["x" * BOMB]})})
    with pytest.raises(InputError, match="200 times its size"):
        read(path)


def test_a_workbook_with_a_cell_far_from_the_others(tmp_path):
    sheet = rows({1: ["title"]}) + rows({1_048_576: ["x"]}, ["CA"])
    with pytest.raises(InputError, match=r"over 1\.5 GB"):
        read(write_xlsx(tmp_path / "a.xlsx", {"a": sheet}))


@pytest.mark.parametrize("name", ["a.kmz", "a.geojson.gz"])
def test_places_that_unpack_to_too_much(tmp_path, name):
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(b" " * BOMB))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("doc.kml", b" " * BOMB)
    with pytest.raises(InputError, match="200 times its size"):
        read_places(tmp_path / name)


def test_a_huge_member_of_a_flickr_export_costs_only_itself(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("photo_1.json", '{"id": 1, "name": "a"}')
        archive.writestr("photo_2.json", " " * limits.MAX_LINE_LENGTH + "{}")
    assert read(tmp_path / "a.zip")[1] == [(2, "the file is larger than 2,000,000 bytes")]


@pytest.mark.parametrize(("length", "count"), [(BOMB, 1), (500_000, 5_000)])
@pytest.mark.parametrize("compression", ["zstd", "snappy"])
def test_parquet_with_a_huge_cell_or_a_long_one_in_every_row(tmp_path, length, count, compression):
    titles = pa.DictionaryArray.from_arrays([0] * count, ["x" * length])
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"title": titles}), path, compression=compression, store_schema=False)
    with pytest.raises(InputError, match=r"too large|times its size"):
        read(path)


def test_sqlite_with_a_huge_cell(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript(
            "CREATE TABLE a (id, title); INSERT INTO a VALUES (1, zeroblob(9000000))"
        )
    with pytest.raises(InputError, match="too big"):
        next(read_photos(tmp_path / "a.db"))
