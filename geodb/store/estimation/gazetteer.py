"""The gazetteer's tables. They are filled once, so a database's answers never drift."""

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array, offsets, split_bytes
from geodb.errors import NotReadyError
from geodb.gazetteer import installed, toponyms
from geodb.gazetteer.toponyms import KINDS, TOPONYM, Gazetteer, Toponyms
from geodb.geometry import encoding, hulls
from geodb.hierarchy.areas import SAMPLE_SIZE
from geodb.store.session import Session
from geodb.text.terms import Vocabulary

# Raise this whenever its rows change their meaning, with a migration for the stored ones.
FORMAT = 1
_HOLDERS = ("country_id", "region_id", "state_id")


def ensure(session: Session) -> None:
    if stored_digest(session):
        return
    found, outlines, digest = installed.toponyms(session.cache)
    with session.transaction():
        claim = """UPDATE geodb.state SET gazetteer = $1::text, gazetteer_format = $2::integer
                   WHERE gazetteer IS NULL RETURNING one"""
        if session.query(claim, digest, FORMAT):
            _save(session, found, outlines)


def load(session: Session) -> Gazetteer:
    digest = stored_digest(session)
    if digest == installed.digest(session.cache):
        return installed.gazetteer(session.cache)

    def derive() -> cache.Arrays:
        return cache.flatten("gazetteer", toponyms.index(read(session)))

    arrays = cache.fetch(session.cache, "gazetteer", f"{digest}-{installed.EDITION}", derive)
    return cache.restore("gazetteer", Gazetteer, arrays)


def read(session: Session) -> Toponyms:
    towns = session.query("""
        SELECT array_agg(kind) AS kind, array_agg(name) AS name, array_agg(terms) AS terms,
               array_agg(ARRAY[coalesce(country_id, -1), coalesce(region_id, -1),
                               coalesce(state_id, -1)]) AS within,
               array_agg(population) AS population, array_agg(radius_m) AS radius_m,
               array_agg(land) AS land, array_agg(ST_X(geom)) AS lon, array_agg(ST_Y(geom)) AS lat
        FROM (SELECT * FROM geodb.toponym ORDER BY id) t""")[0]
    rest = session.query("""
        SELECT (SELECT string_agg(shape, '' ORDER BY id) FROM geodb.territory) AS shapes,
               (SELECT string_agg(ST_AsEWKB(points, 'NDR'), '' ORDER BY id)
                FROM geodb.territory) AS samples,
               array_agg(term) AS words, array_agg(zipf) AS zipf
        FROM geodb.word""")[0]
    rows = np.zeros(len(towns["name"]), TOPONYM)
    for field in TOPONYM.names or ():
        rows[field] = list(map(KINDS.index, towns[field])) if field == "kind" else towns[field]
    return Toponyms(
        rows,
        Vocabulary.of(towns["name"]),
        Vocabulary.of(" ".join(towns["terms"]).split(" ")),
        offsets([terms.count(" ") + 1 for terms in towns["terms"]]),
        np.frombuffer(bytearray(rest["shapes"]), hulls.SHAPE),
        encoding.read_multipoints(rest["samples"], SAMPLE_SIZE),
        Vocabulary.of(rest["words"]),
        np.array(rest["zipf"], np.float32),
    )


def names(session: Session) -> Toponyms:
    ours = stored_digest(session) == installed.digest(session.cache)
    return installed.toponyms(session.cache)[0] if ours else read(session)


def stored_digest(session: Session) -> str | None:
    state = session.query("SELECT gazetteer, gazetteer_format FROM geodb.state")[0]
    if state["gazetteer"]:
        require_format("The gazetteer", state["gazetteer_format"], FORMAT)
    return state["gazetteer"]


def require_format(what: str, found: int, known: int) -> None:
    if found != known:
        hint = "Install the newer geodb." if found > known else "Run geodb db upgrade."
        raise NotReadyError(f"{what} has format {found}, and this geodb reads {known}.", hint)


def _save(session: Session, found: Toponyms, outlines: list[bytes]) -> None:
    rows, shapes = found.rows, found.shapes
    holders = np.where(rows["within"] < 0, None, rows["within"])  # type: ignore[call-overload]
    session.write(
        "geodb.toponym",
        {
            "id int4": list(range(len(rows))),
            "kind text": [KINDS[kind] for kind in rows["kind"].tolist()],
            "name text": found.labels.strings(),
            **{f"{name} int4": holders[:, i].tolist() for i, name in enumerate(_HOLDERS)},
            "population float4": rows["population"].tolist(),
            "radius_m float4": rows["radius_m"].tolist(),
            "land int8": rows["land"].tolist(),
            "geom bytea": encoding.points(rows["lon"], rows["lat"]),
            "terms text": _spaced(found.names, found.name_starts),
        },
    )
    session.write(
        "geodb.territory",
        {
            "id int4": list(range(len(shapes))),
            "outline bytea": outlines,
            "footprint bytea": encoding.footprints(shapes),
            "points bytea": encoding.multipoints(found.samples),
            "shape bytea": split_bytes(shapes, np.arange(len(shapes) + 1)),
        },
    )
    words = {"term text": found.words.strings(), "zipf float4": found.zipf.tolist()}
    session.write("geodb.word", words)
    session.query("ANALYZE geodb.toponym (id, kind), geodb.territory (id)")


def _spaced(names: Vocabulary, starts: Array) -> list[str]:
    letters = np.insert(names.letters, names.bounds[1:], ord(" "))
    return [text[:-1] for text in Vocabulary(letters, names.bounds[starts] + starts).strings()]
