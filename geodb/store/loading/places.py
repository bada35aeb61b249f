"""The user's named polygons."""

import json
from collections.abc import Sequence
from typing import Any

from geodb.store.loading import sources
from geodb.store.loading.sources import Origin
from geodb.store.session import Row, Session

# A name, attributes, and a polygon as WKB.
Place = tuple[str, dict[str, Any], bytes]

_INSERT = """
    INSERT INTO geodb.place (source, name, attributes, geom)
    SELECT $1::text, name, attributes::jsonb, ST_Multi(geodb._region(ST_GeomFromWKB(wkb, 4326)))
    FROM unnest($2::text[], $3::text[], $4::bytea[]) given (name, attributes, wkb)"""
# A copy of a file has most of the same places, where they were. A name that several have shows
# nothing, so there the outline must be the same.
_RESEMBLES = """
    SELECT avg(EXISTS (
        SELECT FROM geodb.place new, ST_Envelope(new.geom) here, ST_Envelope(old.geom) there
        WHERE new.source = '' AND new.geom && old.geom AND lower(new.name) = lower(old.name)
          AND CASE WHEN namesakes > 1 THEN new.geom = old.geom
                   ELSE 2 * ST_Area(ST_Intersection(here, there))
                        >= greatest(ST_Area(here), ST_Area(there)) END)::integer) > 0.5 AS so
    FROM (SELECT name, geom, count(*) OVER (PARTITION BY lower(name)) AS namesakes
          FROM geodb.place WHERE source = $1::text) old"""
_CHUNK = 1_000


def replace(session: Session, origin: Origin, places: Sequence[Place]) -> str:
    """Make these the places of their source, and return its name."""
    with session.transaction():
        session.query("SELECT pg_advisory_xact_lock(hashtext('geodb.places'))")
        used = sources.in_use(session, "place")
        # They wait under the empty name, which no source has, until theirs is known.
        for start in range(0, len(places), _CHUNK):
            names, attributes, shapes = map(list, zip(*places[start : start + _CHUNK], strict=True))
            session.query(_INSERT, "", names, list(map(json.dumps, attributes)), shapes)
        source = sources.known(session, "place", origin, used) or sources.by_content(
            origin, used, lambda name: session.query(_RESEMBLES, name)[0]["so"]
        )
        session.query("DELETE FROM geodb.place WHERE source = $1::text", source)
        session.query("UPDATE geodb.place SET source = $1::text WHERE source = ''", source)
        sources.record(session, "place", source, origin)
    return source


def listed(session: Session) -> Sequence[Row]:
    return session.query("SELECT id, name, source FROM geodb.place ORDER BY source, name, id")


def remove(session: Session, source: str) -> int:
    return len(
        session.query("DELETE FROM geodb.place WHERE source = $1::text RETURNING id", source)
    )
