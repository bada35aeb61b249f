from datetime import datetime

import polars as pl
import pytest

from geodb.errors import InputError
from geodb.formats import read_photos
from geodb.limits import MAX_TAG_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH
from tests.formats.reading import read


def frame(**columns):
    return pl.DataFrame(columns).with_columns(caption=pl.lit("c"))


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (" a , New York,,", ["a", "New York"]),
        ("Paris, France; night", ["Paris, France", "night"]),
        ("a|b c", ["a", "b c"]),
        ('night "new york" snow park', ["night", "new york", "snow", "park"]),
        ("#a #b", ["#a", "#b"]),
        ("Central Park", ["Central Park"]),
        (r'["a,b", "caf\u00e9 \"x\"", 2019, null]', ["a,b", 'café "x"', "2019"]),
        ("['a', \"l'eau\"]", ["a", "l'eau"]),
        (r"""{a,"b, c",NULL,l'eau,"d\\e"}""", ["a", "b, c", "l'eau", "d\\e"]),
        ("{}", []),
        (None, []),
    ],
)
def test_tag_lists(cell, tags):
    assert read(frame(tags=[cell]))[0]["tags"].to_list() == [tags]


def test_a_rare_semicolon_does_not_split_a_comma_list():
    assert read(frame(tags=["a,b", "c,d", "e;f"]))[0]["tags"][2].to_list() == ["e;f"]


def test_two_lower_case_words_are_ambiguous():
    with pytest.raises(InputError, match="one tag or several"):
        read(frame(tags=["central park"]))
    assert read(frame(tags=["central park"]), tag_separator=" ")[0]["tags"].list.len()[0] == 2


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("2020-02-13 17:05:09.0", (2020, 2, 13, 17, 5, 9)),
        ("2020-02-13T17:05:09+02:00", (2020, 2, 13, 17, 5, 9)),
        ("2020:02:13 17:05:09", (2020, 2, 13, 17, 5, 9)),
        ("2/13/2020 5:05 PM", (2020, 2, 13, 17, 5)),
        ("13/02/2020 12:05 am", (2020, 2, 13, 0, 5)),
        ("01.02.2020", (2020, 2, 1)),
        ("13-Feb-98", (1998, 2, 13)),
        ("Thursday, February 13th, 2020", (2020, 2, 13)),
        ("20200213", (2020, 2, 13)),
        ("43874.5", (2020, 2, 13, 12)),
        ("1581613509", (2020, 2, 13, 17, 5, 9)),
        ("1915-00-01", (1915, 1, 1)),
        ("1915", (1915, 1, 1)),
        ("0000-00-00 00:00:00", None),
    ],
)
def test_dates(text, taken):
    assert read(frame(taken=[text]))[0]["taken"][0] == (taken and datetime(*taken))


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match="01/02/2020"):
        read(frame(taken=["01/02/2020"]))
    assert read(frame(taken=["01/02/2020"]), day_first=False)[0]["taken"][0].month == 1
    assert read(frame(taken=["01/02/2020", "13/02/2020"]))[0]["taken"][0].month == 2


@pytest.mark.parametrize(
    ("lat", "lon", "expected"),
    [
        ("0", "0.0", (None, None)),
        ("51.48", "0", (51.48, 0)),
        ("−33,5", "+151,25", (-33.5, 151.25)),
        ("33°30'S", "70 deg 15' 36.00\" W", (-33.5, -70.26)),
        ("N 48.5", "2.25° E", (48.5, 2.25)),
    ],
)
def test_coordinates(lat, lon, expected):
    assert read(frame(lat=[lat], lon=[lon]))[0].select("lat", "lon").row(0) == pytest.approx(
        expected
    )


def test_points_in_one_column():
    points = ["POINT (2 48)", "48, 2", "0101000020E610000000000000000000400000000000004840", None]
    photos, _ = read(frame(geom=points), columns={"point": "geom"})
    assert photos.select("lon", "lat").rows() == [(2, 48)] * 3 + [(None, None)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"lat": "123"}, "latitude is outside"),
        ({"lon": "inf"}, "longitude is outside"),
        ({"lat": "north"}, "latitude is not a number"),
        ({"lat": "45.123.456"}, "latitude is not a number"),
        ({"lat": "45 E"}, "latitude is not a number"),
        ({"lon": ""}, "only one of"),
        ({"title": "a\0b"}, "NUL"),
        ({"tags": "a\0b"}, "NUL"),
        ({"taken": "2020-02-30"}, "date"),
        ({"id": "1.57958E+10"}, "rounded the id"),
        ({"accuracy": "99"}, "accuracy"),
        ({"tags": "a;" * (MAX_TAGS + 1)}, "more than 1,000 tags"),
        ({"tags": "a" * (MAX_TAG_LENGTH + 1)}, "a tag is longer"),
        ({"title": "a" * (MAX_TEXT_LENGTH + 1)}, "title"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line_and_text(save, change, reason):
    good = {"id": "1", "lat": "45.76", "lon": "4.83", "tags": "a;b", "title": "", "taken": ""}
    good["accuracy"] = "16"
    lines = [",".join(cells) for cells in (good, good.values(), (good | change).values())]
    [batch] = read_photos(save("\n".join(lines)))
    [(line, why, text)] = batch.rejects.rows()
    assert (batch.photos.height, line, text) == (1, 3, lines[2].replace("\0", "\\0"))
    assert reason in why


def test_accuracy_in_metres_is_not_taken_for_flickr_levels():
    photos, rejects = read(frame(lat=[45.76] * 3, lon=[4.83] * 3, accuracy=[5, 30, 120]))
    assert (photos["accuracy"].to_list(), rejects) == ([None] * 3, [])


@pytest.mark.parametrize("city", [(139.7, 35.7), (-73.98, 40.75), (4.83, 45.76)])
def test_swapped_coordinates_are_refused(city):
    lon, lat = ([degrees + step / 1000 for step in range(5)] for degrees in city)
    assert read(frame(lon=lon, lat=lat))[0].height == 5
    with pytest.raises(InputError, match="swapped"):
        read(frame(lon=lat, lat=lon))


def test_naming_both_columns_allows_a_remote_place():
    table = frame(lon=[40.75] * 3, lat=[-73.98] * 3)
    assert read(table, columns={"lon": "lon", "lat": "lat"})[0].height == 3


def test_a_few_impossible_latitudes_are_only_bad_rows():
    photos, rejects = read(frame(lon=[4.83] * 5, lat=[45.76, 123, 45.76, 123, 123]))
    assert (photos.height, len(rejects)) == (2, 3)


def test_rows_without_ids_get_stable_and_distinct_refs(save):
    refs = read(pl.DataFrame({"tags": ["a,b", "c"] * 30_000}))[0]["ref"]
    assert refs.n_unique() == 60_000
    assert refs[-2] == f"{refs[0]}-30000"
    assert read(save("Keywords\nc\na;b\n"))[0]["ref"].to_list() == [refs[1], refs[0]]
    assert refs[0] == "7a106050cbccbe34"


def test_ids_that_were_taken_for_numbers():
    refs = read(frame(id=["12.0", "6,985,418", "99.123.456", "007"]))[0]["ref"]
    assert refs.to_list() == ["12", "6985418", "99.123.456", "007"]
