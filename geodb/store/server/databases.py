"""Whole databases: the demo's own, and the one that a restore builds beside the current one."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Identifier

from geodb.errors import NotReadyError
from geodb.store.client import Client

_MARK = "Synthetic photos from geodb demo."
_FOUND = """
    SELECT shobj_description(oid, 'pg_database') AS mark FROM pg_database
    WHERE datname = $1::name"""
_HINT = "Leave out --db and GEODB_URL, and the demo will use the embedded server."


def create_demo(client: Client, name: str) -> None:
    """Unless the server has it."""
    if client.query(_FOUND, name):
        return
    try:
        client.connection.execute(SQL("CREATE DATABASE {}").format(Identifier(name)))
    except psycopg.errors.InsufficientPrivilege:
        message = "The demo needs a database of its own, and this role may not create one."
        raise NotReadyError(message, _HINT) from None
    client.connection.execute(SQL("COMMENT ON DATABASE {} IS {}").format(Identifier(name), _MARK))


def demo_beside(client: Client) -> str:
    """The URL of the demo's database on someone's own server."""
    current = client.query("SELECT current_database() AS name")[0]["name"]
    if client.query(_FOUND, current)[0]["mark"] == _MARK:
        return client.url
    name = f"{current.encode()[:58].decode(errors='ignore')}_demo"
    create_demo(client, name)
    if client.query(_FOUND, name)[0]["mark"] != _MARK:
        raise NotReadyError(f"The database {name} exists, and is not the demo's.", _HINT)
    return make_conninfo(client.url, dbname=name)


def has_tables(client: Client) -> bool:
    return bool(client.query("SELECT 1 FROM pg_stat_user_tables LIMIT 1"))


@contextmanager
def replacing(server: Client, name: str, kept: str, keep: bool) -> Iterator[str]:
    """The URL of an empty database, which takes the place of `name` if the block ends well.

    The one that it replaces is renamed `kept`, and dropped unless `keep`.
    """
    draft = f"{name}_being_restored"
    drop = f"DROP DATABASE IF EXISTS {draft} (FORCE)"
    server.query(drop)
    server.query(f"CREATE DATABASE {draft} TEMPLATE template0")
    try:
        yield (url := make_conninfo(server.url, dbname=draft))
        with Client(url) as filled:
            filled.query("ANALYZE")
    except BaseException:
        server.query(drop)
        raise
    end = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1::name"
    server.query(end, name)
    with server.transaction():
        server.query(f"ALTER DATABASE {name} RENAME TO {kept}")
        server.query(f"ALTER DATABASE {draft} RENAME TO {name}")
    if not keep:
        server.query(f"DROP DATABASE {kept}")
