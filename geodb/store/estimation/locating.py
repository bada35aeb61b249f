"""One photo's estimate and its reasons, as JSON for `geodb._unpack` and `geodb._unpack_parts`."""

from typing import Any

from geodb import methods
from geodb.belief.estimates import Scored
from geodb.methods import explanation
from geodb.store.estimation import scoring
from geodb.store.estimation.models import Stored


def locate(stored: Stored, document: str) -> dict[str, Any]:
    return _as_json(stored, methods.score(stored.model, [document]))[0]


def explain(stored: Stored, document: str) -> list[dict[str, Any]]:
    parts, alone = explanation.explain(stored.model, document)
    estimates = iter(_as_json(stored, alone))
    return [part._asdict() | {"alone": None if part.ignored else next(estimates)} for part in parts]


def _as_json(stored: Stored, scored: Scored) -> list[dict[str, Any]]:
    columns = scoring.describe(stored, scored)
    names = [column.split()[0] for column in columns]
    return [
        {k: v.hex() if isinstance(v, bytes) else v for k, v in zip(names, row, strict=True)}
        for row in zip(*columns.values(), strict=True)
    ]
