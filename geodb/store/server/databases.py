"""The demo's own database, which keeps synthetic photos apart from real ones."""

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


def create(client: Client, name: str) -> None:
    """Unless the server has it."""
    if client.query(_FOUND, name):
        return
    try:
        client.connection.execute(SQL("CREATE DATABASE {}").format(Identifier(name)))
    except psycopg.errors.InsufficientPrivilege:
        message = "The demo needs a database of its own, and this role may not create one."
        raise NotReadyError(message, _HINT) from None
    client.connection.execute(SQL("COMMENT ON DATABASE {} IS {}").format(Identifier(name), _MARK))


def beside(client: Client) -> str:
    """The URL of the demo's database on someone's own server."""
    current = client.query("SELECT current_database() AS name")[0]["name"]
    if client.query(_FOUND, current)[0]["mark"] == _MARK:
        return client.url
    name = f"{current.encode()[:58].decode(errors='ignore')}_demo"
    create(client, name)
    if client.query(_FOUND, name)[0]["mark"] != _MARK:
        raise NotReadyError(f"The database {name} exists, and is not the demo's.", _HINT)
    return make_conninfo(client.url, dbname=name)
