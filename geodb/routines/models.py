"""Training and scoring inside the server."""

import json

from geodb.routines.backend import Backend, routine
from geodb.store import locating, models, scoring, summaries, training

_SESSION = Backend()


@routine
def change(name: str, arguments: str) -> None:
    verbs = {
        "train": training.train,
        "switch": training.switch,
        "score": scoring.score_pending,
        "summarise": summaries.refresh_current,
    }
    verbs[name](_SESSION, *json.loads(arguments), progress=_allow_cancel)  # type: ignore[operator]


@routine
def ask(name: str, model_id: int, document: str) -> str:
    verbs = {"locate": locating.locate, "explain": locating.explain}
    return json.dumps(verbs[name](models.load(_SESSION, model_id), document))


@routine
def score(model_id: int, photo_ids: list[int]) -> None:
    scoring.score_photos(_SESSION, models.load(_SESSION, model_id), photo_ids)


def _allow_cancel(step: str, done: int, total: int) -> None:
    """PostgreSQL notices a cancel or a timeout only while it runs a statement."""
    _SESSION.query("SELECT 1")
