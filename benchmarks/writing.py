"""Adding photos to a trained database, beside COPY into a bare table."""

import itertools
import statistics
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.timing import command, generate, report, seconds, state
from geodb.store.client import Client

_BARE = """CREATE TABLE public.bare (
    ref text PRIMARY KEY, owner text, tags text[], title text, taken timestamp)"""
_SIZE = (
    "SELECT pg_total_relation_size('geodb.photo_mass') / count(*) AS bytes FROM geodb.photo_mass"
)


def measure(client: Client, count: int) -> None:
    """Leaves twice `count` estimates in the database."""
    with tempfile.TemporaryDirectory() as folder:
        first = generate(Path(folder, "first.csv"), count, seed=100, located=False)
        second = _rows(generate(Path(folder, "second.csv"), count, seed=200, located=False))
        client.query(_BARE)
        client.query("CHECKPOINT")
        rows, times = _rows(first), []
        for _ in range(3):
            times.append(seconds(lambda: _copy(client, "public.bare", rows)))
            client.query("TRUNCATE public.bare")
        bare = statistics.median(times)
        tenth = generate(Path(folder, "tenth.csv"), count // 10, seed=300, located=False)
        took, gigabytes = command("import", tenth, "--db", client.url)
        report(f"`geodb import` of {count // 10:,}", took, note=f"{gigabytes:.1f} GB")
        client.query("TRUNCATE geodb.photo")
        client.query("CHECKPOINT")
        took, gigabytes = command("import", first, "--db", client.url)
        note = f"{count / took:,.0f} photos/s, {gigabytes:.1f} GB"
        report(f"`geodb import` of {count:,}", took, bare, note)
    client.query("VACUUM ANALYZE geodb.photo, geodb.photo_mass")
    client.query("CHECKPOINT")
    took = seconds(lambda: _copy(client, "geodb.photo", second))
    report(f"`COPY` of {count:,} more, one connection", took, bare, f"{count / took:,.0f} photos/s")
    client.query("VACUUM ANALYZE geodb.photo, geodb.photo_mass")
    client.query("CHECKPOINT")
    state("An estimate with its regions and indexes", f"{client.query(_SIZE)[0]['bytes']} bytes")
    _one_at_a_time(client, itertools.cycle(row[2] for row in second[:1000]))


def _one_at_a_time(client: Client, tag_sets: itertools.cycle) -> None:
    locate = "SELECT * FROM geodb.locate($1::text[])"
    insert = "INSERT INTO geodb.photo (source, tags) VALUES ('single', $1::text[])"
    for name, sql in (("`geodb.locate`", locate), ("One-row `INSERT`", insert)):
        report(name, seconds(lambda sql=sql: client.query(sql, next(tag_sets)), 300))  # type: ignore[misc]

        def anew(sql: str = sql) -> None:
            with Client(client.url) as new:
                new.query(sql, next(tag_sets))

        report(f"{name} on a new connection", seconds(anew, 5))
    report("`geodb --help`", seconds(lambda: command("--help"), 5))
    report("`geodb locate`", seconds(lambda: command("locate", "paris", "--db", client.url), 3))


def _rows(path: Path) -> list[tuple]:
    photos = pl.read_csv(path, schema_overrides={"id": pl.String, "owner": pl.String})
    return photos.select("id", "owner", pl.col("tags").str.split(","), "title", "taken").rows()


def _copy(client: Client, table: str, rows: list[tuple]) -> None:
    statement = f"COPY {table} (ref, owner, tags, title, taken) FROM STDIN"
    with client.connection.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row(row)
