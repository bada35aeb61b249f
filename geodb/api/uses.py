"""A model's other uses: framing a map, heat maps, vernacular regions and telling tags."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import shapely

from geodb.api import results, warming
from geodb.api.connection import connect
from geodb.api.locating import tag_list
from geodb.store.estimation import locating, models
from geodb.store.search import uses
from geodb.store.session import Row

_TELLING = {"term": pl.String, "voices": pl.Int64, "share": pl.Float64, "lift": pl.Float64}


@dataclass(frozen=True)
class Viewport:
    """`zoom` is for tiles of 256 pixels. Across the antimeridian, `east` exceeds 180."""

    lon: float
    lat: float
    zoom: float
    west: float
    south: float
    east: float
    north: float


def viewport(
    tags: Iterable[str] | str,
    confidence: float = 0.9,
    *,
    width: int = 1024,
    height: int = 768,
    db: str | None = None,
) -> Viewport:
    """The view of a map that shows a photo with these tags. Without evidence it is the world."""
    return Viewport(**_ask(uses.VIEWPORT, tags, confidence, width, height, db=db)[0])


def heat_map(tags: Iterable[str] | str, *, db: str | None = None) -> dict[float, shapely.Geometry]:
    """Where the tags' possibility is 1, 0.75, 0.5 and 0.25. It is 0 elsewhere."""
    bands = _ask(uses.HEAT_MAP, tags, db=db)
    return {row["possibility"]: shapely.from_wkb(row["band"]) for row in bands}


def derive_place(
    name: str,
    tags: Iterable[str] | str | None = None,
    confidence: float = 0.75,
    *,
    db: str | None = None,
) -> shapely.Geometry:
    """Save where people use a name as a place. `tags` say which is meant: ["midtown", "nyc"]."""
    tags = tag_list(tags or [name])
    found = _ask(uses.DERIVE_PLACE, tags, name, tags, confidence, db=db)
    return shapely.from_wkb(found[0]["outline"])


def telling_tags(place: results.Region, limit: int = 10, *, db: str | None = None) -> pl.DataFrame:
    """The terms that characterise a Shapely point, or any region that `find` takes."""
    region = results.select(place, (None, None, None), False, None, None).region
    with connect(db) as client:
        return pl.DataFrame(uses.telling_tags(client, region, limit), _TELLING)


def _ask(sql: str, tags: Iterable[str] | str, *values: Any, db: str | None) -> Sequence[Row]:
    """Run a query whose first value is the tags' estimate, which is worked out here."""
    warming.announce_compiling()
    with connect(db) as client:
        document = locating.checked_document(client, tag_list(tags))
        placed = locating.locate(models.current(client), document)
        return client.query(sql, json.dumps(placed), *values)
