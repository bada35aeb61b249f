"""Making a database a router, and reaching its shards directly. See `sql/87_shards.sql`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Composable, Identifier, Literal

from geodb.errors import InputError, NotReadyError, ServerError
from geodb.store import extension, install
from geodb.store.client import Client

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
# Whatever a router's user has sent to a shard runs with no more rights than a writer's.
_AS_WRITER = " -c role=geodb_writer"
_CONNECT_SECONDS = "10"
# The embedded server's socket is in its data folder, whose path it may have no right to follow.
_OWN_FOLDER = "/proc/self/cwd"
_MODEL_TABLES = ("area", "term", "calibration", "parameter")

_LISTED = """
    SELECT number, s.srvoptions || m.umoptions AS options
    FROM geodb._shard_names() JOIN pg_foreign_server s ON srvname = name
    LEFT JOIN pg_user_mappings m ON m.srvid = s.oid AND umuser = 0 ORDER BY number"""
_FACTS = """
    SELECT concat(pg_postmaster_start_time() AT TIME ZONE 'UTC', ' ', d.oid) AS identity,
           (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis')
           AS "PostGIS schema", pg_encoding_to_char(encoding) AS encoding,
           (SELECT gazetteer FROM geodb.state), geodb._is_router() AS router,
           to_regclass('geodb._status') IS NOT NULL AS shard,
           has_table_privilege(to_regrole('geodb_writer'), 'geodb.photo', 'INSERT') AS roles
    FROM pg_database d WHERE datname = current_database()"""
_TIED = """
    SELECT conrelid::regclass::text AS name FROM pg_constraint
    WHERE confrelid IN ('geodb.photo'::regclass, 'geodb.photo_mass'::regclass)
    UNION SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'geodb_insert'"""


class Shard(Client):
    def __init__(self, number: int, url: str) -> None:
        self.number = number
        try:
            super().__init__(url)
        except psycopg.OperationalError as error:
            reason = str(error).splitlines()[0]
            raise ServerError(f"Cannot reach shard {number}: {reason}.", "Start it.") from None

    @property
    def address(self) -> str:
        info = self.connection.info
        return f"{info.host}:{info.port}/{info.dbname}"

    @cached_property
    def has_python(self) -> bool:
        return install.has_python(self)

    def adopt(self, router: Any, model_id: int) -> None:
        """Copy one of the router's models, unless it is here already."""
        uid = "SELECT uid FROM geodb.model WHERE id = $1::integer"
        if self.query(uid, model_id) == router.query(uid, model_id):
            return
        with self.transaction():
            self._copy(router, "model", f"id = {model_id:d}")
            for table in _MODEL_TABLES:
                self._copy(router, table, f"model_id = {model_id:d}")

    def _copy(self, router: Client, table: str, rows: str) -> None:
        read = f"COPY (SELECT * FROM geodb.{table} WHERE {rows}) TO STDOUT (FORMAT binary)"
        with (
            router.connection.cursor().copy(read) as source,
            self.connection.cursor().copy(f"COPY geodb.{table} FROM STDIN (FORMAT binary)") as to,
        ):
            for data in source:
                to.write(data)


def addresses(router: Client) -> dict[int, str]:
    """Each shard's URL by its number, or none if the database is no router.

    Only the router's owner sees the roles and passwords. libpq supplies other people's own.
    """
    if not router.query("SELECT to_regclass('geodb.shard') IS NOT NULL AS so")[0]["so"]:
        return {}
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    found = {}
    for row in router.query(_LISTED):
        parts = dict(option.split("=", 1) for option in row["options"])
        parts["options"] = parts.get("options", "").removesuffix(_AS_WRITER)
        if parts.get("host") == _OWN_FOLDER:
            parts["host"] = router.connection.info.host
        found[row["number"]] = make_conninfo(**{key: parts[key] for key in known & parts.keys()})
    return found


@contextmanager
def opened(router: Client) -> Iterator[list[Shard]]:
    with ExitStack() as stack:
        shards = [stack.enter_context(Shard(*one)) for one in addresses(router).items()]
        for shard in shards:
            if (found := install.installed_version(shard)) != extension.version():
                message = f"Shard {shard.number} has geodb {found}, not {extension.version()}."
                raise NotReadyError(message, "Run geodb db upgrade on the router.")
        yield shards


@contextmanager
def holders(client: Client) -> Iterator[Sequence[Client]]:
    """The databases that hold the photos: a router's shards, or else this one."""
    with opened(client) as shards:
        yield shards or [client]


def create(router: Client, shards: Sequence[Shard]) -> None:
    """Move the router's photos to empty shards, where they are pending if there is a model.

    The router changes last and at once, so after a failure it has all that it had.
    """
    with router.transaction():
        router.query("SELECT pg_advisory_xact_lock(hashtext('geodb.train'))")
        router.query("LOCK geodb.photo")
        identity = _require_fit(router, shards)
        _enable_fdw(router)
        model_id = router.query("SELECT model_id FROM geodb.state")[0]["model_id"]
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
        if (same := seen.setdefault(facts["identity"], name)) != name:
            raise InputError(f"{name.capitalize()} is {same}.", "Give each its own database.")
        for fact in ("PostGIS schema", "encoding", "gazetteer"):
            if facts[fact] != own[fact]:
                hint = "Give a new database that is set up as the router is."
                raise InputError(f"The router and {name} differ in their {fact}.", hint)
        used = "SELECT EXISTS (SELECT FROM geodb.photo) OR EXISTS (SELECT FROM geodb.model) AS so"
        if facts["shard"]:  # What a failed attempt left of this router's photos may go.
            used = (
                f"SELECT router <> {Literal(own['identity']).as_string()} AS so FROM geodb._status"
            )
        if facts["router"] or shard.query(used)[0]["so"]:
            raise InputError(f"{name.capitalize()} is in use.", "Give an empty database.")
    return own["identity"]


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
        shard.query("TRUNCATE geodb.photo")
        shard.query("UPDATE geodb.state SET model_id = NULL")
        for model in shard.query("SELECT id FROM geodb.model"):
            shard.query("CALL geodb.drop_model($1::integer)", model["id"])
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
        where["host"] = _OWN_FOLDER
    if info.password:
        where["password"] = info.password
    if shard.query(_FACTS)[0]["roles"]:
        where["options"] = f"{where.get('options', '')}{_AS_WRITER}"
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
