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

from geodb.store.client import Client
from geodb.store.loading import rereading, sources, staging
from geodb.store.loading.sources import Origin
from geodb.store.loading.staging import BY_HAND, COLUMNS, VALUES, merged
from geodb.store.server import shards

_EWKB_POINT = np.dtype([("head", "V9"), ("lon", "<f8"), ("lat", "<f8")])
_EWKB_HEAD = bytes.fromhex("0101000020e6100000")
_WORTH_ANALYZING = 1_000


def _row(table: str) -> str:
    return f"ROW({', '.join(f'{table}.{name}' for name in VALUES)})"


# The first row with an id stands. In a new source, it may have been copied straight in.
_REPEATS = f"""
    WITH firsts AS (
        SELECT DISTINCT ON (ref) * FROM (
            SELECT NULL::tid AS at, -1 AS file, 0 AS line, {COLUMNS} FROM geodb.photo
            WHERE $2::boolean AND source = $1::text AND ref IN (SELECT ref FROM staged)
            UNION ALL
            SELECT ctid, file, line, {COLUMNS} FROM staged
            WHERE ref IN (SELECT ref FROM staged GROUP BY ref HAVING count(*) > 1)
        ) rivals ORDER BY ref, file, line
    ), removed AS (
        DELETE FROM staged s USING firsts f WHERE s.ref = f.ref AND s.ctid IS DISTINCT FROM f.at
        RETURNING s.*, {_row("s")} IS DISTINCT FROM {_row("f")} AS differs
    )
    INSERT INTO clashes
    SELECT file, line, jsonb_strip_nulls(
        to_jsonb(r) - '{{file,line,fields,recognised,imported_geom,differs}}'::text[])
    FROM removed r WHERE differs"""
_MERGED = merged(*VALUES)
_SET_ASIDE = f"""
    SELECT geodb._set_aside(p) FROM geodb.photo p JOIN staged s USING (ref)
    WHERE p.source = $1::text AND {BY_HAND} AND recognised IS NOT TRUE
      AND (p.tags, p.title, p.caption, p.taken)
          IS DISTINCT FROM ({merged("tags", "title", "caption", "taken")})"""
_MATCH_LOCATIONS = """
    SELECT geodb._match_locations($1::text, ARRAY(
        SELECT ref FROM geodb.unmatched_location WHERE source = $1))"""
# postgres_fdw would send IS DISTINCT FROM to a shard, which could not resolve it for geometry.
_UPDATE = f"""
    UPDATE geodb.photo p SET ({", ".join(VALUES)}) = ({_MERGED}) FROM staged s
    WHERE p.ref = s.ref AND p.source = $1::text
      AND {_row("p")}::record *<> ROW({_MERGED})::record"""
_INSERT = f"""
    INSERT INTO geodb.photo (source, {COLUMNS}) SELECT $1::text, {COLUMNS} FROM staged s
    WHERE NOT EXISTS (SELECT FROM geodb.photo p WHERE p.ref = s.ref AND p.source = $1)
    ORDER BY file, line"""
# In a copy of a file, at least half of the shared ids are the same photos. Text that several rows
# have shows nothing, so there the other values must. If no row tells, most must at least be
# numbered alike, or the ids all be shared.
_RESEMBLES = f"""
    WITH counted AS (
        SELECT *, count(*) OVER (PARTITION BY words) = 1
                  AND (tags <> '{{}}' OR title <> '' OR caption <> '') AS own_text,
               count(*) OVER (PARTITION BY words, owner, taken, url, imported_geom) = 1
                  AS own_values
        FROM (SELECT *, {staging.WORDS} AS words FROM staged) hashed
    )
    SELECT coalesce(
        avg(CASE WHEN (p.tags, p.title, p.caption)
                      IS DISTINCT FROM ({merged("tags", "title", "caption")}) THEN 0
                 WHEN differences > own_text::integer THEN 0
                 WHEN own_text OR own_values AND agreements > 0 THEN 1 END) >= 0.5,
        count(DISTINCT (s.tags, s.title, s.caption)) > greatest(1, count(*) / 2)
        OR count(*) = (SELECT count(*) FROM staged)
        AND count(*) = (SELECT count(*) FROM geodb.photo WHERE source = $1::text)) AS so
    FROM counted s JOIN geodb.photo p USING (ref), LATERAL (
        SELECT count(*) FILTER (WHERE same) AS agreements,
               count(*) FILTER (WHERE NOT same) AS differences
        FROM (VALUES (p.owner = s.owner), (p.taken = s.taken),
                     (CASE WHEN p.url NOT LIKE 'file:%' THEN p.url = s.url END),
                     (nullif(p.imported_geom, '') = s.imported_geom)) compared (same)) others
    WHERE p.source = $1"""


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
    client.query(staging.CREATE)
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
        source = sources.by_content(origin, used, lambda name: _resembles(client, name))
    added = updated = clashes = 0
    if staged:
        execute = client.connection.execute
        clashes = execute(_REPEATS, [source, source not in used]).rowcount
        if source in used:
            if rereading.is_due(client, source):
                rereading.reconcile(client, source, origin)
            execute(_SET_ASIDE, [source])
            updated = execute(_UPDATE, [source]).rowcount
        added = execute(_INSERT, [source]).rowcount
        for rows in client.fetch("SELECT * FROM clashes ORDER BY file, line"):
            clashed(pl.DataFrame(rows))
        client.query("TRUNCATE staged, clashes")
    client.query(_MATCH_LOCATIONS, source)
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


def _resembles(client: Client, source: str) -> bool:
    return client.query(_RESEMBLES, source)[0]["so"] or (
        rereading.is_due(client, source) and rereading.resembles(client, source)
    )


def _copy_all(client: Client, batches: Iterable[Rows], new_source: str | None) -> tuple[int, int]:
    """Count the rows copied to geodb.photo and to the staging table."""
    copied = staged = 0

    def send(rows: Rows, cells: pl.DataFrame) -> None:
        nonlocal copied, staged
        if new_source is not None and not staged and _copy_new(client, cells, new_source):
            copied += cells.height
            return
        fields = staging.fields(rows.fields)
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
            _copy(client, "geodb.photo", cells.select("ref", *VALUES, source=pl.lit(source)))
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
    geom = pl.when(pl.col("lon").is_not_null()).then(pl.Series(ewkb).cast(pl.String))
    return photos.with_columns(
        tags=_array("tags").fill_null("{}"),
        people=_array("people"),
        geom=geom,
        imported_geom="\\x" + geom,
    ).drop("lon", "lat")


def _array(column: str) -> pl.Expr:
    """Null for an empty list."""
    items = pl.col(column).list
    # Checked text has no NUL, so that can stand between items while they are escaped.
    quoted = items.join("\0").str.replace_many(["\\", '"', "\0"], ["\\\\", '\\"', '","'])
    return pl.when(items.len() > 0).then(pl.concat_str(pl.lit('{"'), quoted, pl.lit('"}')))
