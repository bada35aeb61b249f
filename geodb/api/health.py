"""Checking a database, and bringing it up to date."""

from collections.abc import Iterator
from dataclasses import dataclass

from geodb import database
from geodb.api.connection import explained, say
from geodb.store import extension, install
from geodb.store.client import Client

_SERVER = """
    SELECT split_part(current_setting('server_version'), ' ', 1) AS postgresql,
           (SELECT extversion FROM pg_extension WHERE extname = 'postgis') AS postgis"""
_STATE = """
    SELECT m.id, m.method, geodb.pending_count() AS pending,
           EXISTS (SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
                   WHERE p.oid = 'geodb._score'::regproc AND lanname = 'plpython3u') AS python
    FROM geodb.state LEFT JOIN geodb.model m ON m.id = model_id"""


@dataclass(frozen=True)
class Finding:
    """`ok` is false if geodb cannot work, or gives incomplete answers, until `hint` is followed."""

    name: str
    found: str
    ok: bool = True
    hint: str = ""


def check(*, db: str | None = None) -> list[Finding]:
    with explained(), database.reach(db, say) as client:
        return list(_findings(client))


def upgrade(*, db: str | None = None) -> str:
    """Install or upgrade geodb in a database, and return its version."""
    with explained(), database.reach(db, say) as client:
        install.upgrade(client)
    return extension.version()


def _findings(client: Client) -> Iterator[Finding]:
    server, found = client.query(_SERVER)[0], install.installed_version(client)
    yield Finding("PostgreSQL", server["postgresql"])
    yield Finding("PostGIS", server["postgis"] or "not enabled", bool(server["postgis"]))
    if found != extension.version():
        has = f"{found}, but this is {extension.version()}" if found else "not installed"
        yield Finding("geodb", has, False, "Run geodb db upgrade.")
        return
    yield Finding("geodb", found)
    state = client.query(_STATE)[0]
    if state["python"]:
        yield Finding("PL/Python", "in use")
    else:
        yield Finding("PL/Python", "not in use", hint="Photos written in SQL wait for geodb score.")
    if state["id"] is None:
        yield Finding("Model", "none", hint="Run geodb train.")
    else:
        yield Finding("Model", f"{state['id']} ({state['method']})")
    hint = "Run geodb score." if state["pending"] else ""
    yield Finding("Pending photos", f"{state['pending']:,}", not state["pending"], hint)
