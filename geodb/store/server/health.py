"""What is wrong with a database, and what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import psycopg

from geodb.errors import ServerError
from geodb.store import state
from geodb.store.client import Client
from geodb.store.server import extension, install, shards
from geodb.store.server.shards import Shard

_SERVER = """
    SELECT split_part(current_setting('server_version'), ' ', 1) AS postgresql,
           (SELECT extversion FROM pg_extension WHERE extname = 'postgis') AS postgis"""
_STATE = """
    SELECT m.id, m.method, geodb.pending_count() AS pending, gazetteer IS NOT NULL AS gazetteer,
           (SELECT count(*) = 4 FROM pg_trigger WHERE tgrelid = 'geodb.photo'::regclass
            AND tgfoid = 'geodb._follow_photos'::regproc AND tgenabled IN ('O', 'A')) AS triggers,
           has_table_privilege(to_regrole('geodb_reader'), 'geodb.photo', 'SELECT') AS roles
    FROM geodb.state LEFT JOIN geodb.model m ON m.id = model_id"""
_UNSCORED = """
    SELECT count(*) FROM geodb.photo p WHERE geom IS NULL AND NOT EXISTS (
        SELECT FROM geodb.photo_mass WHERE photo_id = p.id AND model_id = $1::integer)"""


@dataclass(frozen=True)
class Finding:
    """`ok` is false if geodb cannot work, or gives incomplete answers, until `hint` is followed."""

    name: str
    found: str
    ok: bool = True
    hint: str = ""


def findings(client: Client) -> Iterator[Finding]:
    server, found = client.query(_SERVER)[0], install.installed_version(client)
    yield Finding("PostgreSQL", server["postgresql"])
    if server["postgis"]:
        yield Finding("PostGIS", server["postgis"])
    else:
        yield Finding("PostGIS", "not enabled", False, "Run CREATE EXTENSION postgis.")
    if found == extension.version():
        yield Finding("geodb", found)
    else:
        has = f"{found}, but this is {extension.version()}" if found else "not installed"
        yield Finding("geodb", has, False, install.remedy(found))
    if found:
        yield _python(client)
    if found == extension.version():
        addresses = shards.addresses(client)
        yield from _of_shards(client, addresses) if addresses else _contents(client)


def _of_shards(router: Client, addresses: dict[int, str]) -> Iterator[Finding]:
    for number, url in addresses.items():
        try:
            with Shard(number, url) as shard:
                faults = [finding for finding in findings(shard) if not finding.ok]
                yield from (replace(f, name=f"Shard {number}: {f.name}") for f in faults)
                if not faults:
                    yield Finding(f"Shard {number}", shard.address)
        except ServerError as error:
            yield Finding(f"Shard {number}", error.message.rstrip("."), False, error.hint)
    try:
        router.query("SELECT FROM geodb._in_step")
    except psycopg.Error as error:
        hint = error.diag.message_hint or "Start it, or give its address with ALTER SERVER."
        yield Finding("Router", str(error.diag.message_primary).rstrip("."), False, hint)
    else:
        model = state.model_id(router)
        yield Finding("Router", f"in step with its shards, on model {model or 'none'}")


def _python(client: Client) -> Finding:
    if not install.has_python(client):
        return Finding(
            "PL/Python", "not in use", hint="Photos written in SQL wait for geodb score."
        )
    try:
        client.query("SELECT geodb._python('answer', '[]')")
    except psycopg.Error as error:
        hint = error.diag.message_hint or "Run geodb db install on the server, and follow it."
        return Finding("PL/Python", str(error.diag.message_primary).rstrip("."), False, hint)
    return Finding("PL/Python", "in use")


def _contents(client: Client) -> Iterator[Finding]:
    with client.transaction():  # The counts must be of one moment.
        client.query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        now = client.query(_STATE)[0]
        unscored = client.query(_UNSCORED, now["id"])[0]["count"] if now["id"] else 0
    if not now["gazetteer"]:
        yield Finding("Gazetteer", "missing", False, "Run geodb db upgrade.")
    if not now["triggers"]:
        yield Finding("Triggers", "missing or disabled", False, "Run geodb db upgrade, then train.")
    if not now["roles"]:
        hint = "For readers and writers, upgrade as a role that may create roles."
        yield Finding("Roles", "not in use", hint=hint)
    if now["id"] is None:
        yield Finding("Model", "none", hint="Run geodb train.")
    else:
        yield Finding("Model", f"{now['id']} ({now['method']})")
    hint = "Run geodb score." if now["pending"] else ""
    yield Finding("Pending photos", f"{now['pending']:,}", not now["pending"], hint)
    if missed := unscored - now["pending"]:
        yield Finding("Photos that the triggers missed", f"{missed:,}", False, "Run geodb train.")
