"""Training and scoring inside the server."""

import json

from geodb.routines import installing, interrupts
from geodb.store.backend import Backend, routine
from geodb.store.estimation import locating, models, scoring, summaries, training

_SESSION = Backend()


@routine
@interrupts.allowed()
def change(name: str, arguments: str) -> None:
    verbs = {
        "train": training.train,
        "switch": training.switch,
        "score": scoring.score_pending,
        "summarise": summaries.refresh_current,
        "load the gazetteer": installing.load_gazetteer,
        "warm up": training.warm_up,
        "answer": lambda session: None,
    }
    if name in ("train", "warm up"):
        installing.load_gazetteer(_SESSION)
    verbs[name](_SESSION, *json.loads(arguments))  # type: ignore[operator]


@routine
@interrupts.allowed()
def ask(name: str, model_id: int, document: str) -> str:
    verbs = {"locate": locating.locate, "explain": locating.explain}
    return json.dumps(verbs[name](models.load(_SESSION, model_id), document))


@routine
@interrupts.allowed()
def score(model_id: int, photo_ids: list[int]) -> int:
    return scoring.score_photos(_SESSION, models.load(_SESSION, model_id), photo_ids)
