import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from geodb.errors import ServerError
from geodb.install import embedded
from geodb.install.embedded import Server, account, package

FILES = package.package_files()
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
as_root = pytest.mark.skipif(not account.is_root(), reason="needs a second account")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(scope="module", autouse=True)
def steady_package():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(package, "package_files", lambda: FILES)
        yield


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """In the most awkward home: private, too deep for a socket, oddly named, under umask 077."""
    home = tmp_path_factory.mktemp("private") / ("a long, 'odd' nämé $x " * 5) / "home"
    home.mkdir(mode=0o700, parents=True)
    server = Server(home, embedded.cache())
    umask = os.umask(0o077)
    try:
        url = server.start()
    finally:
        os.umask(umask)
    with psycopg.connect(url) as connection:
        connection.execute("CREATE EXTENSION plpython3u; CREATE TABLE kept AS SELECT 7 AS n")
        connection.execute(
            "CREATE FUNCTION py(code text) RETURNS text LANGUAGE plpython3u AS "
            "$$ return str(eval(code, {'load': __import__('importlib').import_module})) $$"
        )
    yield server
    server.stop()


def ask(url, query, *parameters):
    with psycopg.connect(url) as connection:
        return connection.execute(query, parameters).fetchone()[0]


def change_package(monkeypatch, tmp_path):
    marker = f"NAME = {str(tmp_path) + str(time.time())!r}".encode()
    monkeypatch.setattr(package, "package_files", lambda: FILES | {"geodb/added.py": marker})


def test_has_postgis_python_and_utf8(server):
    url = server.start()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE EXTENSION postgis")
    x = ask(url, "SELECT ST_X(ST_Transform(ST_Point(180, 0, 4326), 3857))")
    assert x == pytest.approx(20037508.34)
    assert ask(url, "SELECT lower('ÉЖ')") == "éж"
    assert ask(url, "SELECT py(%s)", "load('numba').njit(lambda: 6 * 7)()") == "42"
    assert ask(url, "SELECT current_setting('fsync')") == "on"


def test_the_server_has_its_own_copy_and_a_writable_numba_cache(server):
    url = server.start()
    assert ask(url, "SELECT py(%s)", "load('geodb').__file__").startswith(str(server.cache))
    writable = "load('os').access(load('numba').config.CACHE_DIR, 2)"
    assert ask(url, "SELECT py(%s)", writable) == "True"


def test_the_users_folders_stay_private(server):
    assert server.home.stat().st_mode & 0o777 == 0o700
    assert server.home.parents[1].stat().st_mode & 0o777 == 0o700
    assert ask(server.start(), "SHOW listen_addresses") == ""


@as_root
def test_another_account_cannot_connect(server):
    command = [server.program("psql"), "-X", server.start(), "-c", "SELECT 1"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    refused = subprocess.run(command, capture_output=True, cwd="/", **NOBODY)
    assert b"Permission denied" in refused.stderr


def test_stop_and_start_keep_the_data_and_the_url(server):
    url = server.start()
    assert server.stop()
    assert not server.running() and not server.stop()
    assert server.start() == url
    assert ask(url, "SELECT n FROM kept") == 7


@on_linux
def test_recovers_from_a_kill_that_leaves_a_busy_backend(server):
    with suppress(psycopg.OperationalError), psycopg.connect(server.start()) as busy:
        busy.pgconn.send_query(b"SELECT py('sum(range(10**11))')")
        time.sleep(0.3)
        os.kill(
            int((server.cluster.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL
        )
        time.sleep(0.1)
        assert server.cluster.alive() and not server.running()
        url = server.start()
        busy.close()
    assert ask(url, "SELECT n FROM kept") == 7


def test_a_changed_package_serves_new_connections_and_spares_open_ones(
    server, monkeypatch, tmp_path
):
    has_added = 'SELECT py(\'load("importlib.util").find_spec("geodb.added") is not None\')'
    with psycopg.connect(server.start()) as earlier:
        earlier.execute("SELECT py('1')")
        change_package(monkeypatch, tmp_path)
        assert ask(server.start(), has_added) == "True"
        assert earlier.execute(has_added).fetchone() == ("False",)


def test_prepares_each_copy_once_and_again_after_a_failure(server, monkeypatch, tmp_path):
    calls = []

    def prepare(folder):
        calls.append(folder)
        if len(calls) == 1:
            raise KeyboardInterrupt
        (folder / "extension" / "probe.control").write_text("default_version = '1'")
        (folder / "extension" / "probe--1.sql").write_text("CREATE VIEW probe AS SELECT 5")
        (folder / "cache" / "seed").touch(mode=0o600)

    change_package(monkeypatch, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        server.start(prepare)
    server.start(prepare)
    url = server.start(prepare)
    assert len(calls) == 2
    with psycopg.connect(url) as connection:
        connection.execute("CREATE EXTENSION probe")
    assert ask(url, "SELECT * FROM probe") == 5
    read_seed = "open(load('os').environ['GEODB_SEED_CACHE'] + '/seed').read()"
    assert ask(url, "SELECT py(%s)", read_seed) == ""


def test_restarts_on_other_programs_and_keeps_the_data(server):
    began = ask(server.start(), "SELECT pg_postmaster_start_time()")
    assert ask(server.start(), "SELECT pg_postmaster_start_time()") == began
    (server.cluster.folder / "launched-with").write_text("programs that are gone")
    assert ask(server.start(), "SELECT pg_postmaster_start_time()") > began
    assert ask(server.url, "SELECT n FROM kept") == 7


def test_a_copied_home_works(server, tmp_path):
    server.stop()
    copy = Server(shutil.copytree(server.home, tmp_path / "copy"), server.cache)
    try:
        assert ask(copy.start(), "SELECT n FROM kept") == 7
    finally:
        copy.stop()


def test_two_first_runs_at_once_share_one_server(tmp_path):
    server = Server(tmp_path, embedded.cache())

    def first_run(_):
        return ask(server.start(), "SELECT pg_postmaster_start_time()")

    try:
        with ThreadPoolExecutor() as pool:
            assert len(set(pool.map(first_run, range(3)))) == 1
    finally:
        server.stop()


def test_a_failed_download_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(account, "can_reach", lambda folder: True)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(ServerError, match=r"(?s)Could not download.*--db URL"):
            Server(tmp_path / "home", tmp_path / "cache").start()


@as_root
def test_a_cache_closed_to_the_server_is_explained(tmp_path):
    with pytest.raises(ServerError, match="Unset GEODB_CACHE"):
        Server(tmp_path / "home", tmp_path / "cache").start()


def test_a_home_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ServerError, match="GEODB_HOME"):
        Server(tmp_path / "file", embedded.cache()).start()
