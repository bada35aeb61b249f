"""Putting geodb into a database, or bringing it up to date, by the route that the server allows."""

import re
from contextlib import suppress

import psycopg

from geodb.errors import NotReadyError, ServerError
from geodb.store.client import Client
from geodb.store.server import extension

_ASK_VERSION = """DO $$
from geodb.store.server import extension
plpy.execute(f"SET LOCAL geodb.package = {plpy.quote_literal(extension.version())}")
$$ LANGUAGE plpython3u"""
_EXTENSION = """
    SELECT (SELECT extversion FROM pg_extension WHERE extname = 'geodb') AS installed,
           (SELECT default_version FROM pg_available_extensions WHERE name = 'geodb') AS offered,
           to_regproc('geodb.version') IS NOT NULL AS present"""
_INSTALL_HINT = "Run geodb db install on the server, with this version of geodb, and follow it."


def installed_version(client: Client) -> str | None:
    ready = (
        "SELECT to_regproc('geodb.version') IS NOT NULL AND to_regclass('geodb.state') IS NOT NULL"
    )
    if not client.query(f"{ready} AS ready")[0]["ready"]:
        return None
    return client.query("SELECT geodb.version()")[0]["version"]


def remedy(version: str | None) -> str:
    """What to do about a database that has another version than this."""
    return "Install the newer geodb here." if _is_newer(version) else "Run geodb db upgrade."


def _is_newer(version: str | None) -> bool:
    """Whether a version is of a later release than this one."""

    def release(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text.partition("+")[0])[:3]]

    return version is not None and release(version) > release(extension.version())


def has_python(client: Client) -> bool:
    """Whether the installed routines score in the server."""
    language = """SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
                  WHERE p.oid = to_regproc('geodb._python') AND lanname = 'plpython3u'"""
    return client.query(f"SELECT EXISTS ({language}) AS so")[0]["so"]


def upgrade(client: Client, python: bool | None = None) -> None:
    """Install or upgrade routines, tables and gazetteer, all or nothing.

    `python` says whether to use PL/Python; by default it is used if the server can import geodb.
    """
    from geodb.store.estimation import gazetteer

    with client.transaction():
        client.query("SELECT pg_advisory_xact_lock(hashtext('geodb.upgrade'))")
        if _is_newer(found := installed_version(client)):
            raise NotReadyError(
                f"The database has geodb {found}, which is newer than this {extension.version()}.",
                remedy(found),
            )
        _require_postgis(client)
        python = _offers_python(client) if python is None else python
        if not _as_extension(client, python):
            if client.query("SELECT to_regnamespace('geodb') IS NULL AS absent")[0]["absent"]:
                client.query("CREATE SCHEMA geodb")
            client.connection.execute(extension.script(python))
        # The gazetteer goes in before geodb.setup() would have the server compile its own.
        client.query("CALL geodb._migrate()")
        gazetteer.ensure(client)
        client.query("CALL geodb.setup()")


def warm_up(client: Client) -> None:
    client.query("CALL geodb.warm_up()")


def warm_server(url: str) -> None:
    """Have the server load the current model. It finishes a query whose client has left."""
    with suppress(psycopg.Error), psycopg.connect(url, autocommit=True) as connection:
        connection.pgconn.send_query(b"SELECT FROM geodb.locate('{paris}', 'In New York')")
        connection.pgconn.finish()


def update_postgis(client: Client) -> None:
    """Bring PostGIS's functions up to the installed library. Only for the embedded server."""
    behind = """SELECT 1 FROM pg_available_extensions
                WHERE name = 'postgis' AND installed_version <> default_version"""
    if client.query(behind):
        client.query("SELECT postgis_extensions_upgrade()")


def _require_postgis(client: Client) -> None:
    try:
        client.query("CREATE EXTENSION IF NOT EXISTS postgis")
    except psycopg.Error as error:
        raise ServerError(
            f"PostGIS cannot be enabled: {error.diag.message_primary}.",
            "Install PostGIS on the server, and have a superuser run CREATE EXTENSION postgis.",
        ) from error
    client.find_postgis()


def _offers_python(client: Client) -> bool:
    try:
        with client.transaction():
            client.query("CREATE EXTENSION IF NOT EXISTS plpython3u")
            client.query(_ASK_VERSION)
    except psycopg.Error as error:
        if has_python(client):  # Going on without it would stop the scoring that writers rely on.
            reason = error.diag.message_primary
            hint = f"Connect as a superuser. If you are one: {_INSTALL_HINT}"
            raise ServerError(f"The server's Python cannot be used: {reason}.", hint) from error
        return False
    found = client.query("SELECT current_setting('geodb.package') AS version")[0]["version"]
    if found != extension.version():
        message = f"The server's Python has geodb {found}, but this is {extension.version()}."
        raise NotReadyError(message, _INSTALL_HINT)
    return True


def _as_extension(client: Client, python: bool) -> bool:
    """Create or update the extension, if the server has its files and nothing is in its way."""
    found, wanted = client.query(_EXTENSION)[0], extension.version()
    usable = python and found["offered"] == wanted
    if not found["installed"]:
        if not usable or found["present"]:
            return False
        client.query("CREATE EXTENSION geodb")
    elif found["installed"] != wanted:
        if not usable:  # A dump would lose routines that were replaced behind the extension's back.
            message = f"The server's extension files are of geodb {found['offered']}, not {wanted}."
            raise NotReadyError(message, _INSTALL_HINT)
        client.query("UPDATE pg_extension SET extversion = 'any' WHERE extname = 'geodb'")
        client.query("ALTER EXTENSION geodb UPDATE")
    return True
