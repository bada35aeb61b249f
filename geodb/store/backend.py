"""A session over PL/Python's interface to its own server."""

import functools
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import plpy

from geodb.errors import GeodbError
from geodb.store.server import extension
from geodb.store.session import Columns, Result, Row, Session, Task


@functools.cache
def plan(sql: str) -> Any:
    types = dict(re.findall(r"\$(\d+)::(\w+(?:\[\])?)", sql))
    return plpy.prepare(sql, [types[number] for number in sorted(types, key=int)])


class Backend:
    """Everything happens in the caller's transaction, which makes it atomic."""

    # Relative to the data directory, which only the server's account can read.
    cache = Path("geodb_cache")
    cores = 1

    def query(self, sql: str, *values: Any) -> Sequence[Row]:
        return plan(sql).execute(values)

    def write(self, table: str, columns: Columns) -> None:
        names, types = zip(*(column.split() for column in columns), strict=True)
        arrays = ", ".join(f"unnest(${i}::{kind}[])" for i, kind in enumerate(types, 1))
        self.query(f"INSERT INTO {table} ({', '.join(names)}) SELECT {arrays}", *columns.values())

    def transaction(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        held = self.query("SELECT pg_try_advisory_xact_lock(hashtext($1::text)) AS held", name)
        return nullcontext(held[0]["held"])

    def each(
        self, work: Callable[[Session, Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        return (work(self, task) for task in tasks)


def routine(function: Callable[..., Result]) -> Callable[..., Result]:
    """Raise geodb's errors as PostgreSQL's own, with their SQLSTATE and hint."""

    @functools.wraps(function)
    def wrapped(*arguments: Any) -> Result:
        _require_same_version()
        try:
            return function(*arguments)
        except GeodbError as error:
            plpy.error(error.message, hint=error.hint, sqlstate=error.sqlstate)
            raise

    return wrapped


def forget_files(uid: str) -> None:
    """Free the cache of a model that is gone. After a rollback, it is derived again."""
    if not plan("SELECT 1 FROM geodb.model WHERE uid = $1::uuid").execute([uid]):
        for entry in Backend.cache.glob(f"model-{uid}-*"):
            shutil.rmtree(entry, ignore_errors=True)


def _require_same_version() -> None:
    installed = plan("SELECT geodb.version()").execute()[0]["version"]
    if installed != extension.version():
        plpy.error(
            f"The server's Python has geodb {extension.version()}, but the database {installed}.",
            hint="Give both the same version (geodb db install, then geodb db upgrade), "
            "and connect again.",
            sqlstate="55000",
        )


def check_cancel() -> None:
    """PostgreSQL notices a cancel or a timeout only while it runs a statement."""
    plpy.execute("SELECT")


# Routines that are too quick to check on each call still check once for each connection.
_require_same_version()
