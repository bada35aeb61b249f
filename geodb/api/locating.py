"""Placing one set of tags, with the reasons."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from geodb.api import warming
from geodb.api.connection import connect, say
from geodb.api.training import train
from geodb.belief.regions import CONFIDENCES
from geodb.geometry import sphere
from geodb.store import state
from geodb.store.estimation import locating, models
from geodb.store.session import Progress, Row, quiet


@dataclass(frozen=True)
class Term:
    """A term's share of the support for the estimate, and where it points alone.

    `ignored` says why it had no part.
    """

    term: str
    field: str
    part: float | None
    voices: int
    place: str | None
    radius_m: float | None
    ignored: str | None


@dataclass(frozen=True)
class Region:
    confidence: float
    area_km2: float
    geometry: shapely.Geometry


@dataclass(frozen=True)
class Location:
    """Without evidence, the place, point and radius are None and there are no regions."""

    place: str | None
    lat: float | None
    lon: float | None
    radius_m: float | None
    model_id: int
    regions: list[Region]
    terms: list[Term]


def locate(
    tags: Iterable[str] | str = (),
    title: str | None = None,
    caption: str | None = None,
    *,
    db: str | None = None,
    progress: Progress = quiet,
) -> Location:
    """Where a photo with this text was taken. A database without a model gets one first."""
    warming.announce_compiling()
    with connect(db) as client:
        document = locating.checked_document(client, tag_list(tags), title, caption)
        if state.model_id(client) is None:
            say("There is no model yet, so one is trained now.")
            train(db=db, progress=progress)
        found, parts = locating.as_rows(client, models.current(client), document)
    return Location(**{**found, "regions": _regions(found)}, terms=[Term(**part) for part in parts])


def tag_list(tags: Iterable[str] | str) -> list[str]:
    return [tag.strip() for tag in tags.split(",")] if isinstance(tags, str) else list(tags)


def _regions(found: Row) -> list[Region]:
    if found["lat"] is None:
        return []
    shapes = shapely.from_wkb(found["regions"])
    return [
        Region(c, _area_km2(shape), shape) for c, shape in zip(CONFIDENCES, shapes, strict=True)
    ]


def _area_km2(shape: shapely.Geometry) -> float:
    def equal_area(points: np.ndarray) -> np.ndarray:
        lon, lat = np.radians(points).T
        return np.column_stack([lon, np.sin(lat)]) * sphere.RADIUS_M / 1000

    return shapely.transform(shapely.segmentize(shape, 1), equal_area).area
