"""Training models, choosing among them, and scoring photos."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from geodb.api.connection import connect, named_url, say
from geodb.store import state
from geodb.store.client import Client
from geodb.store.search import layers
from geodb.store.server import install
from geodb.store.session import Progress, quiet


@dataclass(frozen=True)
class ModelInfo:
    """`facts` says what the model was trained and calibrated on."""

    id: int
    method: str
    options: dict[str, Any]
    facts: dict[str, Any]
    areas: int
    trained_at: datetime
    current: bool


@dataclass(frozen=True)
class Summary:
    """A model, and how many photos have a known location, an estimate, or no evidence.

    `radius_m` maps a percentage of the placed photos to the radius that they stay within.
    """

    model: ModelInfo
    known: int
    placed: int
    unplaced: int
    radius_m: dict[int, float]


def train(
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    scheduler: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> Summary:
    """Train on the photos with known locations, place the others, and make the model current.

    `scheduler` is the address of a Dask cluster that is to read, count and score the photos.
    """
    from geodb.api import warming
    from geodb.distributed.deployment import deployed
    from geodb.store.estimation import training

    warming.announce_compiling()
    with connect(db) as client, deployed(client, scheduler, progress) as deployment:
        kept = training.kept_options(client, method, options)
        for name, value in kept.items():
            say(f"Keeping {name} = {value!r:.200} from the last model. An empty value clears it.")
        return _switched(
            client, training.train(client, method, options, progress, deployment).id, db
        )


def score(
    *,
    recount: bool = True,
    scheduler: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> int:
    """Score the pending photos, and say how many there were.

    `recount` then brings the layers that count photos up to date, which reads every photo.
    """
    with connect(db) as client:
        scored = score_pending(client, progress, scheduler)
        if recount:
            recount_layers(client, progress)
        return scored


def recount_layers(client: Client, progress: Progress, changed: int | None = None) -> None:
    """Unless there is no model, this role may not, or too few photos `changed` to pay for it.

    `density.counted_at` then shows the layers' age.
    """
    if changed is not None and state.rough_size(client) > max(50 * changed, 100_000):
        return
    if layers.may_refresh(client):
        from geodb.store.estimation import summaries

        summaries.refresh_current(client, progress)


def score_pending(client: Client, progress: Progress, scheduler: str | None = None) -> int:
    if not state.is_waiting(client):
        return 0
    from geodb.api import warming
    from geodb.distributed.deployment import deployed
    from geodb.store.estimation import scoring

    warming.announce_compiling()
    with deployed(client, scheduler, progress) as deployment:
        return scoring.score_pending(client, progress, deployment)


def list_models(*, db: str | None = None) -> list[ModelInfo]:
    with connect(db) as client:
        return [ModelInfo(**row) for row in state.list_models(client)]


def use_model(
    model_id: int,
    *,
    scheduler: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> Summary:
    """Score every photo with an earlier model, and make it current."""
    from geodb.distributed.deployment import deployed
    from geodb.store.estimation import training

    with connect(db) as client, deployed(client, scheduler, progress) as deployment:
        return _switched(client, training.switch(client, model_id, progress, deployment).id, db)


def drop_model(model_id: int, *, db: str | None = None) -> None:
    with connect(db) as client:
        state.drop_model(client, model_id)


def _switched(client: Client, model_id: int, db: str | None) -> Summary:

    # On someone else's server, geodb leaves no work running behind it.
    if not named_url(db):
        install.warm_server(client.url)
    model = next(ModelInfo(**row) for row in state.list_models(client) if row["id"] == model_id)
    counts = dict(state.summary(client, model_id))
    radii = dict(zip((10, 25, 50, 75, 90), counts.pop("radii") or [], strict=False))
    return Summary(model, **counts, radius_m=radii)
