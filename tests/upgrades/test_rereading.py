"""Importing again a file that 89f974a misread finds the same photos, and corrects them."""

import shutil

import pytest

import geodb
from tests.helpers import connect, rows
from tests.upgrades.misread import FILES

pytestmark = pytest.mark.parametrize("filled", ["89f974a"], indirect=True)

PHOTOS = """SELECT id, ref, title, tags, ST_AsText(geom) FROM geodb.photo
            WHERE source = %s ORDER BY id"""
ACCEPTED, EDITED = "POINT(5 6)", "POINT(7 8)"
# The photos that were stored, in their order, and then the new ones. None stands for a digest.
RIGHT = {
    "decimals.csv": [
        ("1987.0", "Harbour at dawn", [], ACCEPTED),
        ("2001.0", "Untitled", [], None),
        ("2002.0", "Untitled", [], ACCEPTED),
        ("1987", "Market square", [], None),
    ],
    "specimens.csv": [
        ("2", "Oak in winter", [], ACCEPTED),
        ("1", "Birch by the lake", [], None),
        ("urn:c", "Fern", [], None),
        ("urn:d", "Moss on a stone", [], None),
    ],
    "hemispheres.csv": [
        ("a", "Santiago", [], "POINT(-70.66 -33.45)"),
        ("b", "Lima", [], EDITED),
        ("c", "Nowhere", [], EDITED),
        ("d", "Quito", [], ACCEPTED),
    ],
    "unnamed.csv": [
        (None, "Plaza", ["chile"], "POINT(-70.66 -33.45)"),
        (None, "Plaza", ["chile"], "POINT(-73.05 -36.83)"),
        (None, "Fjord", ["norway"], ACCEPTED),
        (None, "Main street", ["Paris, Texas", "usa"], None),
        (None, "Same as ever", ["oslo"], "POINT(10.7 59.9)"),
    ],
    "aggregated.csv": [
        ("a", "Bergen harbour", [], None),
        ("b", "Oslo fjord", [], "POINT(10.7 59.9)"),
        ("c", "Tromso", [], EDITED),
    ],
    "clips": [("v.mp4", "Ferry", [], ACCEPTED)],
    "dated.csv": [(None, "Pier", [], ACCEPTED), (None, "Dock", [], None), (None, "Quay", [], None)],
    "exported.csv": [("-1", "-Bergen", ["=x"], ACCEPTED)],
    "instagram_posts_1.json": [
        ("0.jpg", "Zürich im Regen", [], None),
        ("1.jpg", "Москва", [], None),
        ("2.jpg", "Zürich im Regen", [], None),
    ],
}


@pytest.fixture(scope="module")
def files(filled):
    return filled.upgraded("files")


@pytest.fixture(scope="module")
def router(filled):
    return filled.upgraded("files_router")


@pytest.fixture
def url(filled, files):
    with filled.copy("files", "reread") as copy:
        yield copy


def reread(url, path, **options):
    """Import twice, and check that the photos are the stored ones, with the right values."""
    with connect(url) as db:
        before = rows(db, PHOTOS, path.stem)
        geodb.import_photos(path, db=url, **options)
        after = rows(db, PHOTOS, path.stem)
        (again,) = geodb.import_photos(path, db=url, **options).sources
        assert not rows(db, "TABLE geodb.unmatched_location")
    assert (again.source, again.added, again.updated) == (path.stem, 0, 0)
    assert [photo[0] for photo in after[: len(before)]] == [photo[0] for photo in before] != []
    found = [(ref if len(ref) < 16 else None, *values) for _, ref, *values in after]
    assert found == RIGHT[path.name]


@pytest.mark.parametrize("name", RIGHT)
def test_a_file_is_read_again(filled, url, name):
    reread(url, filled.folder / "misread" / name)


@pytest.mark.parametrize("name", ["specimens.csv", "unnamed.csv"])
def test_also_through_a_router(filled, router, name):
    reread(f"{router} options=-crole=geodb_writer", filled.folder / "misread" / name)


@pytest.mark.parametrize("name", ["specimens.csv", "unnamed.csv", "instagram_posts_1.json"])
def test_also_after_it_has_moved(filled, url, tmp_path, name):
    shutil.copy(filled.folder / "misread" / name, tmp_path)
    reread(url, tmp_path / name)


def test_locations_that_the_file_does_not_give_are_reported_once(filled, url, caplog):
    reread(url, filled.folder / "misread" / "hemispheres.csv")
    assert caplog.text.count("such as 'b', 'c'.") == 1


def test_a_workbook_gets_its_own_calendar(filled, url):
    taken = "SELECT id, taken::text, accepted FROM geodb.photo WHERE source = 'mac' ORDER BY id"
    with connect(url) as db:
        before = rows(db, taken)
        geodb.import_photos(filled.folder / "misread" / "mac.xlsx", db=url)
        assert [date[:4] for _, date, _ in before] == ["2016", "2016"]
        assert rows(db, taken) == [
            (before[0][0], "2020-05-01 00:00:00", False),
            (before[1][0], "2020-06-01 00:00:00", True),
        ]


def test_an_id_that_was_reused_meanwhile_is_noticed(url, tmp_path):
    (tmp_path / "new.csv").write_text(FILES["reused.csv"].replace("Москва", "Казань"))
    geodb.import_photos(tmp_path / "new.csv", source="reused", db=url)
    with connect(url) as db:
        assert [point for *_, point in rows(db, PHOTOS, "reused")] == [None, None]
        assert rows(db, "SELECT title FROM geodb.unmatched_location") == [("Москва",)]


def test_new_photos_take_no_stored_ones_place(filled, url, tmp_path):
    (tmp_path / "more.csv").write_text("id,owner,title\n9,accepted,Untitled\n")
    with connect(url) as db:
        before = rows(db, PHOTOS, "decimals")
        geodb.import_photos(tmp_path / "more.csv", source="decimals", db=url)
        assert rows(db, PHOTOS, "decimals")[:-1] == before
        # The source's own file is still known when its turn comes.
        (tmp_path / "own.csv").write_text(FILES["decimals.csv"])
        geodb.import_photos(tmp_path / "own.csv", source="decimals", db=url)
        refs = [ref for _, ref, *_ in rows(db, PHOTOS, "decimals")]
        assert refs == ["1987.0", "2001.0", "2002.0", "9", "1987"]
