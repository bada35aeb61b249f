"""A session over psycopg."""

import os
import queue
import select
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row

from geodb.store.session import Columns, Result, Row, Session, Task

_MOST_WORKERS = 8
_BATCH_ROWS = 10_000
_SPARE_CONNECTION_SECONDS = 2

_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_READ_ONLY = "-c default_transaction_read_only=on"
_POSTGIS = """
    SELECT pg_backend_pid() AS pid,
           (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis')"""
# For connections that are not a `Client`, whose own search path must stay.
ADD_POSTGIS_TO_PATH = """
    SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''),
                                               extnamespace::regnamespace), true)
    FROM pg_extension WHERE extname = 'postgis'"""
_NO_TIME_LIMIT = """
    SELECT set_config(name, '0', true) FROM pg_settings
    WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"""


def read_only(url: str) -> str:
    """The address of the same database, for clients that cannot write."""
    return make_conninfo(url, options=f"{conninfo_to_dict(url).get('options', '')} {_READ_ONLY}")


class Client:
    """One connection in autocommit mode, at READ COMMITTED, with PostGIS alone on its search path.

    If it is `pooled`, each transaction may get another of the server's sessions, which others
    use too. It then prepares no statement, and makes its settings anew in each transaction.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        # A pooler refuses options, so this one is taken out and set like the others.
        options, reads_only, more = str(conninfo_to_dict(url).get("options", "")).partition(
            _READ_ONLY
        )
        self.connection = psycopg.connect(
            make_conninfo(url, options=(options + more).strip()) if reads_only else url,
            autocommit=True,
            row_factory=dict_row,
            cursor_factory=psycopg.RawCursor,
            client_encoding="utf8",
            fallback_application_name="geodb",
        )
        # Whatever the server's default, training and scoring must see what others commit.
        self.connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        self.connection.read_only = bool(reads_only) or None
        self._begin = _BEGIN + " READ ONLY" * bool(reads_only)
        self.find_postgis()
        if self.pooled:
            self.connection.prepare_threshold = None
        else:
            self.query("SET default_transaction_isolation = 'read committed'")
            if reads_only:
                self.query("SET default_transaction_read_only = on")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.connection.close()

    def find_postgis(self) -> None:
        pid, schema = self.connection.execute(_POSTGIS, prepare=False).fetchall()[0].values()
        # A pooler makes up the process id that it announces, since it has no one process to name.
        self.pooled = pid != self.connection.info.backend_pid
        scope = "LOCAL" if self.pooled else "SESSION"
        self.postgis = schema or "public"
        self._set_path = f"SET {scope} search_path = {self.postgis}, pg_temp"
        if not self.pooled or self._in_transaction:
            self.connection.execute(self._set_path)

    @property
    def _in_transaction(self) -> bool:
        return bool(self.connection.info.transaction_status)

    @property
    def cache(self) -> Path:
        from geodb.arrays import cache

        return cache.client_folder()

    @property
    def cores(self) -> int:
        return min(os.cpu_count() or 1, _MOST_WORKERS)

    def query(self, sql: str, *values: Any) -> Sequence[Row]:
        with self._pipelined() if self.pooled and not self._in_transaction else nullcontext():
            cursor = self.connection.execute(sql, values or None, binary=True)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _pipelined(self) -> Iterator[None]:
        """A transaction that takes two round trips in all."""
        try:
            with self.connection.pipeline():
                self.connection.execute(self._begin)
                self.connection.execute(self._set_path)
                yield
            # A pipeline ends with a Flush. After a commit, that could tie up a pool's session.
            self.connection.execute("COMMIT")
        except BaseException:
            with suppress(psycopg.Error):
                self.connection.rollback()
            raise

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
        with (
            nullcontext() if self._in_transaction else self.transaction(),
            self.connection.cursor().copy(statement) as copy,
        ):
            copy.set_types(types)
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)

    @contextmanager
    def transaction(self) -> Iterator[psycopg.Transaction]:
        unset = self.pooled and not self._in_transaction
        with self.connection.transaction() as transaction:
            if unset:
                self.connection.execute(self._set_path)
            yield transaction

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        """A second connection holds the lock in a transaction, so that this one can commit.

        Where a pooler has no second one to give, the block is one transaction.
        """
        lock = "SELECT pg_try_advisory_xact_lock(hashtext($1::text)) AS held"
        if self._in_transaction or (self.pooled and not self._can_have_second()):
            with self.transaction():
                self.query(_NO_TIME_LIMIT)
                yield self.query(lock, name)[0]["held"]
            return
        with Client(self.url) as holder:
            holder.connection.execute(_BEGIN)
            try:
                held = holder.query(lock, name)[0]["held"]
                # A simple query also ends the last one's snapshot, which would hold vacuum back.
                holder.connection.execute(_NO_TIME_LIMIT)
                yield held
            finally:
                with suppress(psycopg.Error):  # A lost connection has let go already.
                    holder.connection.rollback()

    def _can_have_second(self) -> bool:
        with psycopg.connect(self.url, autocommit=True) as second:
            with self.transaction():
                second.pgconn.send_query(b"SELECT")
                answered = select.select([second], [], [], _SPARE_CONNECTION_SECONDS)[0]
            while second.pgconn.get_result():  # Leaving sooner would cost the pool a session.
                pass
        return bool(answered)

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
        if workers < 2 or self._in_transaction:
            idle.put(self)
            yield from map(run, tasks)
            return
        with ExitStack() as stack:
            for _ in range(workers):
                idle.put(stack.enter_context(Client(self.url)))
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            yield from pool.map(run, tasks)
