"""The routines of `sql/` as one script, and as the files of a PostgreSQL extension."""

import functools
import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from geodb import resources
from geodb.text import fields

if TYPE_CHECKING:
    from alembic.config import Config

# Routines keep the search path that they were created with, wherever PostGIS lives.
_PREAMBLE = """
SET LOCAL check_function_bodies = off;
SELECT pg_catalog.set_config('search_path', extnamespace::regnamespace || ', pg_temp', true)
FROM pg_catalog.pg_extension WHERE extname = 'postgis';
"""
_CONTROL = """\
comment = 'Where photos were taken, from their tags, with honest uncertainty'
default_version = '{version}'
requires = 'postgis, plpython3u'
schema = geodb
encoding = 'UTF8'
"""


def version_on_disk() -> str:
    """Changes with any routine or migration, so a client can tell that a database is behind."""
    digest = hashlib.sha256(repr((fields.INPUTS, fields.FIELDS)).encode())
    for path in sorted(resources.SQL.rglob("*.sql")) + sorted(resources.MIGRATIONS.rglob("*.sql")):
        digest.update(path.read_bytes())
    return f"{resources.VERSION}+{digest.hexdigest()[:8]}"


@functools.cache
def version() -> str:
    return version_on_disk()


def _alembic_config(output: io.StringIO | None = None) -> "Config":
    from alembic.config import Config

    config = Config(output_buffer=output)
    config.set_main_option("script_location", str(resources.MIGRATIONS).replace("%", "%%"))
    return config


def script(python: bool) -> str:
    """Every routine; without `python`, only the versions that plain SQL can run."""
    paths = sorted(resources.SQL.glob("*.sql"))
    paths += sorted(resources.SQL.glob("python/*.sql")) if python else []
    topics = [path.read_text(encoding="utf-8") for path in paths]
    return "\n".join([_PREAMBLE, _migrate_procedure(), _generated_functions(), *topics])


def write_files(folder: Path) -> list[Path]:
    """Write the extension. Any installed version is relabelled 'any' to update from there."""
    body = '\\echo Use "CREATE EXTENSION geodb CASCADE" to load this file. \\quit\n' + script(True)
    files = {
        folder / "geodb.control": _CONTROL.format(version=version()),
        folder / f"geodb--{version()}.sql": body,
        folder / f"geodb--any--{version()}.sql": body,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
        path.chmod(0o644)  # Whatever the umask, the server's account must read it.
    return list(files)


def _generated_functions() -> str:
    """What SQL must know of the package: its version, and the fields that `text.fields` lists."""

    def joined(names: Sequence[str]) -> str:
        texts = (f"array_to_string({n}, E'\\x1f')" if n in fields.LISTS else n for n in names)
        plain = (f"replace(replace({text}, E'\\x1e', ' '), E'\\x1d', ' ')" for text in texts)
        return ", E'\\x1e', ".join(plain)

    arguments = (f"{name} text{'[]' * (name in fields.LISTS)} = NULL" for name in fields.FIELDS)
    return f"""
CREATE OR REPLACE FUNCTION geodb.version() RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT '{version()}'
$$;
COMMENT ON FUNCTION geodb.version IS 'The version of the installed routines.';

CREATE OR REPLACE FUNCTION geodb._inputs() RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY{list(fields.INPUTS)}
$$;

DROP FUNCTION IF EXISTS geodb._document;
CREATE FUNCTION geodb._document({", ".join(arguments)})
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT concat({joined(fields.TEXT)}, E'\\x1d', {joined(fields.FIELDS[len(fields.TEXT) :])})
$$;
"""


def _migrate_procedure() -> str:
    """Alembic's own SQL for each revision, so that `geodb.setup()` needs no client."""
    from alembic import command
    from alembic.script import ScriptDirectory

    steps = []
    for revision in reversed(list(ScriptDirectory.from_config(_alembic_config()).walk_revisions())):
        output, previous = io.StringIO(), revision.down_revision
        span = f"{previous}:{revision.revision}" if previous else revision.revision
        command.upgrade(_alembic_config(output), span, sql=True)
        due = (
            f"(SELECT version_num FROM geodb.alembic_version) = '{previous}'"
            if previous
            else "to_regclass('geodb.alembic_version') IS NULL"
        )
        steps.append(f"IF {due} THEN EXECUTE $step${output.getvalue()}$step$; END IF;")
    steps.append(f"""
        IF (SELECT version_num FROM geodb.alembic_version) <> '{revision.revision}' THEN
            PERFORM geodb._refuse('The tables are from a newer geodb than {version()}.',
                                  'Install the newer geodb.', '55000');
        END IF;""")
    return f"""
CREATE OR REPLACE PROCEDURE geodb._migrate() LANGUAGE plpgsql SET search_path FROM CURRENT
AS $migrate$ BEGIN {" ".join(steps)} END $migrate$;
"""
