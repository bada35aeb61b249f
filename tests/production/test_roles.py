import psycopg
import pytest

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
