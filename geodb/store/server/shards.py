"""Reaching a router's shards directly, for work that is too large to go through it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from geodb.errors import NotReadyError, ServerError
from geodb.store import state
from geodb.store.client import Client
from geodb.store.server import install
from geodb.store.session import Row

# No server sees a deadlock between shards. The role limits what a router's users can do there.
NO_DEADLOCK, AS_WRITER = " -c lock_timeout=20s", " -c role=geodb_writer"
# The embedded server's socket is in its data folder, whose path it may have no right to follow.
OWN_FOLDER = "/proc/self/cwd"
_MODEL_TABLES = ("area", "term", "calibration", "parameter")

_LISTED = """
    SELECT number, s.srvoptions || m.umoptions AS options
    FROM geodb._shard_names() JOIN pg_foreign_server s ON srvname = name
    LEFT JOIN pg_user_mappings m ON m.srvid = s.oid AND umuser = 0 ORDER BY number"""
_COUNTS = """
    SELECT count(geom) AS known, count(*) - count(geom) AS unlocated,
           geodb.pending_count() AS pending, (SELECT model_id FROM geodb.state) FROM geodb.photo"""


class Shard(Client):
    def __init__(self, number: int, url: str) -> None:
        self.number = number
        try:
            super().__init__(url)
        except psycopg.OperationalError as error:
            reason = str(error).splitlines()[0]
            hint = "Start it. Unless you own the router, you also need a login of your own there."
            raise ServerError(f"Cannot reach shard {number}: {reason}.", hint) from None

    @property
    def address(self) -> str:
        info = self.connection.info
        return f"{info.host}:{info.port}/{info.dbname}"

    @cached_property
    def has_python(self) -> bool:
        return install.has_python(self)

    @property
    def router(self) -> str:
        """The identity of the router that it belongs to."""
        if not self.query("SELECT to_regclass('geodb._status') AS view")[0]["view"]:
            message = f"The address of shard {self.number} leads to no shard."
            raise NotReadyError(message, "Correct it with ALTER SERVER.")
        return self.query("SELECT router FROM geodb._status")[0]["router"]

    def check(self, router: Client, owner: str) -> None:
        """Refuse unless it has its number and the router's version, and `owner` is that router."""
        found = self.query("SELECT number, version FROM geodb._status")[0]
        belongs = "SELECT geodb._belongs($1::integer, $2::integer, $3::text, $4::text)"
        router.query(belongs, self.number, found["number"], owner, found["version"])

    def adopt(self, router: Any, model_id: int) -> None:
        """Copy one of the router's models, unless it is here already."""
        uid = "SELECT uid FROM geodb.model WHERE id = $1::integer"
        if self.query(uid, model_id) == router.query(uid, model_id):
            return
        with self.transaction():
            self._copy(router, "model", f"id = {model_id:d}")
            for table in _MODEL_TABLES:
                self._copy(router, table, f"model_id = {model_id:d}")

    def adopt_gazetteer(self, router: Client) -> None:
        """Masses name its places by number, so a shard must have its router's very own."""
        which = "SELECT gazetteer, gazetteer_format FROM geodb.state"
        if self.query(which) != (theirs := router.query(which)):
            for table in ("toponym", "territory", "word"):
                self.query(f"TRUNCATE geodb.{table}")
                self._copy(router, table, "true")
            adopt = "UPDATE geodb.state SET gazetteer = $1::text, gazetteer_format = $2::integer"
            self.query(adopt, *theirs[0].values())

    def counts(self) -> Row:
        return self.query(_COUNTS)[0]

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
    if not (install.installed_version(router) and state.is_router(router)):
        return {}
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    found = {}
    for row in router.query(_LISTED):
        parts = dict(option.split("=", 1) for option in row["options"])
        parts["options"] = (
            parts.get("options", "").removesuffix(AS_WRITER).removesuffix(NO_DEADLOCK)
        )
        if parts.get("host") == OWN_FOLDER:
            parts["host"] = router.connection.info.host
        found[row["number"]] = make_conninfo(**{key: parts[key] for key in known & parts.keys()})
    return found


def are_owned(router: Client) -> bool:
    """Whether this role may use the router's own logins. Others should go through the router."""
    return all(any(o.startswith("user=") for o in row["options"]) for row in router.query(_LISTED))


@contextmanager
def opened(router: Client, *, checked: bool = True) -> Iterator[list[Shard]]:
    """A router's shards, if it is one."""
    with ExitStack() as stack:
        shards = [stack.enter_context(Shard(*one)) for one in addresses(router).items()]
        for shard in shards if checked else ():
            shard.check(router, shard.router)
        yield shards
