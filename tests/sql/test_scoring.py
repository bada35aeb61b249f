"""Estimates follow the photo table, and models come back from their rows unchanged."""

import shutil
from datetime import datetime

import numpy as np
import psycopg
import pytest

from geodb import sample
from geodb.arrays import cache
from geodb.gazetteer import installed
from geodb.store.client import Client
from geodb.store.estimation import corpus, gazetteer, models, scoring, training
from geodb.text import fields
from tests.helpers import add, connect, copy_photos, refused, rows, value

LON = "SELECT round(ST_X(geom)) FROM geodb.estimate WHERE photo_id = %s"
STORED = "SELECT photo_id, mass, region_90, geom FROM geodb.photo_mass ORDER BY photo_id"


def test_estimates_follow_every_kind_of_write(trained):
    photo = add(trained, ["Central Park", "snow"], ref="p1")
    assert value(trained, LON, photo) == -74
    trained.execute("UPDATE geodb.photo SET tags = '{tokyo,japan}' WHERE ref = 'p1'")
    assert value(trained, LON, photo) == 140
    trained.execute("UPDATE geodb.photo SET geom = ST_Point(1, 2, 4326) WHERE ref = 'p1'")
    assert rows(trained, LON, photo) == []
    trained.execute("""INSERT INTO geodb.photo (ref, title) VALUES ('p1', 'Sydney, Australia')
                       ON CONFLICT (ref, source) DO UPDATE
                       SET geom = NULL, tags = NULL, title = excluded.title""")
    assert value(trained, LON, photo) == 151
    trained.execute("UPDATE geodb.photo SET id = -5 WHERE ref = 'p1'")
    assert (rows(trained, LON, photo), value(trained, LON, -5)) == ([], 151)
    trained.execute("DELETE FROM geodb.photo WHERE id < 7000")
    unlocated = "SELECT id FROM geodb.photo WHERE geom IS NULL ORDER BY 1"
    assert rows(trained, "SELECT photo_id FROM geodb.photo_mass ORDER BY 1") == rows(
        trained, unlocated
    )
    trained.execute("TRUNCATE geodb.photo")
    assert value(trained, "SELECT count(*) FROM geodb.photo_mass") == 0


def test_the_trigger_scores_a_copy_as_the_client_did(trained, truth):
    trained.execute("UPDATE geodb.photo SET source = 'client'")
    copy_photos(trained, truth, located=False)
    sql = """SELECT count(*), max(ST_Distance(a.geom, b.geom)),
                    max(abs(a.radius_m / b.radius_m - 1))
             FROM geodb.estimate a JOIN geodb.estimate b USING (ref)
             WHERE a.source = 'client' AND b.source = 'default' AND a.photo_id < b.photo_id
               AND (a.geom IS NULL) = (b.geom IS NULL)"""
    count, apart, radii = value(trained, sql)
    assert count == len(truth)
    assert apart < 1e-4
    assert radii < 1e-3


def test_a_rollback_leaves_no_estimate(trained):
    with trained.transaction(force_rollback=True):
        photo = add(trained, ["paris"])
        assert value(trained, LON, photo) == 2
    assert rows(trained, LON, photo) == []


def test_belief_sees_an_edit_at_once(trained):
    photos = [add(trained, ["paris", "france"]) for _ in range(40)]
    beliefs = """SELECT array_agg(geodb.belief(id, geodb.place('France')) > 0.5 ORDER BY id)
                 FROM geodb.photo WHERE id >= %s"""
    edit = "UPDATE geodb.photo SET tags = '{tokyo}' WHERE id = %s"
    assert sum(value(trained, beliefs, photos[0])) == 40
    trained.execute(edit, [photos[-1]])
    assert sum(value(trained, beliefs, photos[0])) == 39
    with trained.transaction():
        for step in (2, 3):
            trained.execute(edit, [photos[-step]])
            assert sum(value(trained, beliefs, photos[0])) == 40 - step


def test_regions_are_nested_valid_and_found_by_index(reading):
    sql = """SELECT count(*), bool_and(ST_IsValid(geom)),
                    bool_and(ST_Covers(geom, coalesce(inner_, geom)))
             FROM (SELECT geom, lag(geom) OVER (PARTITION BY photo_id ORDER BY confidence) AS inner_
                   FROM geodb.photo_region) nested"""
    placed = value(reading, "SELECT count(geom) FROM geodb.estimate")
    assert value(reading, sql) == (4 * placed, True, True)
    box = "SELECT id FROM geodb.photo_region WHERE geom && ST_MakeEnvelope(20, -60, 21, -59, 4326)"
    plan = "".join(line for (line,) in rows(reading, f"EXPLAIN {box}"))
    assert all(f"photo_mass_region_{level}" in plan for level in (50, 75, 90, 95))


def test_clearing_estimates_keeps_photos_and_scoring_brings_them_back(trained, trained_url):
    photos, before = rows(trained, "TABLE geodb.photo ORDER BY id"), rows(trained, STORED)
    trained.execute("CALL geodb.clear_estimates()")
    assert rows(trained, STORED) == []
    with Client(trained_url) as client:
        assert scoring.score_pending(client) == len(before)
    assert [row[0] for row in rows(trained, STORED)] == [row[0] for row in before]
    assert rows(trained, "TABLE geodb.photo ORDER BY id") == photos


def test_estimates_never_become_training_data(trained, trained_url):
    with Client(trained_url) as client:
        training.train(client)
    first, second = rows(trained, "SELECT facts FROM geodb.model ORDER BY id")
    assert first == second


@pytest.mark.parametrize("method", ["tree", "levels", "tfidf", "bayes"])
def test_a_model_is_whole_in_its_tables(trained_url, method, monkeypatch, tmp_path):
    with Client(trained_url) as client:
        fresh = training.train(client, method, {"ignore": ["canon"]})
        entry = f"{installed.KIND}-{installed.EDITION}"
        (tmp_path / entry).symlink_to(client.cache / entry)
        monkeypatch.setattr(cache, "client_folder", lambda: tmp_path)
        monkeypatch.setattr(models, "_last_loaded", {})
        read = models.load(client, fresh.id).model
    shutil.rmtree(tmp_path)
    for part in ("hierarchy", "terms", "calibration", "derived"):
        ours, theirs = (cache.flatten("", getattr(model, part)) for model in (read, fresh.model))
        assert ours.keys() == theirs.keys()
        assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


def test_the_gazetteer_is_whole_in_its_tables(empty_url):
    with Client(empty_url) as client:
        ours = cache.flatten("", gazetteer.read(client))
    theirs = cache.flatten("", installed.toponyms(cache.client_folder())[0])
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


def test_term_statistics_can_be_queried(reading):
    sql = """SELECT a.level, t.count FROM geodb.term_area t
             JOIN geodb.area a ON (a.model_id, a.id) = (t.model_id, t.area_id)
             WHERE term = 'harlem' ORDER BY a.id LIMIT 1"""
    owners = """SELECT count(DISTINCT owner) FROM geodb.photo WHERE geom IS NOT NULL
                AND concat(array_to_string(tags, ' '), ' ', title) ~* '\\mharlem\\M'"""
    assert value(reading, sql) == (0, value(reading, owners))


def test_without_a_model_everything_says_what_to_do(empty):
    photo = add(empty, ["paris"])
    for sql in (
        "SELECT geodb.locate('{paris}')",
        "CALL geodb.score()",
        "SELECT geodb.photos_in(geodb.place('France'))",
        f"SELECT geodb.belief({photo}, geodb.place('France'))",
    ):
        with refused("no model", "55000"):
            empty.execute(sql)
    copy_photos(empty, sample.generate(5))
    with refused("at least 20 located photos", "55000"):
        empty.execute("CALL geodb.train('levels')")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("'forest'", "'forest'"),
        ("'levels', '{\"muu\": 3}'", "'muu'"),
        ("'levels', '{\"mu\": -3}'", "-3"),
        ("'tree', '[1]'", "[1]"),
        ("'tree', '{\"home\": \"Atlantis\"}'", "'Atlantis'"),
        ("'tree', '{\"calibrate_on\": \"nothing\"}'", "'nothing'"),
    ],
)
def test_bad_training_options_are_named(reading, call, message):
    with refused(message):
        reading.execute(f"CALL geodb.train({call})")


@pytest.mark.parametrize(
    ("columns", "message", "sqlstate"),
    [
        ({"tags": ["a"] * 100_000}, "100000 tags", "54000"),
        ({"tags": ["a" * 501]}, "500 characters", "54000"),
        ({"tags": [], "caption": "a" * 100_001}, "100,000 characters", "54000"),
        ({"tags": [], "geom": "POINT(40 123)"}, "POINT(40 123)", "22023"),
    ],
)
def test_bad_photos_are_refused(reading, columns, message, sqlstate):
    with refused(message, sqlstate):
        add(reading, **columns)


def test_the_largest_photo_allowed_is_scored(trained):
    names = [name for (name,) in rows(trained, "SELECT name FROM geodb.toponym LIMIT 20000")]
    photo = add(trained, [*names[:999], None], caption=" ".join(names)[:100_000])
    assert value(trained, "SELECT sum(mass) FROM unnest(geodb.mass(%s))", photo) == 1


def test_without_python_photos_wait_and_queries_say_so(plain_url):
    with connect(plain_url) as db, Client(plain_url) as client:
        notices = []
        db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        photo = add(db, ["tokyo"])
        db.execute("SELECT FROM geodb.photos_in(geodb.place('Japan'))")
        assert notices == ["1 photos are not scored yet, and are left out."]
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            db.execute("SELECT geodb.locate('{tokyo}')")
        assert scoring.score_pending(client) == 1
        assert value(db, LON, photo) == 140


def test_ids_reach_as_far_as_their_regions_ids_can(trained):
    for photo in (2**61 - 1, -(2**61)):
        add(trained, ["tokyo"], id=photo)
        assert (
            value(trained, "SELECT count(id) FROM geodb.photo_region WHERE photo_id = %s", photo)
            == 4
        )
    for photo in (2**61, -(2**63)):
        with refused(f"id {photo}; the limit", "54000"):
            add(trained, ["tokyo"], id=photo)


def test_a_photos_people_are_not_places_and_only_inputs_score_it_again(trained):
    photo, pending = add(trained, [], title="Sofia at the beach"), "SELECT geodb.pending_count()"
    assert value(trained, LON, photo) == 23
    trained.execute("UPDATE geodb.photo SET people = '{Sofia Rossi}' WHERE id = %s", [photo])
    assert value(trained, LON, photo) != 23
    trained.execute("SET geodb.scoring = later")
    trained.execute("UPDATE geodb.photo SET owner = 'ann', url = 'x' WHERE id = %s", [photo])
    assert value(trained, pending) == 0
    trained.execute("UPDATE geodb.photo SET people = NULL WHERE id = %s", [photo])
    assert value(trained, pending) == 1


def test_sql_and_python_make_the_same_document(empty):
    given = {"tags": ["a", "b\x1e"], "title": "c\x1d", "people": ["d", "e"], "owner": "f\x1e"}
    given |= {"source": "g", "taken": datetime(2020, 1, 2, 3, 4, 5)}
    add(empty, **given)
    assert value(empty, f"SELECT {corpus.DOCUMENT} FROM geodb.photo") == fields.document(**given)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE geodb.model SET format = 3", "Model 1 has format 3"),
        ("UPDATE geodb.state SET gazetteer_format = 0", "The gazetteer has format 0"),
    ],
)
def test_another_format_is_never_read(trained, change, message):
    trained.execute(change)
    with refused(message, "55000"):
        add(trained, ["paris"])
