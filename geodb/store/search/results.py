"""Photos with their locations, as the batches that are shown and exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from geodb.store.client import Client

MEASURES = ("belief", "plausibility", "probability")
_REGIONS = ("region_50", "region_75", "region_90", "region_95")

_COLUMNS: dict[str, tuple[str, Any]] = {
    "photo_id": ("p.id", pl.Int64),
    "source": ("p.source", pl.String),
    "ref": ("p.ref", pl.String),
    "title": ("p.title", pl.String),
    # SQL allows an array of several dimensions.
    "tags": ("ARRAY(SELECT tag FROM unnest(p.tags) tag WHERE tag IS NOT NULL)", pl.List(pl.String)),
    "url": ("p.url", pl.String),
    "lon": ("ST_X(coalesce(p.geom, m.geom))", pl.Float64),
    "lat": ("ST_Y(coalesce(p.geom, m.geom))", pl.Float64),
    "radius_m": ("m.radius_m::float8", pl.Float64),
    "located": (
        """CASE WHEN p.geom IS NOT NULL THEN 'known' WHEN m.geom IS NOT NULL THEN 'estimated'
                WHEN m.photo_id IS NOT NULL THEN 'unplaced' ELSE 'pending' END""",
        pl.String,
    ),
    "place": (
        """coalesce(geodb.place_name(p.geom),
                    geodb._estimate_name(m.geom, geodb._outline(region_50)))""",
        pl.String,
    ),
    "model": ("m.model_id::text", pl.String),
    "method": ("(SELECT method FROM geodb.model WHERE id = m.model_id)", pl.String),
    **{name: (f"ST_AsBinary(geodb._outline({name}))", pl.Binary) for name in _REGIONS},
    **{name: (f"hit.{name}", pl.Float64) for name in MEASURES},
    "accepted": ("p.accepted", pl.Boolean),
}
_FOR_SIDECARS = ("ref", "url", "lon", "lat", "radius_m", "located", "accepted")


class Circle(NamedTuple):
    lat: float
    lon: float
    radius_m: float


@dataclass(frozen=True)
class Selection:
    """`region` is a place's name, WKB, a circle, or None for every photo.

    `file` is the one that the region was read from.
    """

    region: str | bytes | Circle | None = None
    measure: str = "belief"
    threshold: float = 0.9
    estimated_only: bool = False
    source: str | None = None
    limit: int | None = None
    file: Path | None = None


def batches(client: Client, selection: Selection, regions: bool) -> Iterator[pl.DataFrame]:
    """At least one frame. Photos in a region come most certain first, others by id."""
    searched = selection.region is not None
    left_out = ("accepted", *(() if regions else _REGIONS), *(() if searched else MEASURES))
    return _batches(client, selection, [name for name in _COLUMNS if name not in left_out])


def for_sidecars(client: Client, selection: Selection) -> Iterator[pl.DataFrame]:
    """Like `batches`, with only each photo's file and location, and whether that was accepted."""
    return _batches(client, selection, _FOR_SIDECARS)


def _batches(client: Client, selection: Selection, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    columns = {name: _COLUMNS[name] for name in names}
    listed = ", ".join(f'{sql} AS "{name}"' for name, (sql, _) in columns.items())
    schema = {name: kind for name, (_, kind) in columns.items()}
    found = client.fetch(*ranked(selection, listed))
    yield _frame(next(found, []), schema)
    yield from (_frame(batch, schema) for batch in found)


def ranked(selection: Selection, listed: str) -> tuple[Any, ...]:
    """A query and its values. `listed` reads the photo `p`, its estimate `m` and the `hit`."""
    order = f"hit.{selection.measure} DESC, hit.probability DESC, m.radius_m NULLS FIRST, "
    order *= selection.region is not None
    rows, values = _rows(selection)
    sql = f"SELECT {listed} {rows} ORDER BY {order} p.id LIMIT ${len(values) + 1}::bigint"
    return sql, *values, selection.limit


def count(client: Client, selection: Selection) -> int:
    """How many photos there are, whatever the limit."""
    rows, values = _rows(selection)
    return client.query(f"SELECT count(*) {rows}", *values)[0]["count"]


def _frame(rows: Any, schema: dict[str, Any]) -> pl.DataFrame:
    columns = {name: [row[name] for row in rows] for name in schema}
    if "tags" not in schema:
        return pl.DataFrame(columns, schema)
    # Polars builds lists from Python's slowly, and splits text quickly. SQL text has no NUL.
    columns["tags"] = ["\0".join(tags) or None for tags in columns["tags"]]
    frame = pl.DataFrame(columns, schema | {"tags": pl.String})
    return frame.with_columns(pl.col("tags").str.split("\0").fill_null([]))


def as_geometry(region: str | bytes | Circle, values: list[Any]) -> str:
    """SQL for a region, whose parameters are added to `values`."""
    n = len(values) + 1
    values += region if isinstance(region, Circle) else [region]
    if isinstance(region, Circle):
        return f"geodb.circle(ST_Point(${n + 1}::float8, ${n}::float8, 4326), ${n + 2}::float8)"
    return f"geodb.place(${n}::text)" if isinstance(region, str) else f"${n}::bytea::geometry"


def _rows(selection: Selection) -> tuple[str, list[Any]]:
    values: list[Any] = [selection.source, selection.estimated_only]
    region, hits = selection.region, ""
    if region is not None:
        values += [selection.threshold, selection.measure]
        shape = as_geometry(region, values)
        hits = f"JOIN geodb.photos_in({shape}, $3::float8, $4::text) hit ON hit.photo_id = p.id"
    sql = f"""
        FROM geodb.photo p {hits} LEFT JOIN geodb.photo_mass m
             ON m.photo_id = p.id AND m.model_id = (SELECT model_id FROM geodb.state)
        WHERE ($1::text IS NULL OR p.source = $1) AND NOT ($2::boolean AND p.geom IS NOT NULL)"""
    return sql, values
