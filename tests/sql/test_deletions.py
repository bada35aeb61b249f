"""Saved layers and counts forget the photos that are deleted."""

import pytest

import geodb
from tests.helpers import add, connect, rows, value

SAVE = "SELECT geodb.save_layer('mine', geodb.place('Manhattan'), 0.5)"
SAVE_ITALY = "SELECT geodb.save_layer('italy', geodb.place('Italy'), 0.1, 'probability')"
SAVED = "SELECT photo_id, ref, geom::text FROM geodb.saved_mine ORDER BY 1"
COUNTS = """
    SELECT coalesce(sum(known), 0), coalesce(sum(expected), 0),
           (SELECT sum(expected) FROM geodb.area_layer WHERE parent_id = 0),
           (SELECT sum(expected) FROM geodb.area_layer WHERE geom @ geodb.place('United States'))
    FROM geodb.density"""


@pytest.fixture(params=["one database", "router"])
def writer(request, trained_url, trained, clone, empty_template):
    trained.execute(SAVE)
    with clone(empty_template) as one, clone(empty_template) as two, connect(trained_url) as db:
        if request.param == "router":
            geodb.create_shards([one, two], db=trained_url)
        db.execute("SET ROLE geodb_writer")
        yield db


def test_deleted_photos_leave_the_layers(writer, trained_url):
    saved, counts = rows(writer, SAVED), value(writer, COUNTS)
    uncounted = add(writer, ["x"], geom="SRID=4326;POINT(-73.98 40.75)")
    writer.execute("DELETE FROM geodb.photo WHERE id = %s", [uncounted])
    assert value(writer, COUNTS) == pytest.approx(counts)

    writer.execute("DELETE FROM geodb.photo WHERE id % 2 = 0")
    add(writer, ["tokyo"], id=next(photo for photo, *_ in saved if photo % 2 == 0))
    assert rows(writer, SAVED) == [row for row in saved if row[0] % 2] != []
    known, *expected = value(writer, COUNTS)
    geodb.score(db=trained_url)
    assert value(writer, COUNTS)[0] == known < 0.6 * counts[0]
    assert value(writer, COUNTS)[1:] == pytest.approx(expected, rel=0.05)

    for emptying in ["TRUNCATE geodb.photo CASCADE", "DELETE FROM geodb.photo"]:
        with writer.transaction(force_rollback=True):
            writer.execute(emptying)
            add(writer, ["tokyo"], id=next(photo for photo, *_ in saved if photo % 2))
            assert not rows(writer, SAVED)
            assert value(writer, COUNTS) == (0, 0, 0, 0)


def test_an_id_reused_for_another_photo_leaves_the_layers(writer, trained_url, tmp_path):
    def load(*titles):
        lines = [f"{n},{title}" for n, title in enumerate(titles)]
        (tmp_path / "walk.csv").write_text("\n".join(["id,title", *lines]))
        geodb.import_photos(tmp_path / "walk.csv", db=trained_url)

    load("Rome by night", "Venice carnival")
    writer.execute(f"RESET ROLE; {SAVE_ITALY}; SET ROLE geodb_writer")
    saved = "SELECT ref FROM geodb.saved_italy WHERE source = 'walk' ORDER BY 1"
    assert rows(writer, saved) == [("0",), ("1",)]
    load("Rome at night", "Tokyo tower")
    assert rows(writer, saved) == [("0",)]
    writer.execute("UPDATE geodb.photo SET title = 'Oslo' WHERE source = 'walk'")
    assert not rows(writer, saved)


def test_a_layer_follows_a_photo_that_changes_its_id(trained):
    trained.execute(f"{SAVE}; SET ROLE geodb_writer")
    (photo, *rest), *others = rows(trained, SAVED)
    trained.execute("UPDATE geodb.photo SET id = -1 WHERE id = %s", [photo])
    add(trained, ["tokyo"], id=photo)
    assert rows(trained, SAVED) == [(-1, *rest), *others]


def test_writers_do_not_wait_for_each_others_counts(trained, trained_url):
    two = "SELECT id FROM geodb.photo WHERE geom IS NULL AND 'manhattan' = ANY (tags) LIMIT 2"
    first, second = rows(trained, two)
    with connect(trained_url) as other, other.transaction():
        other.execute("DELETE FROM geodb.photo WHERE id = %s", first)
        trained.execute("SET lock_timeout = '1s'")
        assert trained.execute("DELETE FROM geodb.photo WHERE id = %s", second).rowcount == 1
