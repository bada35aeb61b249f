"""Training a model beside the current one, and switching to it in one step.

Writers keep only the current model's estimates in step, and nobody sees another model's. So a new
model scores photos without locking any, then briefly holds writers back to catch up and switch.
Shards do all this side by side, and their router holds its writers back until each has switched.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from geodb import methods
from geodb.errors import InputError, NotReadyError, UnsupportedError
from geodb.store import state
from geodb.store.estimation import corpus, gazetteer, locating, models, scoring, summaries
from geodb.store.estimation.corpus import DOCUMENT
from geodb.store.estimation.deployment import SINGLE, Deployment
from geodb.store.estimation.models import Stored
from geodb.store.session import Progress, Session, quiet
from geodb.text import fields
from geodb.training.corpus import Photos

# Whatever commits from now on has a transaction id no older than this.
_HORIZON = "SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text AS xid"
# Statistics know nothing of a new model, so the subqueries leave the planner no slow choice.
_CHANGED = f"""
    WITH changed AS MATERIALIZED (
        SELECT id, geom IS NULL AS unlocated,
               hashtext({DOCUMENT}) AS digest
        FROM geodb.photo WHERE age(xmin) <= (SELECT age($2::text::xid))
    ), stale AS (
        DELETE FROM geodb.photo_mass WHERE ctid = ANY (ARRAY(
            SELECT m.ctid FROM changed c, LATERAL (
                SELECT ctid, digest FROM geodb.photo_mass
                WHERE photo_id = c.id AND model_id = (SELECT $1::integer) OFFSET 0
            ) m WHERE NOT (unlocated AND m.digest = c.digest)))
    )
    SELECT array_agg(id) AS ids
    FROM (SELECT id, row_number() OVER (ORDER BY id) / {scoring.CHUNK} AS batch
          FROM changed WHERE unlocated) numbered
    GROUP BY batch"""
_FORGET_DELETED = """
    DELETE FROM geodb.photo_mass WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM geodb.photo_mass m WHERE model_id = $1::integer
        AND NOT EXISTS (SELECT FROM geodb.photo WHERE id = m.photo_id)))"""
_FORGET_UNUSED = """
    DELETE FROM geodb.photo_mass
    WHERE model_id <> (SELECT coalesce(model_id, 0) FROM geodb.state)"""
_ABANDONED = """
    SELECT id FROM geodb.model
    WHERE NOT finished AND pg_try_advisory_xact_lock(hashtext('geodb.train'))"""
_NOT_CURRENT = "SELECT id FROM geodb.model EXCEPT SELECT model_id FROM geodb.state"
_KEPT = ("home", "ignore", "calibrate_on")
# The current model's, or else the latest one's, since not every method takes each.
_EARLIER = """
    SELECT DISTINCT ON (key) key, value::text FROM geodb.model, jsonb_each(options)
    WHERE finished AND key = ANY ($1::text[])
    ORDER BY key, id = (SELECT model_id FROM geodb.state) DESC, id DESC"""


def train(
    session: Session,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress = quiet,
    deployment: Deployment = SINGLE,
) -> Stored:
    options = {**kept_options(session, method, options), **(options or {})}
    method = method or methods.DEFAULT
    checked_source = methods.parse_options(method, options).calibrate_on or None
    with _alone(session, deployment):
        gazetteer.ensure(session)
        photos = corpus.located_photos(session, deployment, checked_source, progress)
        model = methods.train(method, photos, options, corpus.setting(session, progress))
        del photos
        progress("Storing the model", 0, 0)
        stored = models.save(session, model)
        _make_current(session, deployment, stored, progress)
    return stored


def kept_options(session: Session, method: str | None, given: Any) -> dict[str, Any]:
    """What the user said of the collection for an earlier model, and has not now changed."""
    if not isinstance(given := {} if given is None else given, Mapping):
        raise InputError(f"The options cannot be {given!r}.", 'Give an object: {"mu": 1750}.')
    taken = methods.parse_options(method or methods.DEFAULT, given)
    names = [name for name in _KEPT if hasattr(taken, name) and name not in given]
    earlier = {row["key"]: json.loads(row["value"]) for row in session.query(_EARLIER, names)}
    return {name: value for name, value in earlier.items() if value}


def switch(
    session: Session, model_id: int, progress: Progress = quiet, deployment: Deployment = SINGLE
) -> Stored:
    with _alone(session, deployment):
        stored = models.load(session, model_id)
        if any(state.model_id(one) != model_id for one in (session, *deployment.shards)):
            _make_current(session, deployment, stored, progress)
    return stored


def warm_up(session: Session) -> None:
    """Compile what scoring needs, by placing a photo with a model of no photos."""
    state.require_admin(session, "warm the server up")
    gazetteer.ensure(session)
    kinds = (object, float, float, np.int32, np.int32, np.int16, bool)
    nothing = Photos(*(np.empty(0, kind) for kind in kinds))
    model = methods.train(methods.DEFAULT, nothing, {}, corpus.setting(session, quiet))
    locating.locate(Stored(0, model), fields.document(["paris"], "In New York"))


@contextmanager
def _alone(session: Session, deployment: Deployment) -> Iterator[None]:
    """Keep other training out, and clear away what a killed one left."""
    state.require_admin(session, "train or switch models")
    isolation = session.query("SELECT current_setting('transaction_isolation') AS level")
    if isolation[0]["level"] != "read committed":
        raise NotReadyError(
            "Training must see the photos that others write meanwhile.",
            "Run it at the isolation level READ COMMITTED.",
        )
    if session.query("SELECT geodb._is_shard() AS so")[0]["so"]:
        raise UnsupportedError("A shard gets its models from its router.", "Train there.")
    deployment.require_shards(session)
    # Dropping takes the lock too, and `exclusive` may hold that on another connection.
    with session.transaction():
        _drop(session, _ABANDONED)
    with session.exclusive("geodb.train") as held:
        if not held:
            raise NotReadyError("Another model is being trained.", "Wait for it to finish.")
        _clear_away(session, deployment)
        yield


def _drop(session: Session, which: str) -> None:
    for model in session.query(which):
        state.drop_model(session, model["id"])


def _clear_away(session: Session, deployment: Deployment) -> None:
    """Only current models keep their estimates, and shards keep no other model at all."""
    for shard in deployment.shards:
        _drop(shard, _NOT_CURRENT)
    for holder in deployment.holders(session):
        holder.query(_FORGET_UNUSED)


def _make_current(
    session: Session, deployment: Deployment, stored: Stored, progress: Progress
) -> None:
    holders = deployment.holders(session)
    for shard in deployment.shards:
        progress(f"Copying the model to shard {shard.number}", 0, 0)
        shard.adopt(session, stored.id)
    began = [_horizon(holder) for holder in holders]
    scoring.score_all(session, deployment, stored, progress)
    progress("Switching models", 0, 0)
    for holder in holders:
        holder.query("ANALYZE geodb.photo_mass (model_id, geom), geodb.area (model_id, id)")
    summaries.refresh(session, stored)
    # Catching up once beforehand leaves little to do while writers wait.
    lately = [_catch_up(holder, stored, xid) for holder, xid in zip(holders, began, strict=True)]
    with ExitStack() as commits:
        for one in (session, *deployment.shards):
            commits.enter_context(one.transaction())
            one.query("SELECT geodb._hold_writers()")
        for holder, xid in zip(holders, lately, strict=True):
            _catch_up(holder, stored, xid)
            holder.query(_FORGET_DELETED, stored.id)
        for one in (session, *deployment.shards):
            one.query("DELETE FROM geodb.pending")
            one.query("UPDATE geodb.model SET finished = true WHERE id = $1::integer", stored.id)
            one.query("UPDATE geodb.state SET model_id = $1::integer", stored.id)
    _clear_away(session, deployment)


def _horizon(session: Session) -> str:
    return session.query(_HORIZON)[0]["xid"]


def _catch_up(session: Session, stored: Stored, since: str) -> str:
    """Score the photos written since a horizon, and return the next one."""
    horizon = _horizon(session)
    batches = [row["ids"] for row in session.query(_CHANGED, stored.id, since)]
    list(session.each(lambda one, ids: scoring.score_photos(one, stored, ids), batches))
    return horizon
