"""Seeded noise for geodb's own parsers. Each must give photos, rejects or an `InputError`."""

import json
import random
import re
from contextlib import suppress

import polars as pl
import pytest
import shapely

from geodb.errors import InputError
from geodb.formats import read_photos
from geodb.formats.read.batch import PHOTO_SCHEMA
from geodb.formats.read.layout import Layout
from geodb.formats.values import bounds
from geodb.formats.values.limits import MAX_NESTING

SEEDS = range(3)
NOISE = [*"\0\t\n\r \"'\\,;|/:.-+?~%[](){}0159xXTZé東٣²😀", "1e999", "null", "ca.", "99999", "||"]
CELLS = {
    "date": ["2020-02-13T17:05:09+02:00", "13/2/20 5:05 pm", "ca. 189-?", "1890-95", "8 May 1945"],
    "tags": ['"a, b",c', "a;b|c", '["a\\u00e9", null]', "{a,'b'}", "People|Ann, x"],
    "HierarchicalSubject": ["People|Ann, Places/Oslo"],
    "people": ["Lee, Ann; Bo"],
    "lat": ["33°30'15\" S", "45,76"],
    "lat_ref": ["South"],
    "utc_offset": ["+02:00"],
    "georeferenceProtocol": ["by geodb at 45.76 2"],
    "wkt": ["POINT (2 48)", "48, 2", shapely.Point(2, 48).wkb_hex, '{"type":"Point"}'],
}
FEATURE = {
    "id": 1,
    "properties": {"tags": ["a"]},
    "geometry": {"type": "Point", "coordinates": [2, 48]},
}
EXIF = {"photo_metadata": {"exif_data": [{"latitude": 48, "longitude": 2}]}}
DOCUMENTS = [
    {"photos": {"photo": [{"id": 1, "secret": 1, "tags": "a b", "title": {"_content": "<b>t"}}]}},
    {
        "id": 1,
        "name": "n",
        "geo": [{"latitude": "4800", "longitude": "2"}],
        "dates": {"taken": "1905"},
    },
    {"title": "t", "media": [{"uri": "a", "creation_timestamp": 1, "media_metadata": EXIF}]},
    {"SourceFile": "a", "XMP:Subject": ["a"], "XMP:PersonInImage": "b", "EXIF:Make": "c"},
    {"crs": {"properties": {"name": "EPSG:3857"}}, "features": [FEATURE]},
]
FILES = [
    'id,title,tags,lat,lon\n1,"a\n""b""","c,d",48,2\n2,e,f,,\n',
    "\t".join(["1", "1@N00", *["a%C3%A9+b"] * 8, "2", "48", "16", "http://a", *[""] * 9]),
    *map(json.dumps, DOCUMENTS),
]


def garbled(rng, text):
    for _ in range(rng.randrange(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *NOISE]) + text[at + rng.randrange(3) :]
    return text


def retyped(rng, value):
    if rng.random() < 0.1:
        return rng.choice([None, True, 10**30, -1.5, "", "x", [], [[]], [None], {}, {"id": {}}])
    if isinstance(value, dict):
        return {key: retyped(rng, inner) for key, inner in value.items()}
    return [retyped(rng, inner) for inner in value] if isinstance(value, list) else value


def checked(source, **options):
    batches = list(read_photos(source, Layout(**options)))
    for photos in (batch.photos for batch in batches):
        assert photos.schema == PHOTO_SCHEMA
        assert not photos["ref"].has_nulls()
        assert (photos["lat"].abs() <= 90).all()
        assert (photos["taken"].is_null() == photos["taken_precision"].is_null()).all()
        for interval in photos["taken_precision"].drop_nulls():
            assert re.fullmatch(r"(?: ?[1-9]\d* (?:year|month|day|minute|second)s?)+", interval)
    return sum(batch.photos.height + batch.rejects.height for batch in batches)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("column", CELLS)
def test_no_cell_loses_a_row(column, seed):
    rng = random.Random(seed)
    cells = [garbled(rng, rng.choice(CELLS[column])) for _ in range(150)]
    # Enough good rows that the table as a whole is not refused.
    table = pl.DataFrame({"title": "t", column: cells + CELLS[column][:1] * 200})
    named = {"point": "wkt"} if column == "wkt" else {"lat": "lat", "lon": "lon"}
    table = table.with_columns(pl.lit("2").alias(name) for name in ("lat", "lon") if name != column)
    separator = [",", " ", "[]"][seed % 3]
    assert checked(table, columns=named, day_first=True, tag_separator=separator) == table.height


@pytest.mark.parametrize("seed", SEEDS)
def test_garbled_and_retyped_files(save, seed):
    rng, read = random.Random(seed), 0
    texts = [garbled(rng, text) for text in FILES * 3]
    for text in texts + [json.dumps(retyped(rng, document)) for document in DOCUMENTS * 4]:
        with suppress(InputError):
            read += checked(save(text))
    assert read > 5


@pytest.mark.parametrize("seed", SEEDS)
def test_nesting_is_found_behind_any_geometry(seed):
    rng = random.Random(seed)
    kinds = ["POINT (1 2)", "LINESTRING Z (1 2 3, 4 5 6)", "MULTIPOLYGON (((0 0, 0 1, 1 1, 0 0)))"]
    shapes = shapely.set_srid(
        shapely.from_wkt([*kinds, "POINT ZM (1 2 3 4)", "POLYGON EMPTY"]), 4326
    )

    def nested(depth):
        wkb = shapes[0].wkb
        for _ in range(depth):
            form = rng.choice([{"flavor": "iso"}, {"include_srid": True}])
            first = shapely.to_wkb(rng.choice(shapes), byte_order=rng.randrange(2), **form)
            wkb = b"\1\7\0\0\0\2\0\0\0" + first + wkb
        return wkb

    shallow = nested(MAX_NESTING - 5)
    bounds.check_wkb(shallow)
    bounds.check_wkb(shallow[: rng.randrange(1_000, len(shallow))])
    with pytest.raises(InputError, match="nested"):
        bounds.check_wkb(nested(MAX_NESTING))


@pytest.mark.parametrize("seed", SEEDS)
def test_brackets_in_json_strings_are_not_nesting(save, monkeypatch, seed):
    rng, value = random.Random(seed), 0
    monkeypatch.setattr(bounds, "_JSON_BLOCK", 7)
    for _ in range(MAX_NESTING):
        value = ["".join(rng.choices('[]{}"\\', k=6)), value]
    bounds.check_json(save(json.dumps(value)), 10**6)
    with pytest.raises(InputError, match="nested"):
        bounds.check_json(save(json.dumps([value])), 10**6)
