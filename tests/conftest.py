"""One embedded server for the whole run. Each test gets a database of its own, from a template."""

import itertools
import json
import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest

from geodb import sample
from geodb.arrays import cache
from geodb.cli import main
from geodb.gazetteer import installed
from geodb.install import database, embedded
from geodb.store.client import Client
from geodb.store.estimation import training
from geodb.store.server import install
from geodb.training.model import Setting
from tests.helpers import connect, copy_photos, load_boroughs, spare_the_disk

_NUMBERS = itertools.count()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, tests that share a costly server or module fixture share a process."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("production", "upgrades") else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test touches the developer's own database."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEODB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("GEODB_URL", raising=False)
        server = embedded.Server(embedded.home(), embedded.cache())
        yield server.home
        server.stop()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the project."""
    if not os.environ.get("GEODB_SHARED"):
        pytest.skip("GEODB_SHARED names no folder of real data")
    return Path(os.environ["GEODB_SHARED"])


@pytest.fixture(scope="session")
def setting():
    return Setting(installed.gazetteer(cache.client_folder()), [], None, None)


@pytest.fixture(scope="session")
def clone(home):
    """`with clone(template) as url` gives a new database, and drops it afterwards."""
    url = embedded.start(database.prepare_server)
    spare_the_disk(url)

    @contextmanager
    def cloned(template):
        name = f"test_{next(_NUMBERS)}"
        source = (
            psycopg.conninfo.conninfo_to_dict(template)["dbname"] if "/" in template else template
        )
        with connect(url) as admin:
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {source} STRATEGY file_copy")
            yield url.replace("/geodb?", f"/{name}?")
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

    return cloned


@pytest.fixture(scope="session")
def empty_template(clone):
    with clone("template0") as url:
        with Client(url) as client:
            install.upgrade(client)
        yield url


@pytest.fixture(scope="session")
def truth():
    """Synthetic photos whose locations the trained database is not told."""
    return sample.generate(1500, seed=1, new_york=0.5)


@pytest.fixture(scope="session")
def trained_template(clone, empty_template, truth):
    with clone(empty_template) as url:
        with connect(url) as db:
            load_boroughs(db)
            copy_photos(db, sample.generate(6000, seed=0, new_york=0.5))
            copy_photos(db, truth, located=False)
        with Client(url) as client:
            training.train(client)
        yield url


@pytest.fixture
def empty_url(clone, empty_template):
    """A database with geodb installed, and nothing in it."""
    with clone(empty_template) as url:
        yield url


@pytest.fixture
def trained_url(clone, trained_template):
    """Synthetic photos, half in New York, with the boroughs and a model. `truth` is scored."""
    with clone(trained_template) as url:
        yield url


@pytest.fixture
def empty(empty_url):
    with connect(empty_url) as db:
        yield db


@pytest.fixture
def trained(trained_url):
    with connect(trained_url) as db:
        yield db


@pytest.fixture(scope="module")
def reading(clone, trained_template):
    """Like `trained`, for tests that change nothing and can share one."""
    with clone(trained_template) as url, connect(url) as db:
        yield db


@pytest.fixture(scope="module")
def plain_url(clone, trained_template):
    """Like `trained_url`, on a server without PL/Python."""
    with clone(trained_template) as url:
        with Client(url) as client:
            client.query("DROP EXTENSION plpython3u CASCADE")
            install.upgrade(client, python=False)
        yield url


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run
