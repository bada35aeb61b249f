import csv
import random

import polars as pl
import pytest

import geodb
from geodb.errors import InputError
from geodb.store.importing import Loaded
from tests.helpers import rows, value

PHOTOS = "id,tags,lat,lon\n1,paris,48.85,2.35\n2,rome,,\n3,oslo,,\n"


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
