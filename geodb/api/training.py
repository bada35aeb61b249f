"""Training models, choosing among them, and scoring photos."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from geodb.api.connection import connect, named_url, say
from geodb.store.search import layers
from geodb.store.server import shards
from geodb.store.client import Client
from geodb.store.session import Progress, quiet

if TYPE_CHECKING:
    from geodb.store.estimation.deployment import Fleet

_MODELS = """
    SELECT id, method, options, facts, areas, trained_at,
           id IS NOT DISTINCT FROM (SELECT model_id FROM geodb.state) AS current
    FROM geodb.model WHERE finished ORDER BY id"""
_WAITING = """
    SELECT geodb.current_model(), EXISTS (SELECT FROM geodb.pending)
                                  OR geodb._is_router() AND geodb.pending_count() > 0 AS any"""
_SUMMARY = """
    SELECT (SELECT count(*) FROM geodb.photo WHERE geom IS NOT NULL) AS known,
           count(radius_m) AS placed, count(*) - count(radius_m) AS unplaced,
           percentile_disc('{0.1,0.25,0.5,0.75,0.9}'::float8[])
               WITHIN GROUP (ORDER BY radius_m::float8) AS radii
    FROM geodb.photo_mass WHERE model_id = $1::integer"""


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
    from geodb.store.estimation import training

    warming.announce_compiling()
    with connect(db) as client, _fleet(client, scheduler, progress) as fleet:
        kept = training.kept_options(client, method, options)
        for name, value in kept.items():
            say(f"Keeping {name} = {value!r:.200} from the last model. An empty value clears it.")
        return _switched(client, training.train(client, method, options, progress, fleet).id, db)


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
    if changed is not None and _rough_size(client) > max(50 * changed, 100_000):
        return
    if client.query(layers.MAY_REFRESH)[0]["may"]:
        from geodb.store.estimation import summaries

        summaries.refresh_current(client, progress)


def score_pending(client: Client, progress: Progress, scheduler: str | None = None) -> int:
    if not client.query(_WAITING)[0]["any"]:
        return 0
    from geodb.api import warming
    from geodb.store.estimation import scoring

    warming.announce_compiling()
    with _fleet(client, scheduler, progress) as fleet:
        return scoring.score_pending(client, progress, fleet)


def list_models(*, db: str | None = None) -> list[ModelInfo]:
    with connect(db) as client:
        return [ModelInfo(**row) for row in client.query(_MODELS)]


def use_model(
    model_id: int,
    *,
    scheduler: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> Summary:
    """Score every photo with an earlier model, and make it current."""
    from geodb.store.estimation import training

    with connect(db) as client, _fleet(client, scheduler, progress) as fleet:
        return _switched(client, training.switch(client, model_id, progress, fleet).id, db)


def drop_model(model_id: int, *, db: str | None = None) -> None:
    with connect(db) as client:
        client.query("CALL geodb.drop_model($1::integer)", model_id)


@contextmanager
def _fleet(client: Client, scheduler: str | None, progress: Progress) -> Iterator["Fleet"]:
    from geodb.distributed import cluster
    from geodb.store.estimation.deployment import Fleet

    with shards.opened(client) as opened, cluster.joined(scheduler, progress) as executor:
        yield Fleet(opened, executor)


def _rough_size(client: Client) -> float:
    if shards.addresses(client):
        return client.query("SELECT sum(photos) FROM geodb._shard")[0]["sum"]
    size = "SELECT reltuples FROM pg_class WHERE oid = 'geodb.photo'::regclass"
    return client.query(size)[0]["reltuples"]


def _switched(client: Client, model_id: int, db: str | None) -> Summary:
    from geodb.api import warming

    # On someone else's server, geodb leaves no work running behind it.
    if not named_url(db):
        warming.warm_server(client.url)
    model = next(ModelInfo(**row) for row in client.query(_MODELS) if row["id"] == model_id)
    counts = dict(client.query(_SUMMARY, model_id)[0])
    radii = dict(zip((10, 25, 50, 75, 90), counts.pop("radii") or [], strict=False))
    return Summary(model, **counts, radius_m=radii)
