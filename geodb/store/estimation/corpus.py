"""What training reads from the database: located photos and places."""

import zlib
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.errors import InputError, ServerError
from geodb.geometry import encoding
from geodb.hierarchy.areas import SAMPLE_SIZE
from geodb.store.estimation import gazetteer
from geodb.store.estimation.deployment import Deployment, Span, spans_of
from geodb.store.session import Progress, Row, Session
from geodb.text import fields
from geodb.training.corpus import Photos
from geodb.training.model import Place, Setting
from geodb.training.runs import PART, Documents, Part

_CHUNK = 50_000

_STEP = "Reading located photos"
_FIELDS = (name + "::text" * (name not in fields.LISTS) for name in fields.FIELDS)
DOCUMENT = f"geodb._document({', '.join(_FIELDS)})"
_LOCATED = f"""
    SELECT string_agg(text, '') AS documents,
           string_agg(int8send(id) || int4send(length(text))
                      || float8send(ST_X(geom)) || float8send(ST_Y(geom))
                      || int8send(coalesce(hashtextextended(nullif(owner, ''), 0) | 1, 0))
                      || int4send(CASE WHEN isfinite(taken) THEN taken::date - '4713-01-01 BC'
                                       ELSE -1 END)
                      || int2send(CASE WHEN accepted OR accuracy IS NULL OR accuracy = 0 THEN -1
                                       ELSE accuracy END::smallint)
                      || boolsend(source IS NOT DISTINCT FROM $3::text), '') AS numbers
    FROM (SELECT id, geom, owner, taken, accepted, accuracy, source,
                 convert_to({DOCUMENT}, 'UTF8') AS text
          FROM geodb.photo WHERE id BETWEEN $1::bigint AND $2::bigint AND geom IS NOT NULL
          ORDER BY id) run"""
_NUMBERS = np.dtype(
    [
        ("id", ">i8"),
        ("length", ">i4"),
        ("lon", ">f8"),
        ("lat", ">f8"),
        ("owner", ">i8"),
        ("day", ">i4"),
        ("accuracy", ">i2"),
        ("checked", "?"),
    ]
)

_DESCRIBE = f"""
    SELECT name,
           ARRAY(SELECT ARRAY[ST_X(corner.geom), ST_Y(corner.geom)]
                 FROM ST_Dump(p.geom) part,
                      ST_DumpPoints(ST_ConvexHull(part.geom)) corner) AS corners,
           ST_AsEWKB(ST_GeneratePoints(p.geom, {SAMPLE_SIZE}, 1), 'NDR') AS sample
    FROM ({{}}) p WHERE ST_Area(geom) > 0"""
_REGION = """CASE WHEN $1::text ~* '^\\s*(srid=\\d+;)?(multi)?polygon' THEN geodb._region($1::text)
                  ELSE geodb.place($1) END"""


def located_photos(
    session: Session, deployment: Deployment, checked_source: str | None, progress: Progress
) -> Photos:
    """In order of id, whichever shard they are on. The executor keeps their documents."""
    executor, read = deployment.executor(session, progress), []
    for holder in deployment.holders(session):
        spans = spans_of(holder, PART, located=True) or [Span(0, -1, 0)]
        for one in deployment.visit_and_keep(
            _STEP, _read, holder, [(span, checked_source) for span in spans]
        ):
            read.append(one)
            progress(_STEP, 0, 0)
    chunks, sums = zip(*executor.each(_STEP, itemgetter(1, 2), zip(read)), strict=True)
    parts = executor.keep(_STEP, _unchanged, zip(read, sums, strict=True))
    documents = Documents.of(executor, parts, list(map(len, chunks)))
    numbers = np.concatenate(chunks)
    del read, chunks
    if checked_source is not None and not numbers["checked"].any():
        raise InputError(
            f"No photo of source {checked_source!r} has a known location.",
            "Import the checked sample with that source, or give an empty calibrate_on.",
        )
    owner = np.unique(numbers["owner"], return_inverse=True)[1].astype(np.int32)
    photos = Photos(
        documents,
        numbers["lon"].astype(float),
        numbers["lat"].astype(float),
        np.where(numbers["owner"] == 0, np.int32(-1), owner),
        numbers["day"].astype(np.int32),
        numbers["accuracy"].astype(np.int16),
        numbers["checked"].copy(),
    )
    return photos.take(np.argsort(numbers["id"], kind="stable")) if deployment.shards else photos


def _read(session: Session, task: tuple[Span, str | None]) -> tuple[Part, Array, int]:
    """Some photos' documents and numbers, and a checksum of both."""
    span, checked_source = task
    row = session.query(_LOCATED, span.first, span.last, checked_source)[0]
    text, packed = bytearray(row["documents"] or b""), row["numbers"] or b""
    numbers = np.frombuffer(packed, _NUMBERS)
    part = Part(np.frombuffer(text, np.uint8), offsets(numbers["length"]))
    return part, numbers, zlib.crc32(text, zlib.crc32(packed))


def _unchanged(read: tuple[Part, Array, int], checksum: int) -> Part:
    """A cluster that loses a worker reads its photos again, which must give the same ones."""
    if read[2] != checksum:
        raise ServerError(
            "Photos that a worker had to read again have changed since.", "Train again."
        )
    return read[0]


def setting(session: Session, progress: Progress) -> Setting:
    def place(region: str) -> Place:
        one = f"SELECT $1::text AS name, {_REGION} AS geom OFFSET 0"
        if not (rows := session.query(_DESCRIBE.format(one), region)):
            raise InputError(f"The region {region!r} is empty.", "Give a place or a polygon.")
        return _place(rows[0])

    def inside(region: str, lon: Array, lat: Array, metres: float) -> Array:
        sql = f"""
            WITH given AS MATERIALIZED (SELECT {_REGION} AS geom), region AS MATERIALIZED (
                SELECT geom, ST_Simplify(geom, $3::float8 / 1e7, true)::geography AS rough
                FROM given)
            SELECT ARRAY(SELECT ST_Intersects(geom, point::geometry)
                                OR $3 > 0 AND ST_DWithin(rough, point::geometry, $3, false)
                         FROM unnest($2::bytea[]) point) AS inside FROM region"""
        points = encoding.points(lon, lat)
        runs = (points[start : start + _CHUNK] for start in range(0, len(points), _CHUNK))
        found = [session.query(sql, region, run, metres)[0]["inside"] for run in runs]
        return np.array([one for run in found for one in run], bool)

    # A vernacular region is an estimate, and estimates are never evidence.
    own = "SELECT * FROM geodb.place WHERE id NOT IN (SELECT place_id FROM geodb.vernacular_region)"
    places = session.query(_DESCRIBE.format(f"{own} ORDER BY id"))
    return Setting(
        gazetteer.load(session),
        [_place(row) for row in places],
        place,
        inside,
        lambda step: progress(step, 0, 0),
        session.cores,
    )


def _place(row: Row) -> Place:
    corners = np.array(row["corners"])
    count = int.from_bytes(row["sample"][9:13], "little")
    sample = encoding.read_multipoints(row["sample"], count)[0] if count else corners
    return Place(row["name"], corners, np.resize(sample, (SAMPLE_SIZE, 2)).astype(np.float32))


def loaded_places(session: Session) -> Sequence[Row]:
    return session.query("SELECT name, ST_AsBinary(geom) AS wkb FROM geodb.place ORDER BY id")
