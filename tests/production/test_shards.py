"""A router with two shards answers as one server does, or else fails."""

from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

import geodb
from geodb import sample
from geodb.errors import GeodbError, InputError, NotReadyError, ServerError, UnsupportedError
from geodb.store.estimation import training
from geodb.store.server import shards
from tests.helpers import add, connect, copy_photos, refused, rows, value
from tests.production.checks import (
    ESTIMATES,
    MANHATTAN,
    Nearly,
    answers,
    assert_scored_afresh,
    stored_model,
)

SEARCHES = [
    "SELECT * FROM geodb.photos_in(geodb.place('Brooklyn'), 0.9)",
    "SELECT * FROM geodb.photos_in(geodb.place('Italy'), 0.1, 'probability')",
    "SELECT * FROM geodb.photos_in(geodb.place('Queens'), 0.5, 'plausibility', true)",
    "SELECT * FROM geodb.photos_near(ST_Point(-73.98, 40.75, 4326), 3000, 0)",
    "SELECT id, geodb.belief(id, (SELECT geodb.place('Bronx'))) FROM geodb.photo WHERE id > 7400",
    "SELECT photo_id, ST_X(geom) FROM geodb.photo_location WHERE geom && geodb.place('Bronx')",
    "SELECT id, known, expected FROM geodb.density",
]


class Sharded(NamedTuple):
    router: str
    shards: list[str]


@pytest.fixture
def databases(clone, empty_template):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(clone(empty_template))


@pytest.fixture
def sharded(trained_url, databases):
    urls = [databases(), databases()]
    geodb.create_shards(urls, db=trained_url)
    return Sharded(trained_url, urls)


@contextmanager
def down(url):
    name = conninfo_to_dict(url)["dbname"]
    with connect(make_conninfo(url, dbname="postgres")) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(ending, [name])
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_a_router_answers_as_the_database_did_before(sharded, trained_template, cli):
    assert answers(sharded.router) == Nearly(answers(trained_template))
    expected = answers(sharded.router, SEARCHES)
    assert expected == Nearly(answers(trained_template, SEARCHES))
    read_only = make_conninfo(sharded.router, options="-c default_transaction_read_only=on")
    assert answers(read_only, SEARCHES[:3]) == expected[:3]
    found = [geodb.find("Manhattan", db=url).rows() for url in (sharded.router, trained_template)]
    found, alone = ([(*row[:3], *row[6:]) for row in some] for some in found)
    assert [found] == Nearly([alone])

    listed = cli("shards", "list", "--db", sharded.router, "--json").json
    assert sum(shard["known"] + shard["unlocated"] for shard in listed) == 7500
    assert all(650 < shard["unlocated"] < 850 and not shard["pending"] for shard in listed)
    assert cli("db", "check", "--db", sharded.router).status == 0
    with connect(sharded.router) as db:
        assert value(db, "SELECT count(*) FROM ONLY geodb.photo") == 0
        assert value(db, "SELECT geodb.tile(0, 0, 0)")
        db.execute("CALL geodb.setup()")


def test_writes_reach_the_shards_and_are_scored_there(sharded, clone, trained_template, tmp_path):
    more = sample.generate(400, seed=7, new_york=0.5)
    file = tmp_path / "more.parquet"

    def write(url):
        with connect(url) as db:
            with db.transaction():
                first = add(db, ["centralpark", "manhattan"], ref="new")
                assert first in [
                    row[0]
                    for row in rows(
                        db, "SELECT * FROM geodb.photos_in(geodb.place('Manhattan'), 0.3)"
                    )
                ]
                assert value(db, "SELECT geodb.belief(%s, geodb.place('France'))", first) < 0.1
                db.execute("UPDATE geodb.photo SET tags = '{paris,france}' WHERE id = %s", [first])
                assert value(db, "SELECT geodb.belief(%s, geodb.place('France'))", first) > 0.5
            add(db, ["brooklyn"], ref="other")
            copy_photos(db, more.head(100), located=False)
            assert db.execute("DELETE FROM geodb.photo WHERE id % 7 = 0").rowcount > 1000
            db.execute("SELECT geodb.accept(%s, ST_Point(2, 48, 4326))", [first + 1])
        for frame in (more.head(300), more.with_columns(title=more["title"].shift(1))):
            frame.drop("lat", "lon").write_parquet(file)
            loaded = geodb.import_photos(file, db=url)
        return loaded, answers(url)

    with clone(trained_template) as single:
        (loaded, found), (alone, expected) = write(sharded.router), write(single)
    assert (loaded, found) == (alone, Nearly(expected))
    for shard in sharded.shards:
        assert_scored_afresh(shard)


def test_ids_and_refs_stay_unique_across_shards(sharded):
    with connect(sharded.router) as db:
        for photo, ref in rows(db, "SELECT id, ref FROM geodb.photo ORDER BY id LIMIT 6"):
            with pytest.raises(psycopg.errors.UniqueViolation):
                add(db, ["x"], ref=ref)
            with refused(f"id {photo} already", "23505"):
                add(db, ["x"], id=photo)
        with refused("cannot change its id or ref", "0A000"):
            db.execute("UPDATE geodb.photo SET ref = ref || 'x'")
        assert db.execute("UPDATE geodb.photo SET id = id, ref = ref WHERE id < 9").rowcount == 8
        for call in ("CALL geodb.train()", "CALL geodb.score()", "CALL geodb.clear_estimates()"):
            with refused("A router cannot", "0A000"):
                db.execute(call)
        assert value(db, "SELECT count(*) FROM geodb.photo") == 7500
        db.execute("TRUNCATE geodb.photo")
        assert value(db, "SELECT count(*) FROM geodb.photo_mass") == 0
    with connect(sharded.shards[0]) as db, refused("is a shard", "0A000"):
        add(db, ["x"])
    with pytest.raises(UnsupportedError, match="from its router"):
        geodb.train(db=sharded.shards[0])


def test_a_shard_that_is_down_is_an_error(sharded, cli):
    reads = [MANHATTAN, ESTIMATES, *SEARCHES[:-1], "SELECT count(*) FROM geodb.photo_region"]
    with connect(sharded.router) as db:
        before = [sorted(rows(db, query)) for query in reads]
        with down(sharded.shards[1]):
            for query in (*reads, "INSERT INTO geodb.photo (tags) VALUES ('{paris}')"):
                with pytest.raises(psycopg.OperationalError, match="geodb_shard_2"):
                    db.execute(query)
            with pytest.raises(ServerError, match="shard 2"):
                geodb.train(db=sharded.router)
            checked = cli("db", "check", "--db", sharded.router)
            assert checked.status == 1 and "Cannot reach shard 2" in checked.out
        assert [sorted(rows(db, query)) for query in reads] == before


def test_training_and_switching_back_and_a_switch_that_was_cut_short(
    sharded, clone, trained_template, monkeypatch
):
    before = answers(sharded.router)
    with clone(trained_template) as single:
        assert (
            geodb.train("bayes", db=sharded.router).placed == geodb.train("bayes", db=single).placed
        )
        assert stored_model(sharded.shards[1]) == stored_model(single)
        assert answers(sharded.router) == Nearly(answers(single)) != before

    # Shards commit last to first, and then the router.
    holding = training._catch_up

    def lose_a_shard(holder, *arguments):
        horizon = holding(holder, *arguments)
        if holder.connection.info.transaction_status and holder.number == 1:
            holder.query("CREATE TABLE public.doomed (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
            holder.query("INSERT INTO public.doomed VALUES (1), (1)")
        return horizon

    with monkeypatch.context() as patch, pytest.raises(GeodbError):
        patch.setattr(training, "_catch_up", lose_a_shard)
        geodb.use_model(1, db=sharded.router)
    with connect(sharded.router) as db:
        for query in (MANHATTAN, ESTIMATES, *SEARCHES[:4], SEARCHES[5]):
            with refused("Shard 2 and its router are on different models", "40001"):
                db.execute(query)
    with pytest.raises(GeodbError, match="different models"):
        geodb.estimates(db=sharded.router)
    geodb.use_model(1, db=sharded.router)
    assert answers(sharded.router) == before


def test_a_wrong_address_is_an_error(sharded, cli):
    first = conninfo_to_dict(sharded.shards[0])["dbname"]
    with connect(sharded.router) as db:
        db.execute(f"ALTER SERVER geodb_shard_2 OPTIONS (SET dbname '{first}')")
        for statement in (MANHATTAN, ESTIMATES, "DELETE FROM geodb.photo"):
            with refused("shard 2 leads to a shard 1", "55000"):
                db.execute(statement)
    for command in (["db", "check"], ["shards", "claim"], ["train"]):
        assert cli(*command, "--db", sharded.router).status == 1


def test_a_writer_imports_without_a_login_on_the_shards(sharded, monkeypatch):
    monkeypatch.delattr(shards.Shard, "__init__")
    writer = make_conninfo(sharded.router, options="-c role=geodb_writer")
    geodb.import_photos(sample.generate(1200, seed=4).drop("lat", "lon"), db=writer)
    estimates = geodb.estimates(db=writer)
    assert (estimates.height, "pending" in estimates["located"]) == (2700, False)


def test_pending_photos_and_roles(sharded):
    warnings = []
    with connect(sharded.router) as db:
        db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        db.execute("SET ROLE geodb_writer; SET geodb.scoring = later")
        db.execute(
            "INSERT INTO geodb.photo (tags) SELECT '{manhattan}' FROM generate_series(1, 20)"
        )
        db.execute("SET ROLE geodb_reader")
        assert rows(db, MANHATTAN) and rows(db, ESTIMATES)
        assert len(warnings) == 2 and warnings[0].startswith("20 photos are not scored")
        for write in ("DELETE FROM geodb.photo", "DELETE FROM geodb_shard_1.photo"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                db.execute(write)
        assert rows(db, "SELECT umoptions FROM pg_user_mappings") == [(None,), (None,)]
        assert geodb.score(db=sharded.router) == 20
        assert value(db, "SELECT geodb.pending_count()") == 0


def test_unfit_databases_are_refused_and_nothing_is_lost(
    trained_url, trained_template, databases, clone
):
    one, two = databases(), databases()
    with clone(trained_template) as used:
        for urls, cause in [
            ([one], "2 to 64"),
            ([one, one], "Shard 2 is shard 1"),
            ([one, trained_url], "Shard 2 is the router"),
            ([one, used], "Shard 2 is in use"),
        ]:
            with pytest.raises(InputError, match=cause):
                geodb.create_shards(urls, db=trained_url)
    with connect(trained_url) as db:
        db.execute("CREATE TABLE notes (photo bigint REFERENCES geodb.photo ON DELETE CASCADE)")
        with pytest.raises(InputError, match="notes is tied"):
            geodb.create_shards([one, two], db=trained_url)
        db.execute("DROP TABLE notes; CREATE SCHEMA geodb_shard_2")
        with pytest.raises(ServerError):
            geodb.create_shards([one, two], db=trained_url)
        assert answers(trained_url) == answers(trained_template)
        db.execute("DROP SCHEMA geodb_shard_2")
    geodb.create_shards([one, two], db=trained_url)
    with pytest.raises(InputError, match="Shard 1 is in use"):
        geodb.create_shards([one, two], db=databases())
    assert answers(trained_url) == Nearly(answers(trained_template))


def test_a_router_on_15_with_its_dump(debian, debian_url, tmp_path, cli):
    before = answers(debian_url)
    with connect(shard := debian.create()) as db:
        db.execute("CREATE EXTENSION geodb CASCADE; CALL geodb.setup()")
    geodb.create_shards([shard, debian.create()], db=debian_url)
    assert answers(debian_url) == before
    dump, copy = debian.run("pg_dump", "-Fc", "-Z0", debian_url), debian.create()
    debian.run("pg_restore", "--single-transaction", "-d", copy, input=dump)
    with connect(debian_url) as db:
        add(db, ["paris"])
    with connect(copy) as db:
        for statement in (ESTIMATES, "DELETE FROM geodb.photo"):
            with refused("belongs to another router", "55000"):
                db.execute(statement)
        with pytest.raises(NotReadyError, match="another router"):
            geodb.train(db=copy)
        assert cli("shards", "claim", "--db", copy).status == 0
        copy_photos(db, sample.generate(50, seed=9), located=False)
        assert value(db, "SELECT count(*) FROM geodb.estimate") == 1551
    saved = cli("db", "backup", "all.dump", "--db", copy, "--json").json
    assert [(tmp_path / name).stat().st_size > 10**6 for name in saved["shards"]] == [True, True]
