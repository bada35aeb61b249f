"""Making a database a router. See `sql/87_shards.sql`."""

import sys
from collections.abc import Sequence

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Composable, Identifier

from geodb.errors import InputError, ServerError
from geodb.store import state
from geodb.store.client import Client
from geodb.store.server.shards import AS_WRITER, NO_DEADLOCK, OWN_FOLDER, Shard

MOST_SHARDS = 64

# How postgres_fdw is to use a shard. The rest of a server's options say where it is.
_TUNING = {
    "extensions": "postgis",
    "use_remote_estimate": "on",
    "async_capable": "on",
    "parallel_commit": "on",
    "fetch_size": "5000",
    "batch_size": "5000",
}
_OF_THE_USER = ("user", "password", "sslpassword")
_CONNECT_SECONDS = "10"

_FACTS = """
    SELECT geodb._identity() AS identity, geodb._is_router() AS router, geodb._is_shard() AS shard,
           current_schema AS "PostGIS schema", current_setting('server_encoding') AS encoding,
           has_table_privilege(to_regrole('geodb_writer'), 'geodb.photo', 'INSERT') AS roles"""
_PASS = """
    SELECT setval(name, greatest(nextval(name), $2::bigint))
    FROM pg_get_serial_sequence($1::text, 'id') name"""
_TIED = """
    SELECT conrelid::regclass::text AS name FROM pg_constraint
    WHERE confrelid IN ('geodb.photo'::regclass, 'geodb.photo_mass'::regclass)
    UNION SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'geodb_insert'"""


def create(router: Client, shards: Sequence[Shard]) -> None:
    """Move the router's photos to empty shards, where they are pending if there is a model.

    The router changes last and at once, so after a failure it has all that it had.
    """
    with router.transaction():
        router.query("SELECT pg_advisory_xact_lock(hashtext('geodb.train'))")
        router.query("LOCK geodb.photo")
        identity = _require_fit(router, shards)
        _enable_fdw(router)
        model_id = state.model_id(router)
        for shard in shards:
            _prepare(shard, router, identity, model_id)
            _link(router, shard)
        router.query("CALL geodb._route()")
        router.query("CALL geodb._grant()")
        router.query("UPDATE geodb._told SET value = 'later' WHERE name = 'scoring'")
        for shard in shards:
            send = router.query("SELECT geodb._send('ONLY geodb.photo', $1::integer)", shard.number)
            router.query(send[0]["_send"])
        router.query("TRUNCATE ONLY geodb.photo, ONLY geodb.photo_mass, geodb.pending")
    for shard in shards:
        shard.query("ANALYZE geodb.photo, geodb.area (model_id, id)")


def claim(router: Client, shards: Sequence[Shard]) -> None:
    """Take a router's shards over from the database that it was restored from."""
    own, owners = router.query(_FACTS)[0]["identity"], {shard.router for shard in shards}
    for shard in shards:
        shard.check(router, own)
    if len(owners - {own}) > 1:
        raise InputError("The shards belong to different routers.", "Check their addresses.")
    for shard in shards:
        shard.query("CALL geodb._become_shard($1::text, $2::integer)", own, shard.number)
    # Since the dump, the other router may have numbered photos and models.
    for table in ("photo", "model"):
        top = max(one.query(f"SELECT max(id) FROM geodb.{table}")[0]["max"] or 0 for one in shards)
        router.query(_PASS, f"geodb.{table}", top)


def _require_fit(router: Client, shards: Sequence[Shard]) -> str:
    """Returns a name for the router that no other database has."""
    own = router.query(_FACTS)[0]
    if own["router"] or own["shard"]:
        hint = "To divide photos anew, copy them into a new router."
        raise InputError(
            f"This database is a {'router' if own['router'] else 'shard'} already.", hint
        )
    if tied := router.query(_TIED):
        hint = "Detach it, or drop its foreign key: neither can follow photos to their shards."
        raise InputError(f"The table {tied[0]['name']} is tied to geodb.photo.", hint)
    seen = {own["identity"]: "the router"}
    for shard in shards:
        facts, name = shard.query(_FACTS)[0], f"shard {shard.number}"
        if shard.pooled:  # postgres_fdw changes a session's settings for good.
            hint = "Give the URL of the server itself. Only the router may be behind a pooler."
            raise InputError(f"The URL of {name} leads to a connection pooler.", hint)
        if (same := seen.setdefault(facts["identity"], name)) != name:
            raise InputError(f"{name.capitalize()} is {same}.", "Give each its own database.")
        for fact in ("PostGIS schema", "encoding"):
            if facts[fact] != own[fact]:
                hint = "Give a new database that is set up as the router is."
                raise InputError(f"The router and {name} differ in their {fact}.", hint)
        if facts["router"] or _is_used(shard, facts["shard"], own["identity"]):
            raise InputError(f"{name.capitalize()} is in use.", "Give an empty database.")
    return own["identity"]


def _is_used(shard: Shard, is_shard: bool, router: str) -> bool:
    """An attempt that failed may have left it this router's shard, with its model."""
    if shard.query("SELECT 1 FROM geodb.photo LIMIT 1"):
        return True
    if is_shard:
        return shard.router != router
    return bool(shard.query("SELECT 1 FROM geodb.model"))


def _enable_fdw(router: Client) -> None:
    try:
        router.query("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
    except psycopg.Error as error:
        hint = "Have a superuser run CREATE EXTENSION postgres_fdw, and grant you its use."
        message = f"postgres_fdw cannot be enabled: {error.diag.message_primary}."
        raise ServerError(message, hint) from error


def _prepare(shard: Shard, router: Client, identity: str, model_id: int | None) -> None:
    with shard.transaction():
        shard.query("CALL geodb._become_shard($1::text, $2::integer)", identity, shard.number)
        shard.query("UPDATE geodb.state SET model_id = NULL")
        for model in shard.query("SELECT id FROM geodb.model"):
            state.drop_model(shard, model["id"])
        shard.adopt_gazetteer(router)
        if model_id is not None:
            shard.adopt(router, model_id)
            shard.query("UPDATE geodb.state SET model_id = $1::integer", model_id)


def _link(router: Client, shard: Shard) -> None:
    """The router's server is to reach the shard just as this client did."""
    info, name = shard.connection.info, Identifier(f"geodb_shard_{shard.number}")
    where = {"connect_timeout": _CONNECT_SECONDS, "host": info.host, "port": info.port}
    where |= {"dbname": info.dbname, "user": info.user, **conninfo_to_dict(shard.url)}
    sockets = "SELECT 1 FROM pg_settings WHERE name = 'unix_socket_directories' AND setting = '.'"
    if (
        sys.platform == "linux"
        and info.host == router.connection.info.host
        and router.query(sockets)
    ):
        where["host"] = OWN_FOLDER
    if info.password:
        where["password"] = info.password
    role = AS_WRITER if shard.query(_FACTS)[0]["roles"] else ""
    where["options"] = f"{where.get('options', '')}{NO_DEADLOCK}{role}"
    user = {key: where.pop(key) for key in _OF_THE_USER if key in where}
    if not shard.connection.pgconn.used_password:
        user["password_required"] = "false"
    server = SQL("CREATE SERVER {} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({})")
    router.connection.execute(server.format(name, _options(where | _TUNING)))
    mapping = SQL("CREATE USER MAPPING FOR PUBLIC SERVER {} OPTIONS ({})")
    router.connection.execute(mapping.format(name, _options(user)))


def _options(values: dict) -> Composable:
    pairs = (SQL("{} {}").format(Identifier(key), str(value)) for key, value in values.items())
    return SQL(", ").join(pairs)
