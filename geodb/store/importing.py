"""Loading checked rows into geodb.photo, in the caller's transaction.

A new source is copied straight in. Other rows go to a staging table, and are merged from there.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import psycopg

from geodb.store import shards, sources
from geodb.store.client import Client
from geodb.store.sources import Origin

_VALUES = (
    *("owner", "tags", "title", "caption", "taken", "url", "geom", "accuracy"),
    *("taken_precision", "taken_offset", "camera", "people"),
)
_COLUMNS = ", ".join(["ref", *_VALUES])
_EWKB_POINT = np.dtype([("head", "V9"), ("lon", "<f8"), ("lat", "<f8")])
_EWKB_HEAD = bytes.fromhex("0101000020e6100000")
_WORTH_ANALYZING = 1_000

# `fields` has a bit for each of _VALUES that the row's file has a column for.
_STAGE = f"""
    CREATE TEMPORARY TABLE staged ON COMMIT DROP AS
    SELECT 0 AS file, 0::bigint AS line, 0 AS fields, {_COLUMNS} FROM geodb.photo WITH NO DATA"""


def _row(table: str) -> str:
    return f"ROW({', '.join(f'{table}.{name}' for name in _VALUES)})"


def _merged(name: str) -> str:
    curated = " AND NOT p.accepted" if name in ("geom", "accuracy") else ""
    given = f"s.fields & {1 << _VALUES.index(name)} > 0"
    return f"CASE WHEN {given}{curated} THEN s.{name} ELSE p.{name} END"


# The first row with an id stands. In a new source, it may have been copied straight in.
_REPEATS = f"""
    WITH firsts AS (
        SELECT DISTINCT ON (ref) * FROM (
            SELECT NULL::tid AS at, -1 AS file, 0 AS line, {_COLUMNS} FROM geodb.photo
            WHERE $2::boolean AND source = $1::text AND ref IN (SELECT ref FROM staged)
            UNION ALL
            SELECT ctid, file, line, {_COLUMNS} FROM staged
            WHERE ref IN (SELECT ref FROM staged GROUP BY ref HAVING count(*) > 1)
        ) rivals ORDER BY ref, file, line
    ), removed AS (
        DELETE FROM staged s USING firsts f WHERE s.ref = f.ref AND s.ctid IS DISTINCT FROM f.at
        RETURNING s.*, {_row("s")} IS DISTINCT FROM {_row("f")} AS differs
    )
    INSERT INTO clashes
    SELECT file, line, jsonb_strip_nulls(to_jsonb(r) - '{{file,line,fields,differs}}'::text[])
    FROM removed r WHERE differs"""
_MERGED = ", ".join(map(_merged, _VALUES))
# postgres_fdw would send IS DISTINCT FROM to a shard, which could not resolve it for geometry.
_UPDATE = f"""
    UPDATE geodb.photo p SET ({", ".join(_VALUES)}) = ({_MERGED}) FROM staged s
    WHERE p.ref = s.ref AND p.source = $1::text
      AND {_row("p")}::record *<> ROW({_MERGED})::record"""
_INSERT = f"""
    INSERT INTO geodb.photo (source, {_COLUMNS}) SELECT $1::text, {_COLUMNS} FROM staged s
    WHERE NOT EXISTS (SELECT FROM geodb.photo p WHERE p.ref = s.ref AND p.source = $1)
    ORDER BY file, line"""
# A copy of a file shares ids with its source, and at least half of those still have their text.
_RESEMBLES = f"""
    SELECT avg(((p.tags, p.title, p.caption) IS NOT DISTINCT FROM
                ({", ".join(map(_merged, ("tags", "title", "caption")))}))::integer) >= 0.5 AS so
    FROM staged s JOIN geodb.photo p USING (ref)
    WHERE p.source = $1::text AND (s.tags <> '{{}}' OR s.title <> '' OR s.caption <> '')"""


class Rows(NamedTuple):
    """Checked photos from the command's nth `file`, which has columns for `fields`."""

    file: int
    photos: pl.DataFrame
    fields: frozenset[str]


@dataclass(frozen=True)
class Loaded:
    """`unchanged` includes the rows that repeat an earlier one exactly."""

    source: str
    added: int
    updated: int
    unchanged: int


# Told of rows that reuse an id: a frame of file, line and text.
Clashed = Callable[[pl.DataFrame], None]


def begin(client: Client) -> set[str]:
    """Prepare the open transaction for `load`, and return the sources in use."""
    client.query("SELECT pg_advisory_xact_lock(hashtext('geodb.import'))")
    if shards.are_owned(client):  # Otherwise the shards score what they are sent.
        client.query("SET LOCAL geodb.scoring = 'later'")
    client.query(_STAGE)
    client.query("CREATE TEMPORARY TABLE clashes (file int, line bigint, text text) ON COMMIT DROP")
    return sources.in_use(client, "photo")


def load(
    client: Client, origin: Origin, batches: Iterable[Rows], used: set[str], clashed: Clashed
) -> Loaded:
    """Add or update one source's photos. `used` gains the source."""
    source = sources.known(client, "photo", origin, used)
    copied, staged = _copy_all(client, batches, None if source in used else source)
    if staged:
        client.query("ANALYZE staged (ref)")
    if source is None:
        source = sources.by_content(origin, used, lambda s: client.query(_RESEMBLES, s)[0]["so"])
    added = updated = clashes = 0
    if staged:
        execute = client.connection.execute
        clashes = execute(_REPEATS, [source, source not in used]).rowcount
        updated = execute(_UPDATE, [source]).rowcount if source in used else 0
        added = execute(_INSERT, [source]).rowcount
        for rows in client.fetch("SELECT * FROM clashes ORDER BY file, line"):
            clashed(pl.DataFrame(rows))
        client.query("TRUNCATE staged, clashes")
    sources.record(client, "photo", source, origin)
    used.add(source)
    return Loaded(source, copied + added, updated, staged - added - updated - clashes)


def analyze(client: Client, loads: Iterable[Loaded]) -> None:
    """Refresh the statistics that plans depend on. Those of text are slow, and can wait."""
    changed = sum(loaded.added + loaded.updated for loaded in loads)
    if changed >= _WORTH_ANALYZING and shards.are_owned(client):
        with shards.opened(client) as opened:
            holders: Sequence[Client] = opened or [client]
            for holder in holders:
                holder.query("ANALYZE geodb.photo (id, source, ref, geom)")


def _copy_all(client: Client, batches: Iterable[Rows], new_source: str | None) -> tuple[int, int]:
    """Count the rows copied to geodb.photo and to the staging table."""
    copied = staged = 0

    def send(rows: Rows, cells: pl.DataFrame) -> None:
        nonlocal copied, staged
        if new_source is not None and not staged and _copy_new(client, cells, new_source):
            copied += cells.height
            return
        has = rows.fields | ({"geom"} if "lon" in rows.fields else set())
        has |= {"taken_precision", "taken_offset"} if "taken" in has else set()
        fields = sum(1 << bit for bit, name in enumerate(_VALUES) if name in has)
        _copy(client, "staged", cells.with_columns(file=rows.file, fields=fields))
        staged += cells.height

    # The server takes one batch while the next is parsed.
    with ThreadPoolExecutor(1) as sender:
        sending: Future[None] = sender.submit(lambda: None)
        for rows in batches:
            cells = _cells(rows.photos)
            sending.result()
            sending = sender.submit(send, rows, cells)
        sending.result()
    return copied, staged


def _copy_new(client: Client, cells: pl.DataFrame, source: str) -> bool:
    """Copy nothing, and say so, if an id repeats."""
    try:
        with client.transaction():
            _copy(client, "geodb.photo", cells.drop("line").with_columns(source=pl.lit(source)))
    except psycopg.errors.UniqueViolation:
        return False
    return True


def _copy(client: Client, table: str, cells: pl.DataFrame) -> None:
    statement = f"COPY {table} ({', '.join(cells.columns)}) FROM STDIN (FORMAT csv)"
    with client.connection.cursor().copy(statement) as copy:
        copy.write(cells.write_csv(include_header=False))


def _cells(photos: pl.DataFrame) -> pl.DataFrame:
    """The rows with tags and points as PostgreSQL spells them."""
    points = np.empty(photos.height, _EWKB_POINT)
    points["head"], points["lon"], points["lat"] = _EWKB_HEAD, photos["lon"], photos["lat"]
    ewkb = np.frombuffer(points.tobytes().hex().encode(), f"S{2 * _EWKB_POINT.itemsize}")
    return photos.with_columns(
        tags=_array("tags").fill_null("{}"),
        people=_array("people"),
        geom=pl.when(pl.col("lon").is_not_null()).then(pl.Series(ewkb).cast(pl.String)),
    ).drop("lon", "lat")


def _array(column: str) -> pl.Expr:
    """Null for an empty list."""
    items = pl.col(column).list
    # Checked text has no NUL, so that can stand between items while they are escaped.
    quoted = items.join("\0").str.replace_many(["\\", '"', "\0"], ["\\\\", '\\"', '","'])
    return pl.when(items.len() > 0).then(pl.concat_str(pl.lit('{"'), quoted, pl.lit('"}')))
