"""A server and databases that exist only for one benchmark run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geodb.install import database, embedded
from geodb.store.client import Client
from geodb.store.server import install


@contextmanager
def server() -> Iterator[str]:
    """An embedded server of its own, whose database is the template for each run's."""
    with tempfile.TemporaryDirectory(prefix="geodb-") as folder:
        os.environ["GEODB_HOME"] = str(Path(folder, "home"))
        try:
            url = embedded.start(database.prepare_server)
            with Client(url) as client:
                install.upgrade(client)
            yield url
        finally:
            embedded.stop()


@contextmanager
def fresh(url: str, name: str = "scratch") -> Iterator[Client]:
    with Client(url.replace("/geodb?", "/postgres?")) as admin:
        admin.query(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        admin.query(f"CREATE DATABASE {name} TEMPLATE geodb STRATEGY file_copy")
    with Client(url.replace("/geodb?", f"/{name}?")) as client:
        yield client
