"""A subscriber answers as its publisher does."""

import time

import pytest

import geodb
from geodb.errors import GeodbError, NotReadyError
from geodb.store.estimation import models
from tests.helpers import add, connect, refused, rows, value
from tests.production.checks import LOCATE, STORED, answers

QUERIES = [
    *STORED,
    LOCATE,
    "SELECT id, geodb.belief(id, (SELECT geodb.place('Bronx'))) FROM geodb.photo WHERE id > 7400",
    "SELECT id, known, expected FROM geodb.density",
    "SELECT photo_id, belief FROM geodb.saved_mine",
    "SELECT viewname FROM pg_views WHERE schemaname = 'geodb'",
]
KEYLESS = """
    SELECT relname FROM pg_class c WHERE relnamespace = 'geodb'::regnamespace AND relkind = 'r'
    AND relreplident <> 'f'
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)"""
COPIED = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"


def wait_for(db, condition, *values):
    deadline = time.monotonic() + 120
    while not value(db, condition, *values):
        assert time.monotonic() < deadline, condition
        time.sleep(0.05)


def catch_up(publisher, subscriber):
    mark = value(
        publisher, "INSERT INTO geodb.source VALUES ('place', random()::text) RETURNING name"
    )
    wait_for(subscriber, "SELECT count(*) FROM geodb.source WHERE name = %s", mark)


def test_every_table_has_a_key(empty):
    assert rows(empty, KEYLESS) == []


def test_a_subscriber_follows_training_layers_and_upgrades(debian, debian_url):
    copy = debian.create()
    with connect(debian_url) as publisher, connect(copy) as subscriber:
        for name in ("mine", "gone"):
            publisher.execute("SELECT geodb.save_layer(%s, geodb.place('Queens'))", [name])
        publisher.execute("CREATE PUBLICATION geodb FOR TABLES IN SCHEMA geodb")
        # Within one server, a subscription cannot make its own slot.
        publisher.execute("SELECT pg_create_logical_replication_slot('geodb', 'pgoutput')")
        subscriber.execute("CREATE EXTENSION geodb CASCADE; CALL geodb.setup()")
        subscriber.execute(f"""CREATE SUBSCRIPTION geodb CONNECTION '{debian_url}' PUBLICATION geodb
                               WITH (create_slot = false, enabled = false)""")
        try:
            with pytest.raises(GeodbError, match="from its publisher"):
                geodb.locate("paris", db=copy)  # Finding no model yet, it would train one.
            with connect(copy) as holder, holder.transaction():
                holder.execute("LOCK geodb.term IN SHARE MODE")
                subscriber.execute("ALTER SUBSCRIPTION geodb ENABLE")
                wait_for(
                    subscriber, "SELECT count(*) FROM geodb.state, geodb.model WHERE id = model_id"
                )
                with refused("still copying", "55000"):
                    subscriber.execute(LOCATE)
                models.unmap()  # Other tests may have left the whole of it loaded.
                with pytest.raises(NotReadyError, match="still copying"):
                    geodb.locate("paris", db=copy)
            wait_for(subscriber, COPIED)
            assert answers(copy, QUERIES) == answers(debian_url, QUERIES)

            geodb.train("levels", db=debian_url)
            assert value(publisher, "SELECT count(*) FROM geodb.calibration") > 0
            publisher.execute("UPDATE geodb.photo SET tags = '{harlem}' WHERE id = 7450")
            publisher.execute("DELETE FROM geodb.photo WHERE id = 7451")
            publisher.execute("CALL geodb.drop_layer('gone')")
            for name in ("mine", "new"):
                publisher.execute("SELECT geodb.save_layer(%s, geodb.place('Bronx'), 0.5)", [name])
            catch_up(publisher, subscriber)
            assert answers(copy, QUERIES) == answers(debian_url, QUERIES)

            publisher.execute("CALL geodb.use_model(1); CALL geodb.drop_model(2)")
            add(publisher, ["brooklyn"])
            catch_up(publisher, subscriber)
            assert answers(copy, QUERIES) == answers(debian_url, QUERIES)
            assert value(subscriber, "SELECT count(*) FROM geodb.calibration") == 0

            publisher.execute(upgrade := "UPDATE geodb.alembic_version SET version_num = 'next'")
            wait_for(subscriber, "SELECT sum(apply_error_count) FROM pg_stat_subscription_stats")
            assert value(subscriber, "SELECT version_num FROM geodb.alembic_version") != "next"
            subscriber.execute(upgrade)
            catch_up(publisher, subscriber)
        finally:
            # Within one server, dropping it in the midst of a copy would wait for ever.
            subscriber.execute("ALTER SUBSCRIPTION geodb DISABLE")
