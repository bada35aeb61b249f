import re

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from geodb.api import health
from geodb.install import database, embedded
from geodb.store.server import extension
from tests.helpers import connect, value

ROLES = ["stranger", "geodb_reader", "geodb_writer", "geodb_admin", "superuser"]
# Each deed, and the least role that may do it.
DEEDS = [
    ("geodb_reader", "SELECT count(*) FROM geodb.photos_in(geodb.place('Manhattan'))"),
    ("geodb_reader", "SELECT geodb.locate('{paris}'), geodb.tile(0, 0, 0)"),
    ("geodb_reader", "SELECT count(*) FROM geodb.photo_region"),
    ("geodb_writer", "INSERT INTO geodb.photo (tags) VALUES ('{paris}')"),
    ("geodb_writer", "UPDATE geodb.photo SET tags = '{japan}' WHERE id = 7000"),
    ("geodb_writer", "DELETE FROM geodb.photo WHERE id = 7000"),
    ("geodb_writer", "SELECT geodb.accept(7000, ST_Point(2, 48, 4326))"),
    (
        "geodb_writer",
        "SET geodb.scoring = later; INSERT INTO geodb.photo DEFAULT VALUES; CALL geodb.score()",
    ),
    ("geodb_writer", "SELECT geodb.derive_place('Midtown', '{manhattan}')"),
    ("geodb_admin", "CALL geodb.train(); CALL geodb.use_model(1)"),
    ("geodb_admin", "SELECT geodb._python('warm up', '[]')"),
    ("geodb_admin", "CALL geodb.clear_estimates()"),
    ("geodb_admin", "CALL geodb.refresh_layers()"),
    ("geodb_admin", "SELECT geodb.save_layer('mine', geodb.place('Bronx'))"),
    ("geodb_admin", "UPDATE geodb.state SET model_id = NULL; CALL geodb.drop_model(1)"),
    ("geodb_admin", "UPDATE geodb.parameter SET value = value"),
    ("geodb_admin", "CREATE FUNCTION geodb.mine() RETURNS integer RETURN 1"),
    ("superuser", "DO 'pass' LANGUAGE plpython3u"),
    ("superuser", "CREATE FUNCTION pg_temp.mine() RETURNS void LANGUAGE plpython3u AS 'pass'"),
    ("superuser", "SELECT pg_read_file('PG_VERSION')"),
]


@pytest.fixture(scope="module")
def db(debian, debian_template):
    with connect(debian.create(template=debian_template)) as db:
        db.execute("CREATE ROLE stranger; CREATE ROLE superuser SUPERUSER")
        yield db


def may(db, role, deed, isolation="READ COMMITTED"):
    try:
        with db.transaction(force_rollback=True):
            db.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}; SET ROLE {role}")
            db.execute(deed)
    except psycopg.errors.InsufficientPrivilege:
        return False
    return True


@pytest.mark.parametrize(("least", "deed"), DEEDS)
def test_a_deed_needs_its_role(db, least, deed):
    lesser = ROLES[: ROLES.index(least)]
    assert [role for role in [*lesser, least] if may(db, role, deed)] == [least]


def test_a_writer_may_work_in_one_snapshot(db):
    assert may(db, "geodb_writer", "DELETE FROM geodb.photo WHERE id = 7000", "SERIALIZABLE")


def test_no_routine_borrows_its_owners_rights(db):
    definers = (
        "SELECT count(*) FROM pg_proc WHERE pronamespace = 'geodb'::regnamespace AND prosecdef"
    )
    assert value(db, definers) == 0


def test_an_admin_replaces_and_drops_anothers_layer(db):
    with db.transaction(force_rollback=True):
        db.execute("CREATE ROLE ann IN ROLE geodb_admin; CREATE ROLE bo IN ROLE geodb_admin")
        for saver in ("ann", "postgres"):
            db.execute(f"SET ROLE {saver}; SELECT geodb.save_layer('ours', geodb.place('Bronx'))")
            db.execute("SET ROLE bo; SELECT geodb.save_layer('ours', geodb.place('Queens'))")
            db.execute("SET ROLE geodb_reader")
            assert value(db, "SELECT count(*) FROM geodb.saved_ours") > 0
            db.execute("SET ROLE bo; CALL geodb.drop_layer('ours')")
            assert value(db, "SELECT to_regclass('geodb.saved_ours')") is None


def test_a_host_whose_owner_creates_the_roles(tmp_path):
    """As on Supabase: no superuser, and PostGIS in a schema of its own."""
    server = embedded.Server(tmp_path, embedded.cache())
    try:
        with connect(url := server.start(database.prepare_server)) as db:
            db.execute("""
                CREATE SCHEMA extensions; CREATE EXTENSION postgis SCHEMA extensions;
                GRANT USAGE ON SCHEMA extensions TO PUBLIC;
                CREATE ROLE tenant LOGIN CREATEROLE; GRANT CREATE ON DATABASE geodb TO tenant""")
        health.upgrade(db=(url := make_conninfo(url, user="tenant")))
        with connect(url) as db:
            assert value(db, "SELECT pg_has_role('geodb_admin', 'USAGE')")
            db.execute("CREATE ROLE ann LOGIN IN ROLE geodb_admin")
            db.execute("CREATE ROLE bo LOGIN IN ROLE geodb_admin")
        with connect(make_conninfo(url, user="ann")) as ann:
            # Earlier releases left a layer to the role that saved it.
            ann.execute("SELECT geodb._open_layer('old'); ALTER VIEW geodb.saved_old OWNER TO ann")
        health.upgrade(db=url)
        with connect(make_conninfo(url, user="bo")) as bo:
            assert value(bo, "SELECT count(*) FROM geodb.saved_old") == 0
            bo.execute("CALL geodb.drop_layer('old')")
    finally:
        server.stop()


def test_no_grant_is_to_the_keyword_for_the_current_role():
    keyword = r"\b(TO|FROM|ROLE|ADMIN)\s+(CURRENT_USER|CURRENT_ROLE|SESSION_USER)\b"
    assert not re.search(keyword, extension.script(python=True), re.IGNORECASE)
