"""pg_dump and pg_restore, for a role that cannot read everything and a server that lacks things."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from geodb.errors import ServerError
from geodb.store.client import Client
from geodb.store.server import relay

# Quotes make a name a pattern that matches only itself.
_UNREADABLE = """
    WITH own AS (
        SELECT oid, nspname, '"' || replace(nspname, '"', '""') || '"' AS pattern,
               has_schema_privilege(oid, 'USAGE') AS usable
        FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
    SELECT 'schema' AS kind, pattern, quote_ident(nspname) AS name, nspname
    FROM own WHERE NOT usable
    UNION ALL
    SELECT CASE WHEN relkind = 'S' OR has_table_privilege(c.oid, 'SELECT') THEN 'table-data'
                ELSE 'table' END,
           pattern || '."' || replace(relname, '"', '""') || '"',
           format('%I.%I', nspname, relname), nspname
    FROM pg_class c JOIN own ON own.oid = relnamespace
    WHERE usable AND relkind IN ('r', 'p', 'S')
      AND (NOT has_table_privilege(c.oid, 'SELECT') OR row_security_active(c.oid))
      AND NOT (relkind = 'S' AND nspname = 'geodb')
    ORDER BY name"""
# These name roles, disks and servers of the place that the backup came from.
_LEFT_OUT = ("owner", "acl", "policies", "security-labels", "tablespaces", "subscriptions")
# Recent minor releases keep this option on columns for their own use. Earlier ones refuse it.
_COLUMN_VERSION = re.compile(rb"^ALTER .* SET \(pg_attver=.*\);$", re.MULTILINE)
_ERROR = re.compile(
    r"^psql:<stdin>:\d+: ERROR:  (\w{5}): ([^\n]*).*?^psql:<stdin>:\d+: STATEMENT:  ([^\n]*)",
    re.MULTILINE | re.DOTALL,
)
# An extension, schema, function, table or other object that is not here.
_MISSING = ("0A000", "3F000", "42883", "42P01", "42704")


def has_photos(client: Client) -> bool:
    return bool(client.query("SELECT 1 FROM geodb.photo LIMIT 1"))


@dataclass(frozen=True)
class Archive:
    """`program` gives the path of one of PostgreSQL's programs."""

    file: Path
    program: Callable[[str], Path]

    def write(self, client: Client) -> list[str]:
        """Dump a database. Returns the schemas and tables that its role cannot read."""
        unreadable = client.query(_UNREADABLE)
        if own := [row["name"] for row in unreadable if row["nspname"] == "geodb"]:
            hint = "Connect as the owner, or as a member of geodb_reader."
            raise ServerError(f"This role cannot read all of {own[0]}.", hint)
        options = [f"--exclude-{row['kind']}={row['pattern']}" for row in unreadable]
        with relay.relayed(client) if client.pooled else nullcontext(client.url) as url:
            options += ["--format=custom", f"--file={self.file}"]
            self._run("pg_dump", *options, url=url, inherit=not client.pooled)
        return [row["name"] for row in unreadable]

    def restore(self, url: str) -> list[str]:
        """Fill an empty database. Returns why any views and the like of other schemas failed."""
        missed = self._define(url, "pre-data")
        self._run("pg_restore", "--section=data", "--single-transaction", self.file, url=url)
        return missed + self._define(url, "post-data")

    def has_photos(self) -> bool:
        options = ["--data-only", "--schema=geodb", "--table=photo", "--file=-", str(self.file)]
        with subprocess.Popen(
            [self.program("pg_restore"), *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as reader:
            # Only a row starts with a number, its id.
            return any(re.match(rb"-?\d+\t", line) for line in reader.stdout or ())

    def _define(self, url: str, section: str) -> list[str]:
        options = [f"--section={section}", *(f"--no-{part}" for part in _LEFT_OUT), "--file=-"]
        script = _COLUMN_VERSION.sub(b"", self._run("pg_restore", *options, self.file).stdout)
        options = ["--no-psqlrc", "--quiet", "--echo-errors", "--set=VERBOSITY=verbose", "--file=-"]
        complaints = self._run("psql", *options, url=url, script=script).stderr
        missed = []
        for state, reason, statement in _ERROR.findall(complaints.decode(errors="replace")):
            if state not in _MISSING or re.search(r"\bgeodb\b|^CREATE (\w+ )?TABLE", statement):
                raise ServerError(
                    f"{reason}, in {statement.rstrip(' (;')}.", "Nothing was changed."
                )
            missed.append(f"{statement.rstrip(' (;')}: {reason}")
        return missed

    def _run(
        self,
        name: str,
        *arguments: str | Path,
        url: str | None = None,
        script: bytes = b"",
        inherit: bool = False,
    ) -> subprocess.CompletedProcess[bytes]:
        """`inherit` passes on variables such as PGSSLMODE, which suit only the user's server."""
        environment = {k: v for k, v in os.environ.items() if inherit or not k.startswith("PG")}
        if url:
            parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
            if "password" in parts:  # Anyone can read a process's arguments.
                environment["PGPASSWORD"] = parts.pop("password")
            arguments = ("--no-password", "-d", make_conninfo(**parts), *arguments)
        result = subprocess.run(
            [self.program(name), *arguments],
            env=environment | {"LC_ALL": "C"},
            input=script,
            capture_output=True,
        )
        if result.returncode:
            reason = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise ServerError(f"{reason or f'{name} was stopped'}.", "Nothing was changed.")
        return result
