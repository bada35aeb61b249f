"""Each way of installing geodb on a server that is already there."""

import signal
import subprocess
import sys

import pytest

import geodb
from geodb import sample
from geodb.store.server import extension
from tests.helpers import add, connect, copy_photos, load_boroughs, refused, value
from tests.production.checks import ESTIMATES, MANHATTAN, REGIONS, STORED, Nearly, answers

POSTGIS_ELSEWHERE = 'CREATE SCHEMA "GIS"; CREATE EXTENSION postgis SCHEMA "GIS"'
OLDER = """CREATE OR REPLACE FUNCTION geodb.version() RETURNS text RETURN '0.0.1+old';
           UPDATE pg_extension SET extversion = '0.0.1+old' WHERE extname = 'geodb'"""


def faults(cli, url):
    outcome = cli("db", "check", "--db", url, "--json")
    found = {f["name"]: f"{f['found']} {f['hint']}" for f in outcome.json if not f["ok"]}
    assert outcome.status == bool(found)
    return found


def test_sql_alone_on_postgresql_15_agrees_with_18(debian, debian_url, trained_template, cli):
    """Not to the digit: each PostGIS draws other sample points in the boroughs."""
    assert "PYTHONPATH" in debian.advice
    old, new = (
        {ref for ref, *_ in answers(url, [MANHATTAN])[0] if ref.startswith("p1")}
        for url in (debian_url, trained_template)
    )
    assert len(old & new) > 0.95 * len(old | new) > 100
    assert faults(cli, debian_url) == {}


def works_with_postgis_elsewhere(url):
    with connect(url) as db:
        db.execute(POSTGIS_ELSEWHERE)
        db.execute("CREATE EXTENSION geodb CASCADE; CALL geodb.setup(); CALL geodb.setup()")
        photo = add(db, ["japan"])
        db.execute("CALL geodb.train()")
        found = "SELECT photo_id FROM geodb.photos_in(geodb.place('Japan'), 0.3, 'probability')"
        assert value(db, found) == photo
        assert value(db, "SELECT count(*) FROM geodb.photo_region") == 4
        assert value(db, "SELECT geodb.plausibility(%s, geodb.place('Japan'))", photo) > 0.5
        assert "Japan" in value(db, "SELECT place FROM geodb.locate('{japan}')")
        assert value(db, "SELECT geodb.tile(0, 0, 0)")


def test_postgis_in_another_schema_on_18(clone):
    with clone("template0") as url:
        works_with_postgis_elsewhere(url)


def test_postgis_in_another_schema_on_15_and_its_dump(debian):
    works_with_postgis_elsewhere(url := debian.create())
    dump, copy = debian.run("pg_dump", "-Fc", "-Z0", url), debian.create()
    debian.run("pg_restore", "--single-transaction", "-d", copy, input=dump)
    queries = (ESTIMATES, REGIONS, "SELECT geodb.locate('{japan}')::text")
    assert answers(copy, queries) == answers(url, queries)


def test_a_managed_host(debian, debian_url, truth, cli):
    with connect(debian.create("managed")) as provider:
        provider.execute(POSTGIS_ELSEWHERE)
        provider.execute('CREATE ROLE tenant LOGIN; GRANT USAGE ON SCHEMA "GIS" TO tenant')
        provider.execute("GRANT CREATE ON DATABASE managed TO tenant")
        provider.execute("ALTER ROLE tenant SET default_transaction_isolation = serializable")
    url = debian.url("managed", "tenant")
    geodb.import_photos(sample.generate(6000, seed=0, new_york=0.5), source="known", db=url)
    with connect(url) as db:
        db.execute('SET search_path = "GIS"')
        load_boroughs(db)
        db.execute("RESET search_path")
        geodb.train(db=url)
        with refused("no PL/Python", "0A000"):
            db.execute("CALL geodb.train()")
        assert not value(db, "SELECT EXISTS (SELECT FROM pg_class WHERE relacl::text ~ 'geodb_')")

        warnings = []
        db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        follow = [sys.executable, "-um", "geodb", "score", "--follow", "--db", url]
        with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True) as follower:
            try:
                assert follower.stdout.readline() == "Scored 0 photos.\n"
                with db.transaction():
                    copy_photos(db, truth, located=False)
                    db.execute(MANHATTAN)
                assert warnings == ["1500 photos are not scored yet, and are left out."]
                assert follower.stdout.readline() == "Scored 1,500 photos.\n"
            finally:
                follower.send_signal(signal.SIGINT)
        assert value(db, "SELECT geodb.tile(0, 0, 0)")
    # The client trained this model, and the server that one, perhaps with another BLAS.
    assert answers(url, STORED) == Nearly(answers(debian_url, STORED), share=0.85, tolerance=0.1)
    assert faults(cli, url) == {}


def test_an_upgrade_keeps_the_data(debian_url, cli):
    before = answers(debian_url, STORED)
    with connect(debian_url) as db:
        db.execute(OLDER)
        for statement in ("INSERT INTO geodb.photo DEFAULT VALUES", MANHATTAN):
            with refused("but the database 0.0.1+old", "55000"):
                db.execute(statement)
    found = faults(cli, debian_url)
    assert "geodb db upgrade" in found["geodb"] and extension.version() in found["PL/Python"]
    assert cli("db", "upgrade", "--db", debian_url).status == 0
    assert answers(debian_url, STORED) == before


def test_a_server_with_another_package_is_not_used(debian, debian_url, cli):
    (extra := debian.python / "geodb" / "sql" / "99_other.sql").write_text("SELECT")
    try:
        assert "server's Python has geodb" in faults(cli, debian_url)["PL/Python"]
        outcome = cli("db", "upgrade", "--db", debian.create())
        assert outcome.status == 1 and "geodb db install" in outcome.err
    finally:
        extra.unlink()


def test_a_server_that_cannot_compile_the_gazetteer_says_so(debian, cli):
    seed, hidden, warnings = debian.root / "seed", debian.root / "hidden", []
    seed.rename(hidden)
    try:
        with connect(url := debian.create()) as db:
            db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
            db.execute("CREATE EXTENSION geodb CASCADE; CALL geodb.setup()")
            assert "no gazetteer" in warnings[-1]
            with refused("no gazetteer", "0A000"):
                db.execute("CALL geodb.train()")
        assert "geodb db upgrade" in faults(cli, url)["Gazetteer"]
    finally:
        hidden.rename(seed)


@pytest.mark.parametrize(
    "newer",
    [OLDER.replace("0.0.1", "10.0.0"), "UPDATE geodb.alembic_version SET version_num = 'x'"],
)
def test_a_newer_database_is_left_alone(empty, empty_url, cli, newer):
    empty.execute(newer)
    version = value(empty, "SELECT geodb.version()")
    outcome = cli("db", "upgrade", "--db", empty_url)
    assert outcome.status == 1 and "newer" in outcome.err
    assert value(empty, "SELECT geodb.version()") == version


def test_check_finds_photos_written_behind_the_triggers(debian_url, cli):
    with connect(debian_url) as db:
        db.execute("ALTER TABLE geodb.photo DISABLE TRIGGER USER")
        add(db, ["paris"])
    assert set(faults(cli, debian_url)) == {"Triggers", "Photos that the triggers missed"}


def test_installing_needs_a_pg_config(cli):
    assert "--pg-config" in cli("db", "install", "--pg-config", "./none").err
