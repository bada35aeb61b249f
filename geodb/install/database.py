"""Reaching a database that has geodb in it: the embedded server, or one named by a URL."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import psycopg

from geodb.errors import NotReadyError, ServerError
from geodb.install import embedded
from geodb.store.client import Client
from geodb.store.server import extension, install

Say = Callable[[str], None]

# In place of a URL, this names the demo's database on the embedded server.
DEMO = "demo"


def silent(message: str) -> None:
    """The messages of a caller that wants none."""


def named_url(db: str | None) -> str | None:
    """The database that the user chose, or None for the embedded one."""
    return db or os.environ.get("GEODB_URL") or None


def is_embedded(db: str | None) -> bool:
    return named_url(db) in (None, DEMO)


def reach(url: str | None = None, say: Say = silent) -> Client:
    """Connect to `url`, or GEODB_URL, or else the embedded server, whatever its schema's state."""
    url = named_url(url)
    hint = "Run geodb demo first." if url == DEMO else "Check the URL."
    if not url or url == DEMO:
        own = embedded.start(lambda to: prepare_server(to, say), say)
        url = own.replace("/geodb?", f"/{DEMO}?") if url else own
    try:
        return Client(url)
    except psycopg.OperationalError as error:
        reason = str(error).splitlines()[0]
        raise ServerError(f"Cannot reach the database: {reason}.", hint) from None
    except psycopg.ProgrammingError:  # Its text would quote the URL, password and all.
        hint = "Write it as postgresql://user@host/database."
        raise ServerError("The database URL cannot be read.", hint) from None


def open_client(url: str | None = None, *, create: bool = False, say: Say = silent) -> Client:
    """Connect to an up-to-date geodb.

    The embedded database is kept so. Another gets geodb only if it has none and `create` is set.
    """
    client = reach(url, say)
    try:
        found, wanted = install.installed_version(client), extension.version()
        if found == wanted:
            return client
        if is_embedded(url):
            install.update_postgis(client)
        elif not (create and found is None):
            has = f"geodb {found}, but this is {wanted}" if found else "no geodb"
            raise NotReadyError(f"The database has {has}.", install.remedy(found))
        say("Setting up the database.")
        install.upgrade(client)
    except BaseException:
        client.connection.close()
        raise
    return client


def prepare_server(folder: Path, say: Say = silent) -> None:
    """Give the embedded server the extension, and the gazetteer, whose sources it lacks."""
    from geodb.arrays import cache
    from geodb.gazetteer import installed

    if extension.version() != extension.version_on_disk():  # Later commands would use the mix.
        raise NotReadyError("geodb was replaced while this program ran.", "Start it again.")
    extension.write_files(folder / "extension")
    if not installed.digest(cache.client_folder()):
        say("Compiling the gazetteer of world place names. This happens once.")
    entry = f"{installed.KIND}-{installed.EDITION}"
    installed.arrays(cache.client_folder())
    shutil.copytree(cache.client_folder() / entry, folder / "cache" / entry)
