"""The tables behind `geodb.area_layer` and `geodb.density`, which sum over every photo."""

from collections.abc import Iterator

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief.packing import FOCAL, MASS_UNITS
from geodb.geometry import sphere
from geodb.hierarchy import density, telling
from geodb.hierarchy.areas import EARTH, SAMPLE_SIZE
from geodb.store.estimation import models
from geodb.store.estimation.models import Stored
from geodb.store.session import Columns, Progress, Session, quiet
from geodb.text import fields, terms
from geodb.text.wordlists import PHOTO_WORDS, STOP_WORDS
from geodb.training.model import Model

_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('geodb.summaries'))"
_MASSES = """
    SELECT max(photo_id) AS last, string_agg(mass, '') AS packed FROM (
        SELECT photo_id, mass FROM geodb.photo_mass
        WHERE photo_id > $1::bigint AND model_id = $2::integer AND radius_m IS NOT NULL
        ORDER BY photo_id LIMIT 100000) run"""
_KNOWN = """
    SELECT max(id) AS last, string_agg(ST_AsBinary(geom, 'NDR'), '') AS packed FROM (
        SELECT id, geom FROM geodb.photo WHERE id > $1::bigint AND geom IS NOT NULL
        ORDER BY id LIMIT 500000) run"""
_NAMED = """
    SELECT array_agg(id) AS ids, array_agg(ST_NPoints(points)) AS sizes,
           string_agg((SELECT string_agg(ST_AsBinary(geom, 'NDR'), '') FROM ST_Dump(points)), '')
           AS packed
    FROM geodb._areas(NULL, $1::integer[]) WHERE NOT ST_IsEmpty(points)"""
_CELLS = """
    INSERT INTO geodb.density_cell
        (model_id, id, zoom, x, y, known, expected, km2, geom, last_photo_id)
    SELECT $1::integer, id, zoom, x, y, known, expected, km2, ST_MakeEnvelope(w, s, e, n, 4326),
           (SELECT max(id) FROM geodb.photo)
    FROM unnest($2::bigint[], $3::integer[], $4::integer[], $5::integer[], $6::integer[],
                $7::float8[], $8::float8[], $9::float8[], $10::float8[], $11::float8[],
                $12::float8[]) cell (id, zoom, x, y, known, expected, km2, w, s, e, n)"""
_POINT = np.dtype([("head", "V5"), ("point", "<f8", 2)])
# The gazetteer's other areas hold so little that their centres can stand for their samples.
_NAMED_SAMPLED = 1000
_SHORTEST_TERM_BYTES = 3


def refresh(session: Session, stored: Stored) -> None:
    """Summarise the photos as a model has scored them, beside the current model's summary."""
    with session.transaction():
        session.query(_TAKE_TURN)
        for table in ("geodb.area_summary", "geodb.density_cell"):
            session.query(f"DELETE FROM {table} WHERE model_id = $1::integer", stored.id)
        own, named = _masses(session, stored)
        session.write("geodb.area_summary", _area_columns(stored, own))
        known = np.frombuffer(b"".join(_runs(session, _KNOWN)), _POINT)["point"]
        cells = density.count(known, *_spread(session, stored.model, own, named))
        columns = (*cells, cells.km2(), *cells.bounds())
        session.query(_CELLS, stored.id, *(column.tolist() for column in columns))
    session.query("ANALYZE geodb.area_summary (model_id, area_id), geodb.density_cell (model_id)")


def refresh_current(session: Session, progress: Progress = quiet) -> None:
    progress("Counting photos", 0, 0)
    with session.transaction():
        session.query(_TAKE_TURN)  # First, as in training, or the two could deadlock.
        session.query("SELECT FROM geodb.state FOR SHARE")  # The model stays current meanwhile.
        refresh(session, models.current(session))


def _runs(session: Session, sql: str, *values: int) -> Iterator[bytes]:
    last = -(2**63)
    while (run := session.query(sql, last, *values)[0])["last"] is not None:
        last = run["last"]
        yield run["packed"]


def _masses(session: Session, stored: Stored) -> tuple[Array, Array]:
    """The mass of all photos on each of the model's areas, and on area -1 - i of the gazetteer."""
    size = stored.model.hierarchy.size
    total = np.zeros(size)
    for packed in _runs(session, _MASSES, stored.id):
        focal = np.frombuffer(packed, FOCAL)
        area = focal["code"] >> 1
        more = np.bincount(np.where(area < 0, size - 1 - area, area), focal["units"], len(total))
        total = more / MASS_UNITS + np.pad(total, (0, len(more) - len(total)))
    total[EARTH] = 0  # It could be anywhere.
    return total[:size], total[size:]


def _spread(session: Session, model: Model, own: Array, named: Array) -> tuple[Array, Array]:
    """Share each area's mass among its sample points, as `geodb.probability` does."""
    points = [model.hierarchy.samples[own > 0].reshape(-1, 2)]
    weights = [np.repeat(own[own > 0] / SAMPLE_SIZE, SAMPLE_SIZE)]
    rest = -1 - np.argsort(-named)[: np.count_nonzero(named)]
    if (heavy := session.query(_NAMED, rest[:_NAMED_SAMPLED].tolist())[0])["ids"]:
        points.append(np.frombuffer(heavy["packed"], _POINT)["point"])
        weights.append(
            np.repeat(named[-1 - np.array(heavy["ids"])] / heavy["sizes"], heavy["sizes"])
        )
        rest = np.setdiff1d(rest, heavy["ids"])
    points.append(np.column_stack(sphere.to_degrees(model.shapes(rest)["centre"])))
    return np.concatenate(points), np.concatenate([*weights, named[-1 - rest]])


def _readable(model: Model) -> Array:
    """The terms worth showing. French articles point to France, but tell a reader nothing."""
    readable = np.diff(model.terms.vocabulary.bounds) >= _SHORTEST_TERM_BYTES
    rows = model.rows(terms.extract([fields.document([*STOP_WORDS, *PHOTO_WORDS])]))
    readable[rows[rows >= 0]] = False
    return readable


def _area_columns(stored: Stored, mass: Array) -> Columns:
    areas, table = stored.model.hierarchy, stored.model.terms
    best = telling.best_terms(areas, table.starts, table.area, table.count, _readable(stored.model))
    used = np.unique(best[best >= 0])
    spelling = dict(zip(used.tolist(), table.vocabulary.take(used).strings(), strict=True))
    first, last = telling.zooms(areas)
    return {
        "model_id int4": [stored.id] * areas.size,
        "area_id int4": list(range(areas.size)),
        "expected float4": telling.expected(areas, mass).tolist(),
        "from_zoom int2": first.tolist(),
        "to_zoom int2": last.tolist(),
        "terms text": [" ".join(filter(None, map(spelling.get, row))) for row in best.tolist()],
    }
