"""Dumps, replicas, kills and a full disk."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

import geodb
from geodb import sample
from geodb.api import backups
from geodb.errors import GeodbError
from geodb.install import database, embedded
from geodb.install.embedded import account
from tests.helpers import add, connect, spare_the_disk, value
from tests.production.checks import STORED, answers, assert_scored_afresh

COUNTS = "SELECT count(*), geodb.current_model(), geodb.pending_count() FROM geodb.photo"
# Each job, and the step at which it is killed once some of that step is done.
JOBS = [
    ("geodb.import_photos(file, db=url, progress=progress)", "Importing"),
    ("geodb.train(db=url, progress=progress)", "Scoring"),
    ("geodb.score(db=url, progress=progress)", "Scoring"),
]
DYING = """
import os, signal, sys, geodb
url, file, step = sys.argv[1:]
def progress(name, done, total):
    if name.startswith(step) and done:
        os.kill(os.getpid(), signal.SIGKILL)
"""
UNSCORE = """
    DELETE FROM geodb.photo_mass;
    INSERT INTO geodb.pending (photo_ids)
    SELECT array_agg(id) FROM geodb.photo WHERE geom IS NULL GROUP BY id / 50"""


@pytest.fixture(scope="module")
def archive(trained_template, tmp_path_factory):
    file = tmp_path_factory.mktemp("backup") / "photos.dump"
    backups.backup(file, db=trained_template)
    return file


@pytest.fixture(scope="module")
def restored(archive, tmp_path_factory):
    """A new server, which has only what the backup gave it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEODB_HOME", str(tmp_path_factory.mktemp("restored")))
        server = embedded.Server(embedded.home(), embedded.cache())
        try:
            spare_the_disk(server.start(database.prepare_server))
            assert backups.restore(archive) is None
            yield server
        finally:
            server.stop()


@pytest.fixture
def file(tmp_path):
    photos = sample.generate(300, seed=5).drop("lat", "lon")
    photos.write_parquet(path := tmp_path / f"{tmp_path.name}.parquet")
    return path


def test_a_restored_backup_gives_identical_answers(restored, archive, trained_template):
    assert answers(restored.url) == answers(trained_template)
    assert archive.stat().st_mode & 0o077 == 0


def test_a_replica_answers_queries_and_locates(restored, tmp_path):
    replica = embedded.Server(tmp_path, embedded.cache())
    copy = ["-d", restored.url, "-D", replica.cluster.data, "-R", "-N", "--checkpoint=fast"]
    subprocess.run([embedded.program("pg_basebackup"), *copy], check=True, capture_output=True)
    try:
        with connect(url := replica.start(database.prepare_server)) as db:
            assert value(db, "SELECT pg_is_in_recovery()")
        assert answers(url) == answers(restored.url)
        assert geodb.locate("paris", db=url) == geodb.locate("paris", db=restored.url)
    finally:
        replica.stop()


def test_restoring_loses_nothing(restored, archive, cli):
    with connect(restored.url) as db:
        db.execute("CREATE TABLE mine AS SELECT 7 AS n")
    Path("cut.dump").write_bytes(archive.read_bytes()[:200_000])
    Path("notes.txt").write_text("mine")
    assert "Nothing was changed" in cli("db", "restore", "cut.dump").err
    assert "not a backup" in cli("db", "restore", "notes.txt").err
    assert "not a backup" in cli("db", "backup", "notes.txt").err
    kept = cli("db", "restore", archive, "--json").json["kept"]
    with connect(restored.url.replace("/geodb?", f"/{kept}?")) as old, connect(restored.url) as new:
        assert value(old, "SELECT n FROM mine") == 7
        assert value(new, "SELECT to_regclass('mine')") is None


HOSTED = """
    CREATE SCHEMA "Va.ult"; CREATE TABLE "Va.ult".secret (id integer PRIMARY KEY);
    CREATE TABLE closed AS SELECT 1 AS n; CREATE TABLE filtered AS SELECT 1 AS n;
    ALTER TABLE filtered ENABLE ROW LEVEL SECURITY;
    CREATE TABLE mine (n serial, secret integer REFERENCES "Va.ult".secret);
    ALTER TABLE mine ADD note text; INSERT INTO mine DEFAULT VALUES;
    CREATE VIEW secrets AS SELECT * FROM "Va.ult".secret;
    CREATE ROLE archivist LOGIN IN ROLE geodb_reader; GRANT SELECT ON mine, filtered TO archivist;
    CREATE POLICY hers ON filtered TO archivist USING (false)"""


def test_a_readers_backup_of_postgresql_15_restores(restored, debian_url, cli):
    with connect(debian_url) as db:
        db.execute(HOSTED)
    saved = cli("db", "backup", "15.dump", "--db", make_conninfo(debian_url, user="archivist"))
    assert '"Va.ult", public.closed, public.filtered, public.mine_n_seq.' in saved.err
    outcome = cli("db", "restore", "15.dump", "--json")
    assert outcome.status == 0, outcome.err
    assert outcome.err.count("Not restored") == 2 and "public.secrets" in outcome.err
    assert answers(restored.url, STORED[1:]) == answers(debian_url, STORED[1:])
    with connect(restored.url) as db:
        assert value(db, "SELECT n FROM mine") == 1
        add(db, ["paris"])
        assert value(db, "SELECT count(*) FROM geodb.estimate") == 1501
        db.execute("DELETE FROM geodb.photo WHERE id > 7500")


def test_only_a_whole_backup_replaces_one(archive, clone, empty_url, trained_url, trained, cli):
    good = Path(shutil.copy(archive, "good.dump"))
    with clone("template0") as url:
        assert "no geodb" in cli("db", "backup", good, "--db", url).err
    assert "has none" in cli("db", "backup", good, "--db", empty_url).err
    trained.execute("CREATE ROLE halfway LOGIN; GRANT USAGE ON SCHEMA geodb TO halfway")
    trained.execute("GRANT SELECT ON geodb.photo TO halfway")
    url = make_conninfo(trained_url, user="halfway")
    assert "cannot read all of geodb." in cli("db", "backup", good, "--db", url).err
    trained.execute("GRANT SELECT ON ALL TABLES IN SCHEMA geodb TO halfway")
    assert "sequence" in cli("db", "backup", good, "--db", url).err
    assert good.read_bytes() == archive.read_bytes()
    assert cli("db", "backup", good, "--db", trained_url).status == 0
    assert good.read_bytes() != archive.read_bytes()


def kill_client(server, job, step, file):
    died = subprocess.run([sys.executable, "-c", DYING + job, server.url, file, step])
    assert died.returncode == -signal.SIGKILL


def kill_server(server, job, step, file):
    def progress(name, done, total):
        if name.startswith(step) and done and server.cluster.alive():
            server.cluster.abort()

    with pytest.raises(GeodbError):
        exec(job, {"geodb": geodb, "url": server.url, "file": file, "progress": progress})
    server.start(database.prepare_server)


@pytest.mark.parametrize("kill", [kill_client, kill_server])
@pytest.mark.parametrize(("job", "step"), JOBS)
def test_a_killed_job_changes_nothing_or_resumes(restored, file, kill, job, step):
    before = answers(restored.url, STORED)
    with connect(restored.url) as db:
        counts = value(db, COUNTS)
        db.execute("CHECKPOINT")
        if "score" in job:
            db.execute(UNSCORE)
    kill(restored, job, step, file)
    with connect(restored.url) as db:
        others = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                    WHERE application_name = 'geodb'"""
        db.execute(others)  # The dead client's backends would end by themselves in a moment.
        if "score" in job:
            assert (
                0 < value(db, "SELECT geodb.pending_count()") == geodb.score(db=restored.url) < 1500
            )
        assert value(db, COUNTS) == counts
    assert answers(restored.url, STORED) == before
    if "train" in job:
        geodb.train(db=restored.url)
        assert_scored_afresh(restored.url)


@pytest.fixture
def small_disk(open_folder):
    (folder := open_folder / "disk").mkdir()
    if not account.is_root() or subprocess.call(
        ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]
    ):
        pytest.skip("This account cannot mount a small disk")
    folder.chmod(0o700)
    account.hand_over(folder)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_changes_nothing(small_disk, trained_url, trained, file):
    before, tables = answers(trained_url, STORED), ("geodb.photo", "geodb.photo_mass")
    trained.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    try:
        for table in tables:
            trained.execute(f"ALTER TABLE {table} SET TABLESPACE small")
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(24 << 20))
        for job in (geodb.train, lambda db: geodb.import_photos(file, db=db)):
            with pytest.raises(GeodbError, match="No space left"):
                job(db=trained_url)
            assert answers(trained_url, STORED) == before
        (small_disk / "ballast").unlink()
        geodb.import_photos(file, db=trained_url)
        geodb.train(db=trained_url)
        assert_scored_afresh(trained_url)
    finally:
        for table in tables:
            trained.execute(f"ALTER TABLE {table} SET TABLESPACE pg_default")
        trained.execute("CHECKPOINT")
        trained.execute("DROP TABLESPACE small")


def test_two_first_runs_at_once(tmp_path, file):
    server = embedded.Server(tmp_path / "home", embedded.cache())

    def run(source):
        command = [sys.executable, "-m", "geodb", "import", file, "--source", source]
        subprocess.run(command, env=os.environ | {"GEODB_HOME": str(server.home)}, check=True)

    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(run, "ab"))
        with connect(server.url) as db:
            assert value(db, "SELECT count(*) FROM geodb.photo") == 600
    finally:
        server.stop()
