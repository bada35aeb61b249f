"""Write docs/sql.md from the catalog of the database in use: python -m tools.reference"""

from geodb import resources
from geodb.install import database
from geodb.store.client import Client

PATH = resources.PACKAGE.parent / "docs" / "sql.md"

_HEAD = """\
# SQL reference

Everything is in the schema `geodb`. Names that start with an underscore are private. The
[tutorial](tutorial.md) has examples. `python -m tools.reference` writes this page from the catalog.
"""
_ROUTINES = """
    SELECT proname AS name, pg_get_function_arguments(oid) AS arguments,
           pg_get_function_result(oid) AS result, obj_description(oid, 'pg_proc') AS about
    FROM pg_proc WHERE pronamespace = 'geodb'::regnamespace AND proname !~ '^_'
    ORDER BY proname COLLATE "C", pg_get_function_arguments(oid) COLLATE "C" """
_RELATIONS = """
    SELECT relname AS name, obj_description(c.oid, 'pg_class') AS about,
           string_agg(attname, ', ' ORDER BY attnum) AS columns,
           string_agg(format('`%s`: %s', attname, note), ' ' ORDER BY attnum)
               FILTER (WHERE note IS NOT NULL) AS notes
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, col_description(c.oid, attnum) note
    WHERE relnamespace = 'geodb'::regnamespace AND relkind IN ('r', 'v') AND attnum > 0
      AND relname !~ '^(_|alembic|saved_)'
    GROUP BY c.oid, relname ORDER BY relname COLLATE "C" """


def page(client: Client) -> str:
    lines = [_HEAD, "## Routines\n"]
    for row in client.query(_ROUTINES):
        call = f"{row['name']}({row['arguments']})".replace(" DEFAULT ", " = ").replace("IN ", "")
        call = f"CALL {call}" if row["result"] is None else f"{call} → {row['result']}"
        lines.append(f"- `{call.replace('double precision', 'float8')}`  \n  {row['about']}")
    lines.append("\n## Tables and views\n")
    for row in client.query(_RELATIONS):
        about = " ".join(filter(None, [row["about"], row["notes"]]))
        lines.append(f"- `{row['name']}({row['columns']})`  \n  {about}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    with database.open_client() as connected:
        PATH.write_text(page(connected), encoding="utf-8")
