"""Putting geodb into a database, or bringing it up to date, by whichever route the server allows."""

import psycopg

from geodb.errors import ServerError
from geodb.store import extension
from geodb.store.client import Client


def installed_version(client: Client) -> str | None:
    ready = (
        "SELECT to_regproc('geodb.version') IS NOT NULL AND to_regclass('geodb.state') IS NOT NULL"
    )
    if not client.query(f"{ready} AS ready")[0]["ready"]:
        return None
    return client.query("SELECT geodb.version()")[0]["version"]


def upgrade(client: Client, python: bool | None = None) -> None:
    """Install or upgrade routines, tables and gazetteer, all or nothing.

    `python` says whether to use PL/Python; by default it is used if the server can import geodb.
    """
    from geodb.store import gazetteer

    with client.transaction():
        client.query("SELECT pg_advisory_xact_lock(hashtext('geodb.upgrade'))")
        _require_postgis(client)
        python = _has_python(client) if python is None else python
        if not (python and _as_extension(client)):
            if client.query("SELECT to_regnamespace('geodb') IS NULL AS absent")[0]["absent"]:
                client.query("CREATE SCHEMA geodb")
            client.connection.execute(extension.script(python))
        client.query("CALL geodb.setup()")
        gazetteer.ensure(client)


def _require_postgis(client: Client) -> None:
    try:
        client.query("CREATE EXTENSION IF NOT EXISTS postgis")
    except psycopg.Error as error:
        raise ServerError(
            f"PostGIS cannot be enabled: {error.diag.message_primary}.",
            "Install PostGIS on the server, and have an administrator run CREATE EXTENSION postgis.",
        ) from error
    client.find_postgis()


def _has_python(client: Client) -> bool:
    try:
        with client.transaction():
            client.query("CREATE EXTENSION IF NOT EXISTS plpython3u")
            client.query("DO 'import geodb.routines.backend' LANGUAGE plpython3u")
    except psycopg.Error:
        return False
    return True


def _as_extension(client: Client) -> bool:
    """Create or update the extension, if the server has its files and nothing is in its way."""
    found = client.query(
        """SELECT installed_version AS installed, to_regproc('geodb.version') IS NOT NULL AS present
           FROM pg_available_extensions WHERE name = 'geodb' AND default_version = $1::text""",
        extension.version(),
    )
    if not found or (found[0]["present"] and not found[0]["installed"]):
        return False
    if not found[0]["installed"]:
        client.query("CREATE EXTENSION geodb")
    elif found[0]["installed"] != extension.version():
        client.query("UPDATE pg_extension SET extversion = 'any' WHERE extname = 'geodb'")
        client.query("ALTER EXTENSION geodb UPDATE")
    return True
