"""Models as rows, and back."""

import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from geodb import methods
from geodb.arrays import cache
from geodb.arrays.kernels import Array, offsets, split_bytes
from geodb.errors import InputError
from geodb.geometry import encoding, hulls
from geodb.hierarchy.areas import SAMPLE_SIZE, Hierarchy
from geodb.store import state
from geodb.store.estimation import gazetteer
from geodb.store.session import Columns, Row, Session
from geodb.text.terms import Vocabulary
from geodb.training.model import Calibration, Model, TermTable

_CHUNK = 20_000
_COUNT = np.dtype([("area", "<i4"), ("count", "<i4")])
# Raise this whenever a method changes what it stores, with a migration for the models there are.
FORMAT = 2
# Raise this whenever a method changes what it derives.
_CACHE_LAYOUT = 10


class Stored(NamedTuple):
    """`entry` is where the model's arrays are cached, if they could be."""

    id: int
    model: Model
    entry: Path | None = None


_last_loaded: dict[str, Stored] = {}
_loading = threading.Lock()


def current(session: Session) -> Stored:
    return load(session, state.require_model(session))


def load(session: Session, model_id: int) -> Stored:
    rows = session.query("SELECT uid::text FROM geodb.model WHERE id = $1::integer", model_id)
    if not rows:
        raise InputError(f"There is no model {model_id}.", "See the table geodb.model.")
    with _loading:
        if (known := _last_loaded.get(rows[0]["uid"])) and known.id == model_id:
            return known
        session.query("SELECT geodb._require_copied()")
        return _assemble(session, model_id, None)


def unmap() -> None:
    """Let go of the model that was loaded last. Loading it again is quick."""
    with _loading:
        _last_loaded.clear()


def save(session: Session, model: Model) -> Stored:
    """Store a model that is not yet finished, and so not yet in use."""
    model_id = session.query(
        """INSERT INTO geodb.model (method, options, facts, enough, areas, weights, format)
           VALUES ($1::text, $2::jsonb, $3::jsonb, $4::float8[], $5::integer, $6::integer,
                   $7::integer)
           RETURNING id""",
        model.method,
        json.dumps(model.options),
        json.dumps(model.facts),
        model.enough.tolist(),
        model.hierarchy.size,
        model.terms.weights.shape[1],
        FORMAT,
    )[0]["id"]

    def write(worker: Session, task: tuple) -> None:
        table, describe, start = task
        columns = describe(model, start)
        count = len(next(iter(columns.values())))
        worker.write(table, {"model_id int4": [model_id] * count, **columns})

    sizes = [
        ("geodb.area", _area_columns, model.hierarchy.size),
        ("geodb.term", _term_columns, model.terms.vocabulary.size),
        ("geodb.calibration", _calibration_columns, len(model.calibration.score)),
    ]
    tasks = [(table, of, start) for table, of, size in sizes for start in range(0, size, _CHUNK)]
    list(session.each(write, tasks))
    insert = "INSERT INTO geodb.parameter VALUES ($1::int, $2::text, $3::int[], $4::float8[])"
    with session.transaction():
        for name, value in model.parameters.items():
            values = value.astype(float).ravel().tolist()
            session.query(insert, model_id, name, list(value.shape), values)
    return _assemble(session, model_id, model)


def _assemble(session: Session, model_id: int, at_hand: Model | None) -> Stored:
    """The model with its large arrays mapped from the cache, which is filled if need be."""
    head = session.query(
        """SELECT uid::text, method, options::text, facts::text, enough, weights, format
           FROM geodb.model WHERE id = $1::integer""",
        model_id,
    )[0]
    gazetteer.require_format(f"Model {model_id}", head["format"], FORMAT)
    parameters = session.query(
        "SELECT name, shape, value FROM geodb.parameter WHERE model_id = $1::integer", model_id
    )
    small = {
        "method": head["method"],
        "options": json.loads(head["options"]),
        "facts": json.loads(head["facts"]),
        "enough": np.array(head["enough"]),
        "parameters": {p["name"]: np.reshape(p["value"], p["shape"]) for p in parameters},
        "gazetteer": gazetteer.load(session),
    }

    def derive() -> cache.Arrays:
        model = at_hand or methods.ready(Model(**small, **_read(session, model_id, head)))
        names = ("hierarchy", "terms", "calibration", "derived")
        return cache.flatten("model", {name: getattr(model, name) for name in names})

    key = f"{head['uid']}-{_CACHE_LAYOUT}"
    arrays = cache.fetch(session.cache, "model", key, derive)
    prefix = "model.derived."
    model = Model(
        **small,
        hierarchy=cache.restore("model.hierarchy", Hierarchy, arrays),
        terms=cache.restore("model.terms", TermTable, arrays),
        calibration=cache.restore("model.calibration", Calibration, arrays),
        derived={k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)},
    )
    _last_loaded.clear()
    _last_loaded[head["uid"]] = stored = Stored(model_id, model, session.cache / f"model-{key}")
    return stored


def _area_columns(model: Model, start: int) -> Columns:
    areas = Hierarchy(*(column[start : start + _CHUNK] for column in model.hierarchy))
    ids = list(range(start, start + areas.size))
    return {
        "id int4": ids,
        "parent_id int4": [None if parent < 0 else parent for parent in areas.parent.tolist()],
        "last_id int4": areas.last.tolist(),
        "voices float4": areas.weight.tolist(),
        "level int2": areas.level.tolist(),
        "name text": list(map(model.area_names.get, ids)),
        "geom bytea": encoding.footprints(areas.shapes),
        "points bytea": encoding.multipoints(areas.samples),
        "shape bytea": split_bytes(areas.shapes, np.arange(areas.size + 1)),
    }


def _term_columns(model: Model, start: int) -> Columns:
    table = model.terms
    ids = np.arange(start, min(start + _CHUNK, table.vocabulary.size))
    starts = table.starts[start : start + _CHUNK + 1]
    entries = slice(starts[0], starts[-1])
    counts = np.rec.fromarrays([table.area[entries], table.count[entries]], dtype=_COUNT)
    return {
        "id int4": ids.tolist(),
        "term text": table.vocabulary.take(ids).strings(),
        "counts bytea": split_bytes(counts, starts - starts[0]),
        "weights bytea": split_bytes(table.weights[entries].astype("<i2"), starts - starts[0]),
    }


def _calibration_columns(model: Model, start: int) -> Columns:
    names = ("level int4", "area_id int4", "score float8", "probability float8")
    columns = (column[start : start + _CHUNK].tolist() for column in model.calibration)
    return dict(zip(names, columns, strict=True))


def _chunks(session: Session, table: str, aggregates: str, model_id: int) -> Iterator[Row]:
    """Aggregates over runs of a model's rows in order of id."""
    sql = f"""SELECT count(*), {aggregates} FROM (
                  SELECT * FROM {table} WHERE model_id = $1::integer
                  AND id >= $2::integer AND id < $2 + {_CHUNK} ORDER BY id) run"""
    start = 0
    while (row := session.query(sql, model_id, start)[0])["count"]:
        yield row
        start += _CHUNK


def _read(session: Session, model_id: int, head: Row) -> dict:
    curves = session.query(
        """SELECT array_agg(level) AS level, array_agg(area_id) AS area, array_agg(score) AS score,
                  array_agg(probability) AS probability
           FROM (SELECT * FROM geodb.calibration WHERE model_id = $1::integer
                 ORDER BY level, area_id, score, probability) sorted""",
        model_id,
    )[0]
    kinds = Calibration()._asdict().items()
    named = "SELECT id, name FROM geodb.area WHERE model_id = $1::integer AND name IS NOT NULL"
    return {
        "area_names": dict(sorted((r["id"], r["name"]) for r in session.query(named, model_id))),
        "hierarchy": _read_hierarchy(session, model_id),
        "terms": _read_terms(session, model_id, head["weights"]),
        "calibration": Calibration(*(np.array(curves[k] or [], v.dtype) for k, v in kinds)),
    }


def _read_hierarchy(session: Session, model_id: int) -> Hierarchy:
    aggregates = """
        array_agg(coalesce(parent_id, -1)) AS parent, array_agg(last_id) AS last,
        array_agg(level) AS level, array_agg(voices) AS weight, string_agg(shape, '') AS shapes,
        string_agg(ST_AsEWKB(points, 'NDR'), '') AS samples"""
    rows = list(_chunks(session, "geodb.area", aggregates, model_id))
    return Hierarchy(
        _listed(rows, "parent", np.int32),
        _listed(rows, "last", np.int32),
        _listed(rows, "level", np.int16),
        _listed(rows, "weight", np.float32),
        _packed(rows, "shapes", hulls.SHAPE),
        np.concatenate([encoding.read_multipoints(row["samples"], SAMPLE_SIZE) for row in rows]),
    )


def _read_terms(session: Session, model_id: int, width: int) -> TermTable:
    aggregates = """
        array_agg(term) AS terms, array_agg(length(counts) / 8) AS lengths,
        string_agg(counts, '') AS counts, string_agg(weights, '') AS weights"""
    rows = list(_chunks(session, "geodb.term", aggregates, model_id))
    counts = _packed(rows, "counts", _COUNT)
    return TermTable(
        Vocabulary.of([term for row in rows for term in row["terms"]]),
        offsets(_listed(rows, "lengths", np.int64)),
        counts["area"].copy(),
        counts["count"].copy(),
        _packed(rows, "weights", np.dtype("<i2")).reshape(len(counts), width),
    )


def _listed(rows: list[Row], name: str, kind: type) -> Array:
    return np.array([value for row in rows for value in row[name]], kind)


def _packed(rows: list[Row], name: str, kind: np.dtype) -> Array:
    return np.frombuffer(bytearray().join(row[name] for row in rows), kind)
