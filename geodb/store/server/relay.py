"""Running pg_dump through a pooler.

pg_dump changes its session and prepares statements, and does so before it begins a transaction.
A pooler would spread that over sessions that others use. So pg_dump connects here instead, and its
queries run in one transaction, which is then rolled back. It uses only the simple query protocol.
"""

import socket
import struct
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGconn, PGresult
from psycopg.sql import SQL, Identifier

from geodb.store.client import Client

_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SAVEPOINT untouched"
_PREPARED = "SELECT name FROM pg_prepared_statements WHERE prepare_time >= now()"
_REPORTED = (b"server_version", b"client_encoding", b"standard_conforming_strings", b"is_superuser")


@contextmanager
def relayed(client: Client) -> Iterator[str]:
    """The URL of a private socket, which serves one connection."""
    connection = client.connection
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,  # A socket's path must be short.
        socket.socket(socket.AF_UNIX) as listener,
        ThreadPoolExecutor(1) as thread,
    ):
        listener.bind(path := f"{folder}/.s.PGSQL.5432")
        listener.listen()
        connection.execute(_BEGIN)
        serving = thread.submit(_serve, listener, connection.pgconn)
        try:
            yield make_conninfo(host=folder, port=5432, user=connection.info.user)
        except KeyboardInterrupt:
            connection.cancel_safe()
            raise
        finally:
            with socket.socket(socket.AF_UNIX) as last:  # Ends the wait, if nobody came.
                last.connect(path)
            serving.exception()
            # If this fails, closing in a transaction has the pooler discard the session.
            with suppress(psycopg.Error):
                connection.execute("ROLLBACK TO untouched")
                for row in connection.execute(_PREPARED).fetchall():
                    connection.execute(SQL("DEALLOCATE {}").format(Identifier(row["name"])))
                connection.rollback()


def _serve(listener: socket.socket, server: PGconn) -> None:
    with listener.accept()[0] as peer, peer.makefile("rwb") as stream:

        def receive() -> bytes:
            return stream.read(max(int.from_bytes(stream.read(4)) - 4, 0))

        def answer(messages: Iterator[tuple[bytes, bytes]]) -> None:
            for kind, body in messages:
                stream.write(kind + (4 + len(body)).to_bytes(4) + body)
            stream.write(b"Z\0\0\0\5T")
            stream.flush()

        if receive():
            answer(_greeting(server))
        while stream.read(1) == b"Q":
            answer(_outcome(server, server.exec_(receive()[:-1])))


def _greeting(server: PGconn) -> Iterator[tuple[bytes, bytes]]:
    yield b"R", bytes(4)
    for name in _REPORTED:
        yield b"S", b"%b\0%b\0" % (name, server.parameter_status(name) or b"")


def _outcome(server: PGconn, result: PGresult) -> Iterator[tuple[bytes, bytes]]:
    """The messages that libpq made a result from."""
    columns, width = range(result.nfields), result.nfields.to_bytes(2)
    if result.status == ExecStatus.COPY_OUT:
        yield b"H", b"\0" + width + bytes(2 * result.nfields)
        while row := server.get_copy_data(0)[1]:
            yield b"d", bytes(row)
        yield b"c", b""
        while last := server.get_result():
            result = last
    elif result.status == ExecStatus.TUPLES_OK:
        text = struct.pack("!xihihih", 0, 0, 25, -1, -1, 0)
        yield b"T", width + b"".join((result.fname(i) or b"") + text for i in columns)
        for number in range(result.ntuples):
            values = (result.get_value(number, i) for i in columns)
            sized = (b"\xff" * 4 if v is None else len(v).to_bytes(4) + v for v in values)
            yield b"D", width + b"".join(sized)
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        yield b"C", (result.command_status or b"") + b"\0"
    else:
        reason = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        yield b"E", b"SERROR\0M%b\0\0" % reason
