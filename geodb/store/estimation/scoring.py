"""Scoring stored photos, and storing their estimates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from geodb import methods
from geodb.arrays.kernels import split_bytes
from geodb.belief import estimates, keys, masses
from geodb.belief.estimates import Scored
from geodb.belief.regions import CONFIDENCES
from geodb.geometry import encoding
from geodb.store import state
from geodb.store.estimation import models
from geodb.store.estimation.corpus import DOCUMENT
from geodb.store.estimation.deployment import SINGLE, Deployment, Span, spans_of
from geodb.store.estimation.models import Stored
from geodb.store.session import Progress, Session, quiet

CHUNK = 5_000

# Shown a new model's id, the planner would expect no rows of it, and scan them all for each photo.
_UNSCORED = f"""
    SELECT array_agg(id) AS ids, array_agg(document) AS documents,
           array_agg(hashtext(document)) AS digests
    FROM (SELECT id, {DOCUMENT} AS document FROM geodb.photo p
          WHERE id = ANY ($1::bigint[]) AND geom IS NULL
            AND (SELECT 1 FROM geodb.photo_mass
                 WHERE photo_id = p.id AND model_id = (SELECT $2::integer)) IS NULL
          OFFSET 0) unscored"""
_IN_SPAN = """
    SELECT array_agg(id) AS ids FROM geodb.photo
    WHERE id BETWEEN $1::bigint AND $2::bigint AND geom IS NULL"""

# A scorer never waits for a photo, so it cannot deadlock with a writer. It comes back later.
_CLAIM = """
    WITH batch AS (
        DELETE FROM geodb.pending WHERE id = (
            SELECT id FROM geodb.pending WHERE id = $1::bigint FOR UPDATE SKIP LOCKED)
        RETURNING photo_ids
    ), claimed AS (
        SELECT id FROM geodb.photo WHERE id = ANY ((SELECT photo_ids FROM batch)::bigint[])
        FOR NO KEY UPDATE SKIP LOCKED
    ), busy AS (
        INSERT INTO geodb.pending (photo_ids)
        SELECT array_agg(id) FROM (SELECT unnest(photo_ids) FROM batch
                                   EXCEPT SELECT id FROM claimed) skipped (id)
        JOIN geodb.photo USING (id) HAVING count(*) > 0
    )
    SELECT array_agg(id) AS ids FROM claimed"""


def describe(stored: Stored, scored: Scored) -> dict[str, list[Any]]:
    """The columns of `geodb.photo_mass` that follow from mass functions."""
    found = estimates.summarise(scored, stored.model.enough)
    starts, packed = scored.masses.starts, masses.pack(scored.masses)
    regions = split_bytes(found.twkb, found.bounds)
    belief, plausibility, probability = keys.of(starts, packed, scored.shapes).T.tolist()
    of_placed: dict[str, list[Any]] = {
        "belief_key int4": belief,
        "plausibility_key int4": plausibility,
        "probability_key int4": probability,
        "radius_m float4": found.radius_m.tolist(),
        "geom bytea": encoding.points(found.lon, found.lat),
    }
    for i, confidence in enumerate(CONFIDENCES):
        of_placed[f"region_{confidence * 100:.0f} bytea"] = regions[i :: len(CONFIDENCES)]
    for photo in np.flatnonzero(~found.placed).tolist():
        for column in of_placed.values():
            column[photo] = None
    return {
        "model_id int4": [stored.id] * len(found.placed),
        "mass bytea": split_bytes(packed, starts),
        **of_placed,
    }


def score_photos(session: Session, stored: Stored, photo_ids: Sequence[int]) -> int:
    """Store estimates for those of the photos that need one, and say how many did."""
    count = 0
    for start in range(0, len(photo_ids), CHUNK):
        photos = session.query(_UNSCORED, photo_ids[start : start + CHUNK], stored.id)[0]
        if photos["ids"]:
            columns = describe(stored, methods.score(stored.model, photos["documents"]))
            columns |= {"photo_id int8": photos["ids"], "digest int4": photos["digests"]}
            session.write("geodb.photo_mass", columns)
            count += len(photos["ids"])
    return count


def score_all(session: Session, deployment: Deployment, stored: Stored, progress: Progress) -> None:
    """Give every photo an estimate by a model that is not current, locking none."""

    def spans(holder: Session) -> list[tuple[Span, int]]:
        return [(span, span.size) for span in spans_of(holder, CHUNK, located=False)]

    _score_each(session, deployment, _score_span, spans, stored, progress)


def score_pending(
    session: Session, progress: Progress = quiet, deployment: Deployment = SINGLE
) -> int:
    """Work off the photos that were pending at the start. Several may do this at once."""

    def batches(holder: Session) -> list[tuple[int, int]]:
        listed = holder.query("SELECT id, cardinality(photo_ids) AS size FROM geodb.pending")
        return [(batch["id"], batch["size"]) for batch in listed]

    return _score_each(
        session, deployment, _score_batch, batches, models.current(session), progress
    )


class _Job(NamedTuple):
    """`which` is a span or a pending batch, of `size` photos."""

    which: Any
    size: int
    model_id: int
    in_server: bool


def _score_each(
    session: Session,
    deployment: Deployment,
    work: Callable[[Session, _Job], tuple[int, int]],
    listed: Callable[[Session], list],
    stored: Stored,
    progress: Progress,
) -> int:
    deployment.require_shards(session)
    jobs = []
    for holder in deployment.holders(session):
        if in_server := deployment.scores_itself(holder):  # One connection fills the cache for all.
            holder.query("SELECT geodb._score($1::integer, '{}')", stored.id)
        jobs.append(
            (holder, [_Job(which, size, stored.id, in_server) for which, size in listed(holder)])
        )
    total, done, scored = sum(job.size for _, own in jobs for job in own), 0, 0
    if deployment.cluster and total:
        deployment.cluster.supply(stored.entry)
    for size, count in deployment.visit("Scoring", work, jobs):
        done, scored = done + size, scored + count
        progress("Scoring", done, total)
    return scored


def _score_span(session: Session, job: _Job) -> tuple[int, int]:
    ids = session.query(_IN_SPAN, job.which.first, job.which.last)[0]["ids"]
    return job.size, _score(session, job.model_id, ids, job.in_server)


def _score_batch(session: Session, job: _Job) -> tuple[int, int]:
    session.query("LOCK geodb.photo IN ROW EXCLUSIVE MODE")  # The model stays current meanwhile.
    claimed = session.query(_CLAIM, job.which)[0]["ids"]
    return job.size, _score(session, state.require_model(session), claimed, job.in_server)


def _score(session: Session, model_id: int, ids: list[int] | None, in_server: bool) -> int:
    if not ids:
        return 0
    if in_server:
        sql = "SELECT geodb._score($1::integer, $2::bigint[]) AS count"
        return session.query(sql, model_id, ids)[0]["count"]
    return score_photos(session, models.load(session, model_id), ids)
