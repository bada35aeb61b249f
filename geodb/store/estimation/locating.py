"""One photo's estimate and its reasons, as JSON for `geodb._unpack` and `geodb._unpack_parts`."""

import json
from collections.abc import Sequence
from typing import Any

from geodb import methods
from geodb.belief.estimates import Scored
from geodb.methods import explanation
from geodb.store.estimation import scoring
from geodb.store.estimation.models import Stored
from geodb.store.session import Row, Session
from geodb.text import fields

_ESTIMATE = """
    SELECT place, ST_Y(geom) AS lat, ST_X(geom) AS lon, radius_m, model_id,
           ARRAY[ST_AsBinary(region_50), ST_AsBinary(region_75),
                 ST_AsBinary(region_90), ST_AsBinary(region_95)] AS regions
    FROM geodb._unpack($1::jsonb)"""
_PARTS = """
    SELECT term, field, part, voices, place, radius_m, ignored
    FROM geodb._unpack_parts($1::jsonb)"""


def locate(stored: Stored, document: str) -> dict[str, Any]:
    return _as_json(stored, methods.score(stored.model, [document]))[0]


def explain(stored: Stored, document: str) -> list[dict[str, Any]]:
    parts, alone = explanation.explain(stored.model, document)
    estimates = iter(_as_json(stored, alone))
    return [part._asdict() | {"alone": None if part.ignored else next(estimates)} for part in parts]


def checked_document(
    session: Session, tags: list[str], title: Any = None, caption: Any = None
) -> str:
    check = "SELECT geodb._check_photo(NULL, $1::text[], $2::text, $3::text, NULL)"
    session.query(check, tags, title, caption)
    return fields.document(tags, title, caption)


def as_rows(session: Session, stored: Stored, document: str) -> tuple[Row, Sequence[Row]]:
    """The estimate and its parts, as `geodb.locate` and `geodb.explain` give them."""
    found = session.query(_ESTIMATE, json.dumps(locate(stored, document)))[0]
    return found, session.query(_PARTS, json.dumps(explain(stored, document)))


def _as_json(stored: Stored, scored: Scored) -> list[dict[str, Any]]:
    columns = scoring.describe(stored, scored)
    names = [column.split()[0] for column in columns]
    return [
        {k: v.hex() if isinstance(v, bytes) else v for k, v in zip(names, row, strict=True)}
        for row in zip(*columns.values(), strict=True)
    ]
