"""Backups, as archives of pg_dump."""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from psycopg.conninfo import make_conninfo

from geodb.api.connection import explained, named_url, say
from geodb.errors import InputError, NotReadyError
from geodb.formats.write import atomic
from geodb.install import database, embedded
from geodb.install.embedded.cluster import DATABASE
from geodb.store.client import Client
from geodb.store.server import databases, dumps, install, shards
from geodb.store.server.dumps import Archive

_ARCHIVE_MARK = b"PGDMP"


def backup(file: Path, *, db: str | None = None) -> list[Path]:
    """Save a database as it was at one moment, whatever version of geodb it has.

    A router's shards follow, each in a file of its own. Returns all the files.
    """
    with explained(), database.reach(db, say) as client, ExitStack() as stack:
        sources: dict[Path, Client] = {file: client}
        for number, url in shards.addresses(client).items():
            shard = stack.enter_context(shards.Shard(number, url))
            sources[file.with_stem(f"{file.stem}.shard{number}")] = shard
        for path, source in sources.items():
            _require_fit(path, source, alone=len(sources) == 1)
        for path, source in sources.items():
            draft = stack.enter_context(atomic.replacing(path))
            draft.touch(mode=0o600)
            if unreadable := Archive(draft, embedded.program).write(source):
                say(f"{path} leaves out what this role cannot read: {', '.join(unreadable)}.")
    return list(sources)


def _require_fit(path: Path, source: Client, alone: bool) -> None:
    """A wrong URL or GEODB_HOME must not cost the last backup."""
    if not install.installed_version(source):
        hint = "Check --db, GEODB_URL and GEODB_HOME."
        raise NotReadyError(f"The database has no geodb, so {path} was not written.", hint)
    if not path.exists():
        return
    if not _is_archive(path):
        raise InputError(f"{path} exists, and is not a backup.", "Give another name.")
    if alone and not dumps.has_photos(source) and Archive(path, embedded.program).has_photos():
        hint = "Check that this is the database you mean, or give another name."
        raise InputError(f"{path} has photos, and this database has none.", hint)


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
            url, used = current.url, databases.has_tables(current)
        with (
            Client(make_conninfo(url, dbname="postgres")) as server,
            server.exclusive("geodb.restore") as held,
        ):
            if not held:
                raise NotReadyError("Another backup is being restored.", "Wait for it to finish.")
            kept = f"{DATABASE}_until_{datetime.now():%Y%m%d_%H%M%S}"
            with databases.replacing(server, DATABASE, kept, used) as draft:
                _fill(draft, file)
    return kept if used else None


def _fill(url: str, file: Path) -> None:
    missed = Archive(file.absolute(), embedded.program).restore(url)
    with Client(url) as draft:
        if not install.installed_version(draft):
            raise InputError(f"{file} has no geodb in it.", "Give a file from geodb db backup.")
        install.upgrade(draft)
    for reason in missed:
        say(f"Not restored: {reason}.")


def _is_archive(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_ARCHIVE_MARK)) == _ARCHIVE_MARK
