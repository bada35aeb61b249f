"""Named polygons, to search in and as evidence."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from geodb import formats
from geodb.api.connection import connect, say
from geodb.api.origins import origin_of
from geodb.errors import InputError
from geodb.store.loading import places


@dataclass(frozen=True)
class Places:
    """`left_out` says which features could not be used, and why."""

    source: str
    names: list[str]
    left_out: list[str]


def load_places(
    path: Path | str,
    *,
    name_column: str | None = None,
    source: str | None = None,
    db: str | None = None,
) -> Places:
    """Load any vector file that GDAL reads, in place of what the file gave before."""
    left_out: list[str] = []
    read = formats.read_places(path, name_column, left_out.append)
    found = [(name, about, shape.wkb) for name, about, shape in read]
    with connect(db, create=True) as client:
        source = places.replace(client, origin_of(path, source), found)
    for sentence in left_out:
        say(sentence)
    return Places(source, [name for name, _, _ in found], left_out)


def list_places(*, db: str | None = None) -> pl.DataFrame:
    with connect(db) as client:
        rows = places.listed(client)
    return pl.DataFrame(rows, {"id": pl.Int32, "name": pl.String, "source": pl.String})


def remove_places(source: str, *, db: str | None = None) -> int:
    """Remove the places of one source, and say how many there were."""
    with connect(db) as client:
        gone = places.remove(client, source)
    if not gone:
        raise InputError(f"No place has the source {source!r}.", "See geodb places list.")
    return gone
