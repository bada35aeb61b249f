"""Training a model beside the current one, and switching to it in one step.

Writers keep only the current model's estimates in step, and nobody sees another model's. So a new
model scores photos without locking any, then briefly holds writers back to catch up and switch.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from geodb import methods
from geodb.errors import InputError, NotReadyError
from geodb.store import corpus, gazetteer, models, scoring, summaries
from geodb.store.models import Stored
from geodb.store.session import Progress, Session, quiet

_FORGET_STALE = """
    DELETE FROM geodb.photo_mass m WHERE model_id = $1::integer AND NOT EXISTS (
        SELECT FROM geodb.photo p WHERE p.id = m.photo_id AND p.geom IS NULL
           AND hashtext(geodb._document(tags, title, caption)) = m.digest)"""
_UNSCORED = f"""
    SELECT array_agg(id) AS ids FROM (
        SELECT id FROM geodb.photo WHERE geom IS NULL
        EXCEPT SELECT photo_id FROM geodb.photo_mass WHERE model_id = $1::integer) unscored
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


@contextmanager
def _alone(session: Session) -> Iterator[None]:
    """Keep other training out, and clear away what a killed one left."""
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
        yield


def _make_current(session: Session, stored: Stored, progress: Progress) -> None:
    _score_missing(session, stored, progress)
    progress("Switching models", 0, 0)
    summaries.refresh(session, stored)
    with session.transaction():
        session.query("LOCK geodb.photo IN SHARE ROW EXCLUSIVE MODE")
        session.query(_FORGET_STALE, stored.id)
        _score_missing(session, stored, quiet)
        session.query("DELETE FROM geodb.pending")
        session.query("UPDATE geodb.model SET finished = true WHERE id = $1::integer", stored.id)
        session.query("UPDATE geodb.state SET model_id = $1::integer", stored.id)
    session.query("DELETE FROM geodb.photo_mass WHERE model_id <> $1::integer", stored.id)
    session.query("ANALYZE geodb.photo_mass (model_id, geom), geodb.area (model_id, id)")


def _score_missing(session: Session, stored: Stored, progress: Progress) -> None:
    batches = [batch["ids"] for batch in session.query(_UNSCORED, stored.id)]
    total, done = sum(map(len, batches)), 0
    for count in session.each(lambda one, ids: scoring.score_photos(one, stored, ids), batches):
        done += count
        progress("Scoring", done, total)
