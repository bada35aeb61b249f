"""A session over psycopg."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg.rows import dict_row

from geodb.store.session import Columns, Result, Row, Session, Task

_MOST_WORKERS = 8
_BATCH_ROWS = 10_000


class Client:
    """One connection in autocommit mode, with PostGIS alone on its search path."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.connection = psycopg.connect(
            url,
            autocommit=True,
            row_factory=dict_row,
            cursor_factory=psycopg.RawCursor,
            client_encoding="utf8",
            fallback_application_name="geodb",
        )
        # Whatever the server's default, training and scoring must see what others commit.
        self.query("SET default_transaction_isolation = 'read committed'")
        self.find_postgis()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.connection.close()

    def find_postgis(self) -> None:
        self.query("""
            SELECT set_config('search_path', extnamespace::regnamespace || ', pg_temp', false)
            FROM pg_extension WHERE extname = 'postgis'""")

    @property
    def cache(self) -> Path:
        from geodb.arrays import cache

        return cache.client_folder()

    @property
    def cores(self) -> int:
        return min(os.cpu_count() or 1, _MOST_WORKERS)

    def query(self, sql: str, *values: Any) -> Sequence[Row]:
        cursor = self.connection.execute(sql, values or None, binary=True)
        return cursor.fetchall() if cursor.description else []

    def fetch(self, sql: str, *values: Any) -> Iterator[Sequence[Row]]:
        """A query's rows in batches. Needs an open transaction."""
        self.query("SET LOCAL cursor_tuple_fraction = 1")
        self.query(f"DECLARE batches NO SCROLL CURSOR FOR {sql}", *values)
        # Not prepared, since the same words fetch other columns next time.
        more = f"FETCH {_BATCH_ROWS} FROM batches"
        while rows := self.connection.execute(more, binary=True, prepare=False).fetchall():
            yield rows
        self.query("CLOSE batches")

    def write(self, table: str, columns: Columns) -> None:
        names, types = zip(*(column.split() for column in columns), strict=True)
        statement = f"COPY {table} ({', '.join(names)}) FROM STDIN (FORMAT binary)"
        with self.connection.cursor().copy(statement) as copy:
            copy.set_types(types)
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)

    def transaction(self) -> AbstractContextManager[Any]:
        return self.connection.transaction()

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        held = self.query("SELECT pg_try_advisory_lock(hashtext($1::text)) AS held", name)
        try:
            yield held[0]["held"]
        finally:
            with suppress(psycopg.Error):  # A lost connection has let go already.
                self.query("SELECT pg_advisory_unlock(hashtext($1::text))", name)

    def each(
        self, work: Callable[[Session, Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        tasks = list(tasks)
        # One more than the cores, since each worker alternates between Python and the server.
        workers = min(self.cores + 1, len(tasks))
        idle: queue.SimpleQueue[Client] = queue.SimpleQueue()

        def run(task: Task) -> Result:
            client = idle.get()
            try:
                with client.transaction():
                    return work(client, task)
            finally:
                idle.put(client)

        # Other connections could not see what an open transaction has written.
        if workers < 2 or self.connection.info.transaction_status:
            idle.put(self)
            yield from map(run, tasks)
            return
        with ExitStack() as stack:
            for _ in range(workers):
                idle.put(stack.enter_context(Client(self.url)))
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            yield from pool.map(run, tasks)
