"""Debian's PostgreSQL 15, moved to a scratch folder so that tests leave the system's alone."""

import itertools
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from geodb import resources
from geodb.arrays import cache
from geodb.gazetteer import installed
from geodb.install.embedded import account
from tests.helpers import connect

PROGRAMS, SHARED = Path("usr/lib/postgresql/15"), Path("usr/share/postgresql/15")
_NUMBERS = itertools.count()


def missing():
    if not all(
        (Path("/") / SHARED / "extension" / f"{name}.control").exists()
        for name in ("postgis", "plpython3u")
    ):
        return "Debian's packages in docker/packages are not installed"
    if sys.version_info[:2] != (3, 11):
        return "Debian's PL/Python can borrow only the libraries of Python 3.11"
    return None


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Debian:
    def __init__(self, root):
        self.root, self.data, self.python = root, root / "data", root / "python"
        self.bin = root / PROGRAMS / "bin"

    def url(self, name, user="postgres"):
        return f"postgresql://{user}@/{name}?host={self.data}"

    def create(self, name=None, template="template0"):
        name = name or f"test_{next(_NUMBERS)}"
        with connect(self.url("postgres")) as admin:
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def run(self, program, *arguments, **options):
        environment = {
            "PGDATA": self.data,
            "PYTHONPATH": self.python,
            "OPENBLAS_NUM_THREADS": "1",
            "NUMBA_CACHE_DIR": self.root / "kernels",
            "GEODB_SEED_CACHE": self.root / "seed",
            # The kernels that it borrows were compiled under these.
            **{name: value for name, value in os.environ.items() if name.startswith("NUMBA_CPU")},
        }
        result = account.run(
            [self.bin / program, *arguments],
            account.INITDB_ID,
            env=environment,
            cwd="/",
            capture_output=True,
            **options,
        )
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout

    @contextmanager
    def running(self):
        self._copy_programs()
        self._lend_python()
        self.data.mkdir(mode=0o700)
        account.hand_over(self.data, account.INITDB_ID)
        self.run("initdb", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        options = f"-c listen_addresses= -k {self.data} -c fsync=off -c wal_level=logical"
        options += " -c wal_retrieve_retry_interval=100ms"  # Subscriptions start sooner.
        self.run("pg_ctl", "start", "-l", self.data / "log", "-o", options)
        try:
            yield self
        finally:
            self.run("pg_ctl", "stop", "-m", "immediate")

    def _copy_programs(self):
        """PostgreSQL finds its files relative to its programs, and so does pg_config."""
        shutil.copytree("/" / PROGRAMS / "bin", self.bin, copy_function=link_or_copy)
        (self.root / PROGRAMS / "lib").symlink_to("/" / PROGRAMS / "lib")
        ours = shutil.ignore_patterns("geodb*", "man")
        shutil.copytree("/" / SHARED, self.root / SHARED, copy_function=os.symlink, ignore=ours)
        command = ["-m", "geodb", "db", "install", "--pg-config", self.bin / "pg_config"]
        self.advice = subprocess.check_output([sys.executable, *command], text=True)

    def _lend_python(self):
        """Only what a server needs, with the client's compiled kernels and gazetteer."""
        for name in ("numpy", "numpy.libs", "scipy", "scipy.libs", "numba", "llvmlite"):
            source = Path(sysconfig.get_path("platlib"), name)
            shutil.copytree(source, self.python / name, copy_function=link_or_copy)
        shutil.copytree(resources.PACKAGE, self.python / "geodb")
        for folder in (resources.SQL, resources.MIGRATIONS):
            shutil.copytree(folder, self.python / "geodb" / folder.name, dirs_exist_ok=True)
        kernels = os.environ.get("NUMBA_CACHE_DIR") or resources.user_cache() / "kernels"
        shutil.copytree(kernels, self.root / "kernels")
        entry = f"{installed.KIND}-{installed.EDITION}"
        shutil.copytree(cache.client_folder() / entry, self.root / "seed" / entry)
        for folder in ("kernels", "seed", "python/geodb"):
            account.hand_over(self.root / folder, account.INITDB_ID)
