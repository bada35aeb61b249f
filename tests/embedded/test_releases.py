"""New releases of PostgreSQL: real ones, in a cache of the tests' own."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest

from geodb.errors import ServerError
from geodb.install import embedded
from geodb.install.embedded import Server, account, programs, upgrading
from geodb.install.embedded.cluster import Cluster
from geodb.install.embedded.programs import Programs
from tests.helpers import connect, value
from tests.production.debian import link_or_copy

SMALL = ("postgresql 18.*", "postgis 3.6.*", "sqlite >=3.45")
FILL = """
    CREATE EXTENSION postgis; CREATE ROLE gis; ALTER SYSTEM SET fsync = off;
    CREATE TABLE kept AS SELECT ST_Point(2, 48, 4326)::geometry(Point, 4326) AS geom;
    CREATE INDEX ON kept USING gist (geom)"""
KEPT = "SELECT ST_AsText(geom), to_regrole('gis')::text, current_setting('fsync') FROM kept"
AS_FILLED = ("POINT(2 48)", "gis", "off")


@pytest.fixture(scope="module")
def cache():
    """It starts with what is downloaded already, as links that cost no space."""
    Programs(embedded.cache()).install(print)
    folder = Path(tempfile.mkdtemp(prefix="geodb-test-"))
    folder.chmod(0o755)
    shutil.copytree(
        embedded.cache() / "downloads", folder / "downloads", True, copy_function=link_or_copy
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(programs, "SPECS", SMALL)
        patch.setattr(embedded.package.PackageCopy, "make", lambda *given: None)
        yield folder
    shutil.rmtree(folder)


@pytest.fixture
def server(cache, tmp_path):
    (cache / "packages").mkdir(exist_ok=True)
    server = Server(tmp_path / "an 'odd' $home", cache)
    yield server
    server.stop()


def fill(server, with_programs):
    with_programs.install(print)
    (cluster := Cluster(server.cluster.folder, with_programs)).folder.mkdir(0o700, parents=True)
    cluster.create()
    run = partial(cluster.run, data=cluster.data, user=account.INITDB_ID)
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        account.hand_over(Path(sockets), account.INITDB_ID)
        run(["pg_ctl", "start", "-o", f"-h '' -k {sockets}"])
        try:
            run(["psql", "-X", "-h", sockets, "geodb", "postgres"], input=FILL.encode())
        finally:
            run(["pg_ctl", "stop", "--mode=immediate"])  # The next start has to recover.


def ask(server, query):
    with connect(server.start()) as db:
        return value(db, query)


def test_a_minor_release_is_taken_up_and_the_old_one_removed(server, monkeypatch):
    pinned = Programs(server.cache, ("postgresql 18.3.*", *SMALL[1:]), server.programs.family.name)
    fill(server, pinned)
    old, version = pinned.prefix, "SELECT current_setting('server_version_num')::integer"
    assert ask(server, version) == 180003

    monkeypatch.setattr(programs, "UPDATE_SECONDS", 0)
    other = Server(server.home.with_name("other"), server.cache)
    try:
        assert ask(other, version) > 180003
    finally:
        other.stop()
    assert server.running() and old.exists()
    assert ask(server, version) > 180003 and ask(server, KEPT) == AS_FILLED
    assert not old.exists()
    assert not list(server.cache.glob("downloads/packages/postgresql-18.3-*/"))

    server.stop()
    monkeypatch.setattr(programs, "_SOLVING_SECONDS", 0)
    assert ask(server, KEPT) == AS_FILLED


def test_the_data_survives_a_major_release_and_a_failed_try(server, monkeypatch):
    fill(server, old := server.programs.of_major(17))
    data = server.cluster.data
    with monkeypatch.context() as patch:
        patch.setattr(upgrading, "_has_checksums", lambda cluster: True)  # pg_upgrade refuses.
        with pytest.raises(ServerError, match="pg_upgrade failed"):
            server.start()
    assert (data / "PG_VERSION").read_text() == "17\n"

    data.rename(data.with_name("data-before-upgrade"))  # As if killed in the midst of the swap.
    assert ask(server, KEPT) == AS_FILLED
    assert [one.name for one in data.parent.iterdir() if one.is_dir()] == ["data"]
    assert not old.installation()

    server.stop()
    (data / "PG_VERSION").write_text("19\n")
    with pytest.raises(ServerError, match="newer geodb"):
        server.start()


def test_programs_stay_while_a_home_needs_them(tmp_path):
    for name in ("needed", "unused", "tool"):
        (tmp_path / "programs" / name / "bin").mkdir(parents=True)
        (tmp_path / "programs" / name / "installed").touch()
        (tmp_path / "programs" / name / "bin" / ("tool" if name == "tool" else "postgres")).touch()
    Programs(tmp_path).drop_unused([Programs(tmp_path, found="needed").installation()])
    assert {one.name for one in (tmp_path / "programs").iterdir()} == {"needed", "tool"}
