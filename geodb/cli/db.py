"""The group `db`."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from geodb.cli import options, terminal
from geodb.cli.options import Db, Json, option
from geodb.cli.terminal import out, out_result
from geodb.errors import InputError

_AFTER_INSTALLING = """\
Give the server this same geodb, using the Python that its PL/Python was built with:
  sudo python3 -m pip install --target /opt/geodb {source}
Add these to the server's environment (on Debian, /etc/postgresql/*/*/environment) and restart it:
  PYTHONPATH='/opt/geodb'
  OPENBLAS_NUM_THREADS=1
Then, as a superuser, run geodb db upgrade --db URL, or in psql:
  CREATE EXTENSION geodb CASCADE; CALL geodb.setup(); CALL geodb.warm_up();"""

app = options.group()
Backup = Annotated[Path, typer.Argument(metavar="FILE", help="An archive of pg_dump.")]


@app.command()
def url(db: Db = None, json: Json = False) -> None:
    """Print the database's URL, without any password. Starts the embedded server."""
    from geodb.api import connection

    address, _ = connection.address(db)
    out_result({"url": address}, address, json)


@app.command()
def start(db: Db = None, json: Json = False) -> None:
    """Start the embedded server. Other commands do so when they need it."""
    from geodb.api import connection

    _refuse_named(db)
    address, _ = connection.address(None)
    out_result(
        {"url": address, "home": connection.embedded.home()},
        f"The server is running, with its data in {connection.embedded.home()}.",
        json,
    )


@app.command()
def stop(db: Db = None, json: Json = False) -> None:
    """Stop the embedded server. Its data stays."""
    from geodb.api import connection

    _refuse_named(db)
    stopped = connection.embedded.stop()
    out_result(
        {"stopped": stopped},
        "The server has stopped." if stopped else "The server was not running.",
        json,
    )


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def psql(context: typer.Context, db: Db = None) -> None:
    """Open psql on the database. Other arguments go to psql."""
    from geodb.api import connection

    address, password = connection.address(db)
    own = None if connection.is_embedded(db) else shutil.which("psql")
    program = own or str(connection.embedded.program("psql"))
    # Anyone can read a process's arguments, but not its environment.
    environment = dict(os.environ) | ({"PGPASSWORD": password} if password else {})
    os.execve(program, [program, "--dbname", address, *context.args], environment)


@app.command()
def upgrade(db: Db = None, json: Json = False) -> None:
    """Install geodb in the database, or bring it up to date."""
    from geodb.api import health

    with terminal.progress() as progress:
        version = health.upgrade(db=db, progress=progress)
    out_result({"version": version}, f"The database has geodb {version}.", json)


@app.command()
def check(db: Db = None, json: Json = False) -> None:
    """Say what state the database is in, and what to do about it."""
    from geodb.api import health

    findings = health.check(db=db)
    if json:
        terminal.out_json(findings)
    else:
        rows = (
            ["ok" if f.ok else "FAIL", f.name, f"{f.found}. {f.hint}" if f.hint else f.found]
            for f in findings
        )
        terminal.table(["", "", ""], rows)
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)


@app.command()
def install(
    pg_config: Annotated[str, option("The server's pg_config.", "PROGRAM")] = "pg_config",
    into: Annotated[Path | None, option("Write the files here instead.", "FOLDER")] = None,
    json: Json = False,
) -> None:
    """Give a PostgreSQL server on this machine the extension's files."""
    from geodb import resources
    from geodb.api import health

    folder = health.install_extension(pg_config, into)
    if json:
        terminal.out_json({"folder": folder})
        return
    out(f"The extension's files are in {folder}.")
    checkout = resources.PACKAGE.parent
    source = shlex.quote(str(checkout)) if (checkout / "pyproject.toml").exists() else "GEODB_WHEEL"
    for line in _AFTER_INSTALLING.format(source=source).splitlines():
        out(line)


@app.command()
def backup(file: Backup, db: Db = None, json: Json = False) -> None:
    """Save the whole database to a file. Others can keep working meanwhile."""
    from geodb.api import backups

    _, *of_shards = backups.backup(file, db=db)
    if json:
        terminal.out_json({"file": file, "shards": of_shards})
        return
    out(f"Saved the database to {file}.")
    for number, path in enumerate(of_shards, 1):
        out(f"Saved shard {number} to {path}.")


@app.command()
def restore(file: Backup, db: Db = None, json: Json = False) -> None:
    """Make a backup the embedded database. The one that it replaces is kept under another name."""
    from geodb.api import backups

    kept = backups.restore(file, db=db)
    if json:
        terminal.out_json({"file": file, "kept": kept})
        return
    out(f"Restored {file}.")
    if kept:
        out(f"To remove the database that it replaced: geodb db psql -c 'DROP DATABASE {kept}'")


def _refuse_named(db: str | None) -> None:
    if db:
        raise InputError("geodb starts and stops only its embedded server.", "Leave out --db.")
    os.environ.pop("GEODB_URL", None)
