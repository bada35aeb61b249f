import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from geodb.errors import NotReadyError
from geodb.store.client import Client
from geodb.store.estimation import scoring, training
from tests.helpers import add, connect, refused, value
from tests.production.checks import assert_scored_afresh

TAGS = ["centralpark", "brooklyn", "paris", "harlem", "japan", "snow"]
VIEW = """
    SELECT geodb.current_model(),
           (SELECT count(*) FROM geodb.photo WHERE geom IS NULL) - geodb.pending_count()
               - (SELECT count(*) FROM geodb.estimate),
           (SELECT sum(belief + plausibility) FROM geodb.photos_in(geodb.place('Bronx'), 0.5)
            WHERE ref IS NOT NULL)"""
CHANGES = [
    "UPDATE geodb.photo SET tags = %(tags)s WHERE id = %(id)s",
    "UPDATE geodb.photo SET geom = ST_Point(-73.9, 40.85, 4326) WHERE id = %(id)s",
    "UPDATE geodb.photo SET geom = NULL WHERE id = %(id)s",
    "DELETE FROM geodb.photo WHERE id = %(id)s",
]


def writer(db, rng, shared):
    tags = rng.sample(TAGS, 2)
    shared.append(add(db, tags))
    db.execute(rng.choice(CHANGES), {"tags": tags[:1], "id": rng.choice(shared[-20:])})


def test_eight_writers_and_eight_readers_during_a_retrain(debian_url):
    """Half the writers score at once, and half leave their photos to a scorer."""
    done, started = threading.Event(), threading.Barrier(18, timeout=300)
    photos, seen = [], defaultdict(set)

    def reader(db, rng, _):
        model, unaccounted, total = value(db, VIEW)
        seen[model].add((unaccounted, total))
        time.sleep(0.5)

    def scorer(db, rng, _):
        db.execute("CALL geodb.score()")

    def keep_up(step, number):
        with connect(debian_url) as db:
            db.execute(f"SET geodb.scoring = {'later' if number % 2 else 'now'}")
            rng = random.Random(number)
            try:
                step(db, rng, photos)
            finally:
                started.wait()
            while not done.wait(0.1):
                step(db, rng, photos)
            step(db, rng, photos)

    with ThreadPoolExecutor(17) as pool, Client(debian_url) as client:
        work = pool.map(keep_up, [writer] * 8 + [reader] * 8 + [scorer], range(17))
        try:
            started.wait()
            before = len(photos)
            training.train(client)
            client.query("CALL geodb.train()")
            assert len(photos) > before + 8
        finally:
            done.set()
        list(work)
        scoring.score_pending(client)
    assert {1, 3} <= set(seen) and seen[1] != seen[3]
    for views in seen.values():
        assert [unaccounted for unaccounted, _ in views] == [0]
    assert_scored_afresh(debian_url)


def test_a_switch_waits_for_an_open_write_and_lets_others_pass(trained_url, trained):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND mode = 'ShareRowExclusiveLock'"
    with Client(trained_url) as client, ThreadPoolExecutor() as pool, connect(trained_url) as slow:
        for db in (slow, trained):
            db.execute("SET geodb.scoring = later")
        with slow.transaction():
            slow.execute("UPDATE geodb.photo SET tags = '{paris}' WHERE id BETWEEN 5990 AND 6010")
            slow.execute("UPDATE geodb.photo SET geom = NULL WHERE id = 1")
            slow.execute("DELETE FROM geodb.photo WHERE id = 6020")
            retraining = pool.submit(training.train, client)
            while not value(trained, waiting) and not retraining.done():
                time.sleep(0.02)
            trained.execute("SET statement_timeout = '30s'")
            add(trained, ["brooklyn"])
            with Client(trained_url) as rival, pytest.raises(NotReadyError, match="Another model"):
                training.train(rival)
            with refused("being trained", "55006"):
                trained.execute("CALL geodb.drop_model(2)")
            assert value(trained, "SELECT geodb.current_model()") == 1
        assert retraining.result().id == value(trained, "SELECT geodb.current_model()")
    assert_scored_afresh(trained_url)


def test_scoring_again_reads_each_estimate_a_few_times_at_most(trained_url, monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK", 100)
    read = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) AS rows
              FROM pg_index WHERE indrelid = 'geodb.photo_mass'::regclass"""
    with Client(trained_url) as client, client.transaction():
        client.query("SET LOCAL enable_seqscan = off")  # As for a large table.
        training.train(client)
        assert 0 < client.query(read)[0]["rows"] < 20 * 1500


@pytest.mark.parametrize("meanwhile", [scoring.score_pending, training.train])
def test_an_old_snapshot_cannot_leave_a_stale_estimate(trained_url, trained, meanwhile):
    trained.execute("SET geodb.scoring = later")
    photo = add(trained, ["paris"])
    trained.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    with Client(trained_url) as client:
        meanwhile(client)
    with pytest.raises(psycopg.errors.SerializationFailure):
        trained.execute("UPDATE geodb.photo SET tags = '{japan}' WHERE id = %s", [photo])
