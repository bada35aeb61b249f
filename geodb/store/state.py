"""Small questions about a database that several commands ask. Nothing here is slow to import."""

from collections.abc import Sequence

from geodb.store.session import Row, Session

_MODELS = """
    SELECT id, method, options, facts, areas, trained_at,
           id IS NOT DISTINCT FROM (SELECT model_id FROM geodb.state) AS current
    FROM geodb.model WHERE finished ORDER BY id"""
_WAITING = """
    SELECT geodb.current_model(), EXISTS (SELECT FROM geodb.pending)
                                  OR geodb._is_router() AND geodb.pending_count() > 0 AS so"""
_SUMMARY = """
    SELECT (SELECT count(*) FROM geodb.photo WHERE geom IS NOT NULL) AS known,
           count(radius_m) AS placed, count(*) - count(radius_m) AS unplaced,
           percentile_disc('{0.1,0.25,0.5,0.75,0.9}'::float8[])
               WITHIN GROUP (ORDER BY radius_m::float8) AS radii
    FROM geodb.photo_mass WHERE model_id = $1::integer"""


def model_id(session: Session) -> int | None:
    return session.query("SELECT model_id FROM geodb.state")[0]["model_id"]


def require_model(session: Session) -> int:
    return session.query("SELECT geodb.current_model() AS id")[0]["id"]


def require_admin(session: Session, deed: str) -> None:
    session.query("CALL geodb._require_admin($1::text)", deed)


def is_router(session: Session) -> bool:
    return session.query("SELECT geodb._is_router() AS so")[0]["so"]


def list_models(session: Session) -> Sequence[Row]:
    return session.query(_MODELS)


def drop_model(session: Session, model: int) -> None:
    session.query("CALL geodb.drop_model($1::integer)", model)


def summary(session: Session, model: int) -> Row:
    return session.query(_SUMMARY, model)[0]


def is_waiting(session: Session) -> bool:
    return session.query(_WAITING)[0]["so"]


def pending_count(session: Session) -> int:
    return session.query("SELECT geodb.pending_count() AS n")[0]["n"]


def rough_size(session: Session) -> float:
    own = "SELECT reltuples AS size FROM pg_class WHERE oid = 'geodb.photo'::regclass"
    routed = "SELECT sum(photos) AS size FROM geodb._shard"
    return session.query(routed if is_router(session) else own)[0]["size"]
