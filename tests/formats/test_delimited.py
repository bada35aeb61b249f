import bz2
import csv
import gzip
import io
import random
import sys
from datetime import datetime

import pytest

from geodb.errors import InputError
from geodb.formats import read_photos
from geodb.formats.read import streams
from geodb.formats.read.batch import PHOTO_SCHEMA
from geodb.formats.values.limits import MAX_LINE_LENGTH
from tests.formats.reading import read

CLEAN = """id,owner,lat,lon,tags,title,taken
007,ann,45.76,4.83,"lyon,Rhône",Quai,2020-02-13
8,bob,,,"night,New York",,
"""
SHOWN = ["ref", "owner", "tags", "title", "caption", "taken", "url", "lon", "lat", "accuracy"]
ROWS = [
    ("007", "ann", ["lyon", "Rhône"], "Quai", None, datetime(2020, 2, 13), None, 4.83, 45.76, None),
    ("8", "bob", ["night", "New York"], None, None, None, None, None, None, None),
]
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title and blank rows": "My photos,,\n\n" + CLEAN.replace("\n8", "\n,,,,,,\n\n8"),
    "separator hint": "sep=,\n" + CLEAN,
    "header repeated": CLEAN.replace("\n8", "\nid,owner,lat,lon,tags,title,taken\n8"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "semicolons": "Photo ID;User_ID;Latitude (°);LNG;Keywords;TITLE;Date Taken\n"
    "007;ann;45,76;4,83;lyon, Rhône;Quai;13.02.2020\n8;bob;NA;NA;night, New York;;\n",
    "spaces after commas": "id, owner, lat, lon, tags, title, taken\n"
    '007, ann, 45.76, 4.83, "lyon,Rhône", Quai, 13/2/20\n8, bob, 0, 0, "night,New York", , \n',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(save, way):
    photos, rejects = read(save(SAVED[way]))
    assert photos.schema == PHOTO_SCHEMA
    assert (photos.select(SHOWN).rows(), rejects) == (ROWS, [])


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read("-")[0].select(SHOWN).rows() == ROWS
    assert not sys.stdin.closed


def test_fields_are_those_that_the_file_has(save):
    [batch] = read_photos(save("id,tags\n1,a\n"))
    assert (batch.fields, batch.progress) == ({"ref", "tags"}, 1.0)


def test_a_header_alone_is_no_photos(save):
    assert read(save("id,tags\n"))[0].height == 0


def test_named_columns_outrank_usual_ones(save):
    path = save("id,tags,Mots,date\n1,x,a/b,spring\n")
    photos, _ = read(path, columns={"tags": "mots", "taken": ""}, tag_separator="/")
    assert photos.select("tags", "taken").rows() == [(["a", "b"], None)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="not utf-8"):
        read(path)
    assert read(path, encoding=encoding)[0].select(SHOWN).rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,lat,lon\n1,2,3\n", "no tags, title or caption column"),
        ("id,tags,lat\n1,a,3\n", "no lon column"),
        ("id,tags,Tags\n1,a,b\n", "same name"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("tags,lat,lon\n" + "a,45,76,4,83\n" * 30, "more cells"),
        ("tags,x,y\na,842000,6519000\n", "must be degrees"),
    ],
)
def test_a_wrong_file_names_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read(save(content))


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "missing.csv")


def test_a_broken_line_costs_only_itself(save):
    long = "x" * MAX_LINE_LENGTH
    text = (
        f'id,title,tags\n1,"open,a\n2,"two\nlines",b\n3,short\n4,"Joy" at 5,c\n5,{long},d\n6,,e\n'
    )
    photos, rejects = read(save(text))
    assert photos.select("line", "title").rows() == [
        (3, "two\nlines"),
        (6, '"Joy" at 5'),
        (8, None),
    ]
    assert rejects == [
        (2, "a quote is not closed"),
        (5, "fewer cells than the header"),
        (7, streams.TOO_LONG),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_text_survives_with_its_line_number_across_blocks(save, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(streams, "BLOCK_LENGTH", rng.choice([300, 2_000, 100_000]))
    file, expected = io.StringIO(), []
    writer = csv.writer(file, delimiter=rng.choice(",;\t|"), lineterminator="\n")
    writer.writerow(["id", "title", "other"])
    for number in range(60):
        title, other = ("".join(rng.choices('a é,;\t|"\n\\東', k=rng.randrange(9))) for _ in "12")
        expected.append((file.getvalue().count("\n") + 1, str(number), title.strip() or None))
        writer.writerow([number, title, other])
        if seed % 2 and rng.random() < 0.1:
            file.write("\n")
    photos, rejects = read(save(file.getvalue()))
    assert (photos.select("line", "ref", "title").rows(), rejects) == (expected, [])
