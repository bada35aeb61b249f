"""The group `db`."""

import os
import shutil
from urllib.parse import quote, urlencode

import typer

from geodb.cli import options, terminal
from geodb.cli.options import Db, Json
from geodb.cli.terminal import out
from geodb.errors import InputError

app = options.group()


@app.command()
def url(db: Db = None, json: Json = False) -> None:
    """Print the database's URL, without any password. Starts the embedded server."""
    address, _ = _address(db)
    if json:
        terminal.out_json({"url": address})
    else:
        out(address)


@app.command()
def start(db: Db = None, json: Json = False) -> None:
    """Start the embedded server. Other commands do so when they need it."""
    from geodb import embedded

    _refuse_named(db)
    address, _ = _address(None)
    if json:
        terminal.out_json({"url": address, "home": embedded.home()})
    else:
        out(f"The server is running, with its data in {embedded.home()}.")


@app.command()
def stop(db: Db = None, json: Json = False) -> None:
    """Stop the embedded server. Its data stays."""
    from geodb import embedded

    _refuse_named(db)
    stopped = embedded.stop()
    if json:
        terminal.out_json({"stopped": stopped})
    else:
        out("The server has stopped." if stopped else "The server was not running.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def psql(context: typer.Context, db: Db = None) -> None:
    """Open psql on the database. Other arguments go to psql."""
    from geodb import embedded
    from geodb.api.connection import named_url

    address, password = _address(db)
    program = (named_url(db) and shutil.which("psql")) or str(embedded.program("psql"))
    # Anyone can read a process's arguments, but not its environment.
    environment = dict(os.environ) | ({"PGPASSWORD": password} if password else {})
    os.execve(program, [program, "--dbname", address, *context.args], environment)


@app.command()
def upgrade(db: Db = None, json: Json = False) -> None:
    """Install geodb in the database, or bring it up to date."""
    from geodb.api import health

    with terminal.progress() as progress:
        progress("Upgrading the database", 0, 0)
        version = health.upgrade(db=db)
    if json:
        terminal.out_json({"version": version})
    else:
        out(f"The database has geodb {version}.")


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


def _refuse_named(db: str | None) -> None:
    if db:
        raise InputError("geodb starts and stops only its embedded server.", "Leave out --db.")
    os.environ.pop("GEODB_URL", None)


def _address(db: str | None) -> tuple[str, str | None]:
    """The URL of a database that answers, and apart from it the password."""
    from psycopg.conninfo import conninfo_to_dict

    from geodb import database
    from geodb.api.connection import connect, named_url

    with database.reach(db) if named_url(db) else connect(None) as client:
        parts = {key: str(value) for key, value in conninfo_to_dict(client.url).items()}
    secrets = {key: parts.pop(key) for key in list(parts) if "password" in key or "secret" in key}
    if not secrets and "://" in client.url:
        return client.url, None
    return f"postgresql://?{urlencode(parts, quote_via=quote)}", secrets.get("password")
