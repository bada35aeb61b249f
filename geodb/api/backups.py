"""Backups, as archives of pg_dump."""

import os
import subprocess
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from geodb import database, embedded
from geodb.api.connection import explained, named_url, say
from geodb.embedded.cluster import DATABASE
from geodb.errors import InputError, NotReadyError, ServerError
from geodb.formats import atomic
from geodb.store import install, shards
from geodb.store.client import Client

_DRAFT = f"{DATABASE}_being_restored"
_ARCHIVE_MARK = b"PGDMP"


def backup(file: Path, *, db: str | None = None) -> list[Path]:
    """Save a database as it was at one moment, whatever version of geodb it has.

    A router's shards follow, each in a file of its own. Returns all the files.
    """
    with explained(), database.reach(db, say) as client:
        urls = {file: client.url}
        for number, url in shards.addresses(client).items():
            urls[file.with_stem(f"{file.stem}.shard{number}")] = url
    for path in urls:
        if path.exists() and not _is_archive(path):
            raise InputError(f"{path} exists, and is not a backup.", "Give another name.")
    with ExitStack() as stack:
        for path, url in urls.items():
            draft = stack.enter_context(atomic.replacing(path))
            draft.touch(mode=0o600)
            _run("pg_dump", url, "--format=custom", f"--file={draft}")
    return list(urls)


def restore(file: Path, *, db: str | None = None) -> str | None:
    """Restore beside the embedded database, then swap the two.

    Returns the new name of the one replaced, or None if it had no tables.
    """
    if named_url(db):
        hint = "For another server, use pg_restore --single-transaction into a new database."
        raise InputError("geodb restores only its embedded database.", hint)
    if not _is_archive(file):
        raise InputError(f"{file} is not a backup.", "Give a file from geodb db backup.")
    with explained():
        with database.reach(None, say) as current:
            url = current.url
            used = current.query("SELECT EXISTS (SELECT FROM pg_stat_user_tables) AS so")[0]["so"]
        with (
            Client(make_conninfo(url, dbname="postgres")) as server,
            server.exclusive("geodb.restore") as held,
        ):
            if not held:
                raise NotReadyError("Another backup is being restored.", "Wait for it to finish.")
            _restore_draft(server, file)
            kept = _swap(server)
            if not used:
                server.query(f"DROP DATABASE {kept}")
    return kept if used else None


def _restore_draft(server: Client, file: Path) -> None:
    url, drop = (
        make_conninfo(server.url, dbname=_DRAFT),
        f"DROP DATABASE IF EXISTS {_DRAFT} (FORCE)",
    )
    server.query(drop)
    server.query(f"CREATE DATABASE {_DRAFT} TEMPLATE template0")
    try:
        # The other server's roles are not here. Upgrading grants geodb's own again.
        _run("pg_restore", url, "--single-transaction", "--no-owner", "--no-acl", file.absolute())
        with Client(url) as draft:
            if not install.installed_version(draft):
                raise InputError(f"{file} has no geodb in it.", "Give a file from geodb db backup.")
            install.upgrade(draft)
            draft.query("ANALYZE")
    except BaseException:
        server.query(drop)
        raise


def _swap(server: Client) -> str:
    kept = f"{DATABASE}_until_{datetime.now():%Y%m%d_%H%M%S}"
    ending = (
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1::name"
    )
    server.query(ending, DATABASE)
    with server.transaction():
        server.query(f"ALTER DATABASE {DATABASE} RENAME TO {kept}")
        server.query(f"ALTER DATABASE {_DRAFT} RENAME TO {DATABASE}")
    return kept


def _is_archive(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_ARCHIVE_MARK)) == _ARCHIVE_MARK


def _run(program: str, url: str, *arguments: str | Path) -> None:
    parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    # Anyone can read a process's arguments, but not its environment.
    secret = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    result = subprocess.run(
        [embedded.program(program), "--no-password", "-d", make_conninfo(**parts), *arguments],
        env=os.environ | secret,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        reason = result.stderr.strip().partition("\n")[0] or f"{program} was stopped"
        raise ServerError(f"{reason}.", "Nothing was changed.")
