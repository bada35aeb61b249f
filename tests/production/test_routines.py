"""Routines that are cancelled, or given too much."""

import psycopg
import pytest

from tests.helpers import add, connect, refused, rows, value
from tests.production.checks import STORED, answers

# Cancels the server's own statement, then stays in Python for good.
ENDLESS = """DO $$
import os, signal
from geodb.routines import models
from geodb.store.estimation import scoring
def spin(*arguments):
    os.kill(os.getpid(), signal.SIGINT)
    for _ in range(10**9):
        try:
            sum(range(10))
        except Exception:
            pass
    raise RuntimeError("never stopped")
real, scoring.describe = scoring.describe, spin
try:
    plpy.execute(%s)
finally:
    scoring.describe = real
$$ LANGUAGE plpython3u"""


def test_a_cancel_stops_python_and_changes_nothing(debian_url):
    before = answers(debian_url, STORED)
    with connect(debian_url) as db:
        for statement in (
            "CALL geodb.train()",
            "INSERT INTO geodb.photo (tags) VALUES ('{paris}')",
            "SELECT geodb.locate('{paris}')",
        ):
            with pytest.raises(psycopg.errors.QueryCanceled):
                db.execute(ENDLESS % repr(statement))
        db.execute("SET statement_timeout = 100")
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute("CALL geodb.train()")
        db.execute("RESET statement_timeout")
        assert answers(debian_url, STORED) == before
        assert value(db, "SELECT count(*) FROM geodb.model") == 1
        photo = add(db, ["paris"])
        assert value(db, "SELECT radius_m FROM geodb.estimate WHERE photo_id = %s", photo) > 0


def test_models_are_switched_back_and_dropped_with_their_files(debian, debian_url):
    first = answers(debian_url, STORED)
    with connect(debian_url) as db:
        db.execute("DELETE FROM geodb.photo WHERE id % 2 = 0 AND geom IS NOT NULL")
        halved = answers(debian_url, STORED)
        db.execute("CALL geodb.train()")
        assert answers(debian_url, STORED)[1:] != first[1:]
        with refused("current one", "55006"):
            db.execute("CALL geodb.drop_model(2)")
        db.execute("CALL geodb.use_model(1)")
        assert answers(debian_url, STORED) == halved
        files = f"geodb_cache/model-{value(db, 'SELECT uid FROM geodb.model WHERE id = 2')}-*"
        assert list(debian.data.glob(files))
        db.execute("CALL geodb.drop_model(2)")
        assert not list(debian.data.glob(files))
        assert rows(db, "SELECT DISTINCT model_id FROM geodb.area") == [(1,)]


def test_the_whole_world_holds_every_placed_photo(reading):
    world = "SELECT count(*) FROM geodb.photos_in(ST_MakeEnvelope(-%s, -90, %s, 90), 1)"
    placed = value(reading, "SELECT count(*) FROM geodb.photo_location")
    assert value(reading, world, 180, 180) == value(reading, world, 400, 400) == placed


def test_a_region_of_many_vertices_gives_the_same_photos(reading):
    box = "ST_MakeEnvelope(-74.25, 40.5, -73.75, 40.75)"
    found = "SELECT * FROM geodb.photos_in({}, 0.5) ORDER BY photo_id"
    dense = f"ST_Segmentize({box}, 1e-5)"
    assert rows(reading, found.format(dense)) == rows(reading, found.format(box)) != []
    with refused("the limit is 2,000,000", "54000"):
        reading.execute(found.format(f"ST_Segmentize({box}, 7e-7)"))


@pytest.mark.parametrize(
    "statement", ["INSERT INTO geodb.photo (tags) VALUES (%s)", "SELECT geodb.locate(%s::text[])"]
)
def test_a_hundred_thousand_tags_are_refused(reading, statement):
    with refused("100000 tags", "54000"):
        reading.execute(statement, [[f"tag{n}" for n in range(100_000)]])


def test_nulls_are_no_evidence(reading):
    with reading.transaction(force_rollback=True):
        for tags in (None, [None]):
            photo = add(reading, tags)
            assert (
                value(reading, "SELECT geom FROM geodb.estimate WHERE photo_id = %s", photo) is None
            )
        assert value(reading, "SELECT geodb.belief(%s, NULL::geometry)", photo) is None
    assert value(reading, "SELECT geom FROM geodb.locate(NULL)") is None
