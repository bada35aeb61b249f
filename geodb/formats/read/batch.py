"""Rows on their way in: a `Chunk` as a reader found them, a `Batch` once they are checked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

BATCH_ROWS = 25_000

PHOTO_SCHEMA = pl.Schema(
    {
        "line": pl.Int64(),
        "ref": pl.String(),
        "owner": pl.String(),
        "tags": pl.List(pl.String),
        "title": pl.String(),
        "caption": pl.String(),
        "taken": pl.Datetime("us"),
        "url": pl.String(),
        "lon": pl.Float64(),
        "lat": pl.Float64(),
        "accuracy": pl.Int16(),
        # Intervals, as PostgreSQL spells them.
        "taken_precision": pl.String(),
        "taken_offset": pl.String(),
        "camera": pl.String(),
        "people": pl.List(pl.String),
        # geodb's own estimate, which is no known location.
        "estimate_lon": pl.Float64(),
        "estimate_lat": pl.Float64(),
    }
)
REJECT_SCHEMA = pl.Schema({"line": pl.Int64(), "reason": pl.String(), "text": pl.String()})
UNDATED_SCHEMA = pl.Schema({"line": pl.Int64(), "text": pl.String()})

Reject = tuple[int, str, str]


@dataclass(frozen=True)
class Chunk:
    """`cells` has `line` and the source's columns under our names, of any type."""

    cells: pl.DataFrame
    rejects: Iterable[Reject] = field(default_factory=list)
    progress: float | None = None
    # Given line numbers, the records that start there as the source spells them.
    originals: Callable[[list[int]], list[str]] | None = None
    # The source's own column names, which can tell what program wrote it.
    names: Sequence[str] = ()
    # Whether the reader has already set the people apart from the tags.
    people_apart: bool = False


@dataclass(frozen=True)
class Batch:
    """Good rows (`PHOTO_SCHEMA`) and bad ones (`REJECT_SCHEMA`).

    `fields` are those the source has a column for; the others are null, and `tags` empty.
    `undated` (`UNDATED_SCHEMA`) has the dates that could not be read, whose photos have none.
    """

    photos: pl.DataFrame
    rejects: pl.DataFrame
    fields: frozenset[str]
    progress: float | None
    undated: pl.DataFrame
