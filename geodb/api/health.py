"""Checking a database, bringing it up to date, and giving a server the extension."""

import subprocess
from pathlib import Path

from geodb.api.connection import explained, is_embedded, say
from geodb.errors import InputError
from geodb.install import database, embedded
from geodb.store.client import Client
from geodb.store.server import extension, install, shards
from geodb.store.server.health import Finding, findings
from geodb.store.server.shards import Shard
from geodb.store.session import Progress, quiet


def check(*, db: str | None = None) -> list[Finding]:
    with explained(), database.reach(db, say) as client:
        return list(findings(client))


def upgrade(*, db: str | None = None, progress: Progress = quiet) -> str:
    """Install or upgrade geodb in a database, and return its version."""
    if is_embedded(db):
        embedded.update(say)
    with explained(), database.reach(db, say) as client:
        progress("Upgrading the database", 0, 0)
        if is_embedded(db):
            install.update_postgis(client)
        _upgrade(client, not is_embedded(db), progress)
        for number, url in shards.addresses(client).items():
            progress(f"Upgrading shard {number}", 0, 0)
            with Shard(number, url) as shard:
                _upgrade(shard, True, progress)
    return extension.version()


def _upgrade(client: Client, warm_up: bool, progress: Progress) -> None:
    install.upgrade(client)
    if warm_up and install.has_python(client):
        progress("Compiling the scoring code on the server", 0, 0)
        install.warm_up(client)


def install_extension(pg_config: str = "pg_config", into: Path | None = None) -> Path:
    """Write the extension's files for the server that `pg_config` describes, and say where."""
    try:
        folder = into or _shared_folder(pg_config) / "extension"
        extension.write_files(folder)
    except PermissionError as error:
        raise InputError(f"You may not write {error.filename}.", "Run this with sudo.") from error
    return folder


def _shared_folder(pg_config: str) -> Path:
    try:
        return Path(subprocess.check_output([pg_config, "--sharedir"], text=True).strip())
    except (OSError, subprocess.CalledProcessError) as error:
        hint = "Name the server's own, as in --pg-config /usr/lib/postgresql/15/bin/pg_config."
        raise InputError(f"{pg_config} cannot be run.", hint) from error
