"""A managed host as it is first handed out: behind PgBouncer in transaction mode."""

import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from geoalchemy2.shape import to_shape
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy.orm import Session

import geodb
from geodb import orm, sample
from geodb.errors import InputError, NotReadyError
from geodb.install import embedded
from geodb.install.embedded import account
from geodb.store.client import Client
from geodb.store.estimation import scoring, training
from tests.helpers import connect, rows, value

PGBOUNCER = Path("/usr/sbin/pgbouncer")
CONFIG = """
[databases]
* = host={server}
[pgbouncer]
unix_socket_dir = {folder}
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
query_wait_timeout = 30
"""
HOST = """
    CREATE SCHEMA extensions; CREATE EXTENSION postgis SCHEMA extensions;
    CREATE SCHEMA vault; CREATE TABLE vault.secret (id integer PRIMARY KEY);
    CREATE ROLE {name} LOGIN; GRANT USAGE ON SCHEMA extensions TO {name};
    GRANT CREATE ON DATABASE {name} TO {name};
    ALTER ROLE {name} SET default_transaction_isolation = serializable;
    ALTER ROLE {name} SET idle_in_transaction_session_timeout = '1min'"""
LEFT_BEHIND = """
    SELECT name FROM pg_settings WHERE source = 'session'
           -- The pooler sets the first two, and each transaction resets the last.
           AND name NOT IN ('application_name', 'client_encoding', 'transaction_isolation')
    UNION ALL SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_cursors WHERE name <> ''
    UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()"""

pytestmark = pytest.mark.skipif(not PGBOUNCER.exists(), reason="pgbouncer is not installed")


@contextmanager
def pooled(debian, url, size):
    given = conninfo_to_dict(url)
    (folder := debian.root / f"pooler-{given['dbname']}").mkdir()
    (folder / "users").write_text(f'"{given["user"]}" ""')
    (folder / "ini").write_text(CONFIG.format(server=debian.data, folder=folder, size=size))
    account.hand_over(folder, account.INITDB_ID)
    user = {"user": account.INITDB_ID} if account.is_root() else {}
    with subprocess.Popen([PGBOUNCER, "--quiet", folder / "ini"], **user) as pooler:
        try:
            while not (folder / ".s.PGSQL.6432").exists():
                assert pooler.poll() is None
                time.sleep(0.02)
            yield make_conninfo(url, host=str(folder), port=6432)
        finally:
            pooler.terminate()


def sessions(url, size):
    """What is left in each of the pool's sessions, by process id."""
    with ExitStack() as stack:
        every = [stack.enter_context(psycopg.connect(url)) for _ in range(size)]
        return {value(db, "SELECT pg_backend_pid()"): rows(db, LEFT_BEHIND) for db in every}


def test_a_client_that_is_slow_to_read_its_answer_frees_the_session(debian, monkeypatch):
    fetch = psycopg.Pipeline._fetch_gen
    monkeypatch.setattr(
        psycopg.Pipeline, "_fetch_gen", lambda *a, **named: time.sleep(0.2) or fetch(*a, **named)
    )
    with pooled(debian, debian.create(), 1) as url:
        clean = sessions(url, 1)
        with Client(url) as client:
            client.query("SELECT pg_sleep(0.05)")
        assert sessions(url, 1) == clean


@pytest.mark.parametrize("size", [1, 2])
def test_commands_work_and_leave_nothing_behind(debian, size, cli, monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK", 50)  # More tasks at once than the pool has sessions.
    with connect(debian.create(name := f"pooled_{size}")) as provider:
        provider.execute(HOST.format(name=name))
    sample.generate(800, new_york=0.7).write_parquet("known.parquet")
    sample.generate(200, seed=1, new_york=0.7).drop("lat", "lon").write_parquet("new.parquet")
    commands = [
        "db upgrade",
        "import known.parquet",
        "train",
        "import new.parquet --no-score",
        "score",
        "import new.parquet",
        "train --method tfidf",
        "models use 1",
        "models drop 2",
        "locate paris",
        "find Italy --save italy",
        "export all.csv",
        "layers qgis photos.qgs",
        "layers drop italy",
        "db check",
        "db backup pooled.dump",
    ]
    with pooled(debian, direct := debian.url(name, name), size) as url:
        clean = sessions(url, size)
        assert list(clean.values()) == [[]] * size
        for command in commands:
            outcome = cli(*command.split(), "--db", url)
            assert outcome.status == 0, outcome.err
            assert sessions(url, size) == clean, command
        assert geodb.estimates(db=url).equals(geodb.estimates(db=direct))
        with Session(orm.engine(url, poolclass=sa.NullPool)) as session:
            for photo in range(1, 10):
                assert to_shape(session.get(orm.Photo, photo).geom).is_valid
                session.commit()
        with Client(url) as client:
            with pytest.raises(psycopg.errors.DivisionByZero):
                client.query("SELECT 1 / 0")
            assert client.query("SHOW transaction_isolation")[0] == {
                "transaction_isolation": "read committed"
            }
            refused = pytest.raises(NotReadyError, match="Another model")
            with client.exclusive("geodb.train"), Client(direct) as rival, refused:
                training.train(rival)
        assert sessions(url, size) == clean

    assert cli("db", "backup", "direct.dump", "--db", direct).status == 0
    script = [embedded.program("pg_restore"), "--restrict-key=same", "--file=-"]
    assert subprocess.check_output([*script, "pooled.dump"]) == subprocess.check_output(
        [*script, "direct.dump"]
    )


def test_a_shard_cannot_be_behind_a_pooler(debian, debian_url, debian_template):
    other = debian.create(template=debian_template)
    with pooled(debian, other, 2) as url, pytest.raises(InputError, match="connection pooler"):
        geodb.create_shards([url, other], db=debian_url)
