import polars as pl
import pytest

from geodb.errors import InputError
from geodb.formats import read_photos
from geodb.formats.values.limits import MAX_TAG_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH
from tests.formats.reading import read


def frame(**columns):
    return pl.DataFrame(columns).with_columns(caption=pl.lit("c"))


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (" a , New York,,", ["a", "New York"]),
        ("Paris, France; night", ["Paris, France", "night"]),
        ("a|b c", ["a", "b c"]),
        ("Ships, sailing||fish", ["Ships, sailing", "fish"]),
        ("Graz (Austria)--Parks, gardens, etc.", ["Graz (Austria)--Parks, gardens, etc."]),
        ('"Paris, Texas", "a ""b"" c","Joy" at 5', ["Paris, Texas", 'a "b" c', '"Joy" at 5']),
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


def test_ids_keep_their_spelling_unless_they_are_numbers():
    ids = ["1987.0", "1987", "1,987", "99.123.456", "007"]
    assert read(frame(id=ids))[0]["ref"].to_list() == ids
    assert read(frame(id=[1987.0, 1987.5]))[0]["ref"].to_list() == ["1987", "1987.5"]


def test_a_camera_and_people_do_not_change_the_ref_of_a_row_without_one():
    plain = frame(tags=["Ann,snow"])
    more = plain.with_columns(people=pl.lit("Ann"), camera=pl.lit("Leica M6"))
    assert read(more)[0].select("ref", "tags").row(0) == (read(plain)[0]["ref"][0], ["snow"])
