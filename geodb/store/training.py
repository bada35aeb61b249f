"""Training a model beside the current one, and switching to it in one step.

Writers keep only the current model's estimates in step, and nobody sees another model's. So a new
model scores photos without locking any, then briefly holds writers back to catch up and switch.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from geodb import methods, terms
from geodb.errors import InputError, NotReadyError
from geodb.methods.corpus import Photos
from geodb.store import corpus, gazetteer, locating, models, scoring, summaries
from geodb.store.models import Stored
from geodb.store.session import Progress, Row, Session, quiet

# Whatever commits from now on has a transaction id no older than this.
_HORIZON = "SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text AS xid"
# Statistics know nothing of a new model, so the subqueries leave the planner no slow choice.
_CHANGED = f"""
    WITH changed AS MATERIALIZED (
        SELECT id, geom IS NULL AS unlocated,
               hashtext(geodb._document(tags, title, caption)) AS digest
        FROM geodb.photo WHERE age(xmin) <= (SELECT age($2::text::xid))
    ), stale AS (
        DELETE FROM geodb.photo_mass WHERE ctid = ANY (ARRAY(
            SELECT m.ctid FROM changed c, LATERAL (
                SELECT ctid, digest FROM geodb.photo_mass
                WHERE photo_id = c.id AND model_id = (SELECT $1::integer) OFFSET 0
            ) m WHERE NOT (unlocated AND m.digest = c.digest)))
    )
    SELECT array_agg(id) AS ids FROM changed WHERE unlocated
    GROUP BY id / {scoring.CHUNK} ORDER BY id / {scoring.CHUNK}"""
_FORGET_DELETED = """
    DELETE FROM geodb.photo_mass WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM geodb.photo_mass m WHERE model_id = $1::integer
        AND NOT EXISTS (SELECT FROM geodb.photo WHERE id = m.photo_id)))"""
_FORGET_UNUSED = """
    DELETE FROM geodb.photo_mass
    WHERE model_id <> (SELECT coalesce(model_id, 0) FROM geodb.state)"""
_UNLOCATED = f"""
    SELECT array_agg(id) AS ids FROM geodb.photo WHERE geom IS NULL
    GROUP BY id / {scoring.CHUNK} ORDER BY id / {scoring.CHUNK}"""


def train(
    session: Session,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress = quiet,
) -> Stored:
    method, options = method or methods.DEFAULT, {} if options is None else options
    if not isinstance(options, Mapping):
        raise InputError(f"The options cannot be {options!r}.", 'Give an object: {"mu": 1750}.')
    checked_source = methods.parse_options(method, options).calibrate_on
    with _alone(session):
        gazetteer.ensure(session)
        photos = corpus.located_photos(session, checked_source, progress)
        model = methods.train(method, photos, options, corpus.setting(session, progress))
        del photos
        progress("Storing the model", 0, 0)
        stored = models.save(session, model)
        _make_current(session, stored, progress)
    return stored


def switch(session: Session, model_id: int, progress: Progress = quiet) -> Stored:
    with _alone(session):
        stored = models.load(session, model_id)
        if model_id != session.query("SELECT model_id FROM geodb.state")[0]["model_id"]:
            _make_current(session, stored, progress)
    return stored


def rehearse(session: Session) -> None:
    """Compile what scoring needs, by placing a photo with a model of no photos."""
    session.query("CALL geodb._require_admin('warm the server up')")
    gazetteer.ensure(session)
    kinds = (object, float, float, np.int32, np.int32, np.int16, bool)
    nothing = Photos(*(np.empty(0, kind) for kind in kinds))
    model = methods.train(methods.DEFAULT, nothing, {}, corpus.setting(session, quiet))
    locating.locate(Stored(0, model), terms.document(["paris"], "In New York"))


@contextmanager
def _alone(session: Session) -> Iterator[None]:
    """Keep other training out, and clear away what a killed one left."""
    session.query("CALL geodb._require_admin('train or switch models')")
    isolation = session.query("SELECT current_setting('transaction_isolation') AS level")
    if isolation[0]["level"] != "read committed":
        raise NotReadyError(
            "Training must see the photos that others write meanwhile.",
            "Run it at the isolation level READ COMMITTED.",
        )
    with session.exclusive("geodb.train") as held:
        if not held:
            raise NotReadyError("Another model is being trained.", "Wait for it to finish.")
        for abandoned in session.query("SELECT id FROM geodb.model WHERE NOT finished"):
            session.query("CALL geodb.drop_model($1::integer)", abandoned["id"])
        session.query(_FORGET_UNUSED)
        yield


def _make_current(session: Session, stored: Stored, progress: Progress) -> None:
    began = session.query(_HORIZON)[0]["xid"]
    _score(session, stored, session.query(_UNLOCATED), progress)
    progress("Switching models", 0, 0)
    session.query("ANALYZE geodb.photo_mass (model_id, geom), geodb.area (model_id, id)")
    summaries.refresh(session, stored)
    # Catching up once beforehand leaves little to do while writers wait.
    lately = session.query(_HORIZON)[0]["xid"]
    _score(session, stored, session.query(_CHANGED, stored.id, began), quiet)
    with session.transaction():
        session.query("SELECT geodb._hold_writers()")
        _score(session, stored, session.query(_CHANGED, stored.id, lately), quiet)
        session.query(_FORGET_DELETED, stored.id)
        session.query("DELETE FROM geodb.pending")
        session.query("UPDATE geodb.model SET finished = true WHERE id = $1::integer", stored.id)
        session.query("UPDATE geodb.state SET model_id = $1::integer", stored.id)
    session.query(_FORGET_UNUSED)


def _score(session: Session, stored: Stored, rows: Sequence[Row], progress: Progress) -> None:
    batches = [row["ids"] for row in rows]
    total, done = sum(map(len, batches)), 0
    for count in session.each(lambda one, ids: scoring.score_photos(one, stored, ids), batches):
        done += count
        progress("Scoring", done, total)
