import csv
import json
import random

import polars as pl
import pytest
from shapely.geometry import box, mapping

import geodb
from geodb.errors import InputError
from geodb.store.loading.importing import Loaded
from tests.helpers import add, rows, value

PHOTOS = "id,tags,lat,lon\n1,paris,48.85,2.35\n2,rome,,\n3,oslo,,\n"
UNMATCHED = "SELECT ref, tags, ST_AsText(geom) FROM geodb.unmatched_location"


def points(db):
    return [point for (point,) in rows(db, "SELECT ST_AsText(geom) FROM geodb.photo ORDER BY ref")]


@pytest.fixture
def load(empty_url, tmp_path):
    def write_and_import(text, name="photos.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return geodb.import_photos(path, db=empty_url, **options)

    return write_and_import


def test_importing_twice_touches_no_row(load, empty):
    assert load(PHOTOS).sources == [Loaded("photos", 3, 0, 0)]
    before = rows(empty, "SELECT ctid, * FROM geodb.photo")
    assert load(PHOTOS).sources == [Loaded("photos", 0, 0, 3)]
    assert rows(empty, "SELECT ctid, * FROM geodb.photo") == before


def test_only_the_files_own_fields_are_updated(load, empty):
    load(PHOTOS)
    assert load("id,title\n1,Seine\n4,New\n").sources == [Loaded("photos", 1, 1, 0)]
    first = "SELECT tags, title, ST_AsText(geom) FROM geodb.photo WHERE ref = '1'"
    assert value(empty, first) == (["paris"], "Seine", "POINT(2.35 48.85)")


def test_an_accepted_location_outlasts_imports(load, empty, empty_url):
    load(PHOTOS)
    geodb.accept("2", lat=41.9, lon=12.5, db=empty_url)
    assert load(PHOTOS).sources[0].unchanged == 3
    load(PHOTOS.replace("rome,,", "roma,41,12"))
    second = "SELECT tags, ST_AsText(geom) FROM geodb.photo WHERE ref = '2'"
    assert value(empty, second) == (["roma"], "POINT(12.5 41.9)")


def test_an_import_replaces_only_the_locations_that_it_wrote(load, empty):
    located = "id,tags,lat,lon\n1,paris,48,2\n2,rome,,\n3,oslo,59,10\n4,lima,-12,-77\n"
    load(located)
    empty.execute("UPDATE geodb.photo SET geom = 'POINT(5 6)' WHERE ref IN ('2', '3')")
    add(empty, ["quito"], source="photos", ref="5", geom="SRID=4326;POINT(5 6)")
    assert load(located).sources == [Loaded("photos", 0, 0, 4)]
    load("id,tags,lat,lon\n1,paris,49,3\n2,rome,41,12\n3,oslo,,\n4,lima,,\n5,quito,,\n")
    by_hand = "POINT(5 6)"
    assert points(empty) == ["POINT(3 49)", by_hand, by_hand, None, by_hand]
    empty.execute("UPDATE geodb.photo SET geom = NULL WHERE ref = '3'")
    load(located)
    assert points(empty)[2] == "POINT(10 59)"


def test_a_reused_id_gives_up_its_accepted_location_until_the_photo_returns(
    load, empty, empty_url, caplog
):
    load(PHOTOS)
    geodb.accept("2", lat=41.9, lon=12.5, db=empty_url)
    for _ in range(2):
        load(PHOTOS.replace("rome,,", "tokyo,35,139"))
    assert points(empty)[1] == "POINT(139 35)"
    assert caplog.text.count("placed by hand: '2'.") == 1
    assert rows(empty, UNMATCHED) == [("2", ["rome"], "POINT(12.5 41.9)")]

    geodb.accept("2", lat=35.7, lon=139.7, db=empty_url)
    load(PHOTOS)
    assert points(empty)[1] == "POINT(12.5 41.9)"
    assert value(empty, "SELECT accepted FROM geodb.photo WHERE ref = '2'")
    assert rows(empty, UNMATCHED) == [("2", ["tokyo"], "POINT(139.7 35.7)")]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("Harbour at dawn,bergen;boat,", "Fishing deployment leaving port,bergen;boat,", True),
        ("Harbour,,", "The harbor of Bergen,norway,", True),
        ("Bergen harbour,,", ",bergen;harbour,", True),
        ("Harbour,,2020-05-01 10:11:12", "Fish market,,2020-05-01 10:11:12", True),
        ("Harbour,,1950-01-01", "Harbour,,1960-01-01", True),
        ("Untitled,scan;bergen,", "Untitled,scan;lima,", False),
        ("Harbour,archive;scan,", "Desert,archive;scan,", False),
        ("Untitled,,2020-05-01 10:11:12", "Untitled,,2023-01-02 03:04:05", False),
        ("Москва,,", "Казань,,", False),
    ],
)
def test_an_edit_is_told_from_another_photo(load, empty, empty_url, before, after, same):
    others = "".join(f"{n},Untitled,archive;scan,\n" for n in range(2, 9))
    load(f"id,title,tags,taken\n1,{before}\n{others}")
    geodb.accept("1", lat=6, lon=5, db=empty_url)
    load(f"id,title,tags,taken\n1,{after}\n{others}")
    assert (points(empty)[0], len(rows(empty, UNMATCHED))) == (
        ("POINT(5 6)", 0) if same else (None, 1)
    )


def test_a_writer_keeps_locations_through_a_router(empty_url, empty, clone, empty_template):
    def load(**columns):
        frame = pl.DataFrame({"id": [1, 2, 3], "lat": [1.0, None, None], "lon": [2.0, None, None]})
        geodb.import_photos(frame.with_columns(**columns), source="mine", db=writer)

    writer = f"{empty_url}&options=-crole%3Dgeodb_writer"
    with clone(empty_template) as one, clone(empty_template) as two:
        geodb.create_shards([one, two], db=empty_url)
        load(title=pl.Series(["Paris", "Rome", "Oslo"]))
        empty.execute("UPDATE geodb.photo SET geom = 'POINT(5 6)' WHERE ref <> '1'")
        load(title=pl.Series(["Paris", "Roma", "Lima"]), lat=pl.col("lat") + 1)
        assert points(empty) == ["POINT(2 2)", "POINT(5 6)", None]
        load(title=pl.Series(["Paris", "Rome", "Oslo"]))
        assert points(empty) == ["POINT(2 1)", "POINT(5 6)", "POINT(5 6)"]


@pytest.mark.parametrize(
    ("first", "second", "source"),
    [
        ("Untitled, Untitled, Untitled, Rome,", "Untitled, Untitled, Untitled, Lima,", "photos-2"),
        ("Untitled,ann Untitled,ann", "Untitled,bob Untitled,bob", "photos-2"),
        ("Untitled, Untitled, Rome,", "Untitled, Untitled,", "photos-2"),
        ("Untitled, Untitled, Rome,", "Untitled, Untitled, Rome, Oslo,", "photos"),
        ("Untitled,ann Untitled,bob", "Untitled,ann Untitled,bob Oslo,", "photos"),
        ("Untitled, Untitled,", "Untitled, Untitled,", "photos"),
    ],
)
def test_text_that_many_rows_share_makes_no_copy(load, first, second, source):
    for folder, listed in [("a", first), ("b", second)]:
        lines = "".join(f"{n},{row}\n" for n, row in enumerate(listed.split()))
        (loaded,) = load(f"id,title,owner\n{lines}", f"{folder}/photos.csv").sources
    assert loaded.source == source


@pytest.mark.parametrize(
    ("names", "shift", "source"),
    [
        (["Untitled", "Untitled"], 0, "wards"),
        (["Untitled", "Untitled"], 0.1, "wards-2"),
        (["North", "South"], 0.1, "wards"),
        (["North", "South"], 0.9, "wards-2"),
    ],
)
def test_a_name_that_many_places_share_makes_no_copy(empty_url, tmp_path, names, shift, source):
    for folder, west in [("a", 1), ("b", 1 + shift)]:
        features = [
            {"type": "Feature", "properties": {"name": name}, "geometry": mapping(outline)}
            for n, name in enumerate(names)
            for outline in [box(west, 5 * n, west + 1, 5 * n + 1)]
        ]
        path = tmp_path / folder / "wards.geojson"
        path.parent.mkdir()
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        loaded = geodb.load_places(path, db=empty_url)
    assert loaded.source == source


def test_a_namesake_gets_its_own_source_and_a_moved_file_keeps_its(load, empty, empty_url):
    other = "id,tags\n1,lima\n2,quito\n"
    load(PHOTOS, "a/photos.csv")
    assert load(other, "b/photos.csv").sources == [Loaded("photos-2", 2, 0, 0)]
    assert load(PHOTOS.replace("oslo", "bergen"), "c/photos.csv").sources == [
        Loaded("photos", 0, 1, 2)
    ]
    assert load(other, "d/photos.csv").sources == [Loaded("photos-2", 0, 0, 2)]
    with pytest.raises(InputError, match=r"2 photos have the ref '1'.*photos, photos-2"):
        geodb.accept("1", lat=1, lon=1, db=empty_url)


@pytest.mark.parametrize("existing", [False, True])
def test_of_rows_with_one_id_the_first_stands(load, empty, tmp_path, existing):
    if existing:
        load("id,tags\n1,old\n")
    result = load("id,tags\n1,paris\n1,paris\n1,rome\n2,oslo\n", rejects=tmp_path / "bad.csv")
    assert [(kind.count, kind.lines) for kind in result.rejected] == [(1, [4])]
    assert result.sources == [Loaded("photos", 2 - existing, existing, 1)]
    assert value(empty, "SELECT tags FROM geodb.photo WHERE ref = '1'") == ["paris"]
    assert "rome" in (tmp_path / "bad.csv").read_text()


def test_files_of_one_source_do_not_overwrite_each_other(empty_url, empty):
    frames = [pl.DataFrame({"id": [1, n], "tags": [tag, tag]}) for n, tag in [(2, "a"), (3, "b")]]
    result = geodb.import_photos(frames, source="all", db=empty_url)
    assert [kind.count for kind in result.rejected] == [1]
    stored = rows(empty, "SELECT ref, tags[1] FROM geodb.photo ORDER BY ref")
    assert stored == [("1", "a"), ("2", "a"), ("3", "b")]


def test_bad_rows_are_written_as_text_and_good_ones_load(load, tmp_path):
    result = load(PHOTOS + "=4,x,123,2\n", rejects=tmp_path / "bad.csv")
    assert result.sources[0].added == 3
    (row,) = csv.DictReader((tmp_path / "bad.csv").read_text().splitlines())
    assert (row["line"], row["text"]) == ("5", "'=4,x,123,2")
    assert "latitude" in row["reason"]


def test_one_wrong_file_loads_none(empty_url, empty, tmp_path):
    (tmp_path / "good.csv").write_text(PHOTOS + "4,x,123,2\n")
    (tmp_path / "wrong.csv").write_text("id,lat,lon\n1,2,3\n")
    files = sorted(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"wrong\.csv.*Nothing was imported"):
        geodb.import_photos(files, rejects=tmp_path / "bad.csv", db=empty_url)
    assert value(empty, "SELECT count(*) FROM geodb.photo") == 0
    assert sorted(tmp_path.iterdir()) == files


def test_any_text_arrives_as_it_is(empty_url, empty):
    rng = random.Random(0)

    def text():
        return "a" + "".join(rng.choices([*"\\\"',{}.N é東", "NULL"], k=6)) + "z"

    tags = [[f"{text()}{n}" for n in range(rng.randrange(3))] for _ in range(200)]
    frame = pl.DataFrame({"id": range(200), "tags": tags, "title": [text() for _ in tags]})
    geodb.import_photos(frame, db=empty_url)
    stored = rows(empty, "SELECT tags, title FROM geodb.photo ORDER BY id")
    assert stored == frame.select("tags", "title").rows()


def test_a_changed_row_is_scored_again_without_plpython(plain_url):
    for tag, lon in [("tokyo", 139.7), ("lisbon", -9.1)]:
        frame = pl.DataFrame({"id": ["x"], "tags": [tag]})
        assert geodb.import_photos(frame, source="mine", db=plain_url).scored == 1
        assert geodb.estimates(source="mine", db=plain_url)["lon"].item() == pytest.approx(
            lon, abs=1
        )
    assert "Japan" in geodb.locate("tokyo", db=plain_url).place


def test_every_real_format_imports_without_options(shared, empty_url):
    result = geodb.import_photos(sorted((shared / "formats").iterdir()), db=empty_url)
    assert all(one.added for one in result.sources)
    assert not result.rejected


def test_importing_and_scoring_leave_the_density_current(trained_url, trained):
    def counts():
        return rows(trained, "SELECT sum(known), sum(expected) FROM geodb.density")[0]

    known, expected = counts()
    located = pl.DataFrame({"tags": ["a,b"], "lat": [48.85], "lon": [2.35]})
    geodb.import_photos(located, source="located", db=trained_url)
    assert counts() == (known + 1, pytest.approx(expected, abs=0.1))
    unlocated = pl.DataFrame({"id": range(20), "tags": "tokyo,japan"})
    geodb.import_photos(unlocated, source="unlocated", score=False, db=trained_url)
    geodb.score(db=trained_url)
    assert 15 < counts()[1] - expected < 20.1
