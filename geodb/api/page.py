"""What the page can ask. Each takes the database's URL, then the members of a JSON object."""

import inspect
import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from shapely.geometry import mapping

from geodb.api import locating, results
from geodb.api.connection import connect
from geodb.errors import InputError
from geodb.store.search import layers
from geodb.store.search import results as searches
from geodb.store.search.results import MEASURES, Selection
from geodb.store.session import quiet
from geodb.store.loading.sources import DEMO

Answer = dict[str, Any]

_MOST_DRAWN = 3000
_MOST_LISTED = 100

_START = """
    SELECT ARRAY(SELECT CASE WHEN count(*) OVER (PARTITION BY lower(name)) > 1
                             THEN name || ' #' || id ELSE name END
                 FROM geodb.place ORDER BY name LIMIT 5000)
           || ARRAY(SELECT name FROM geodb.territory JOIN geodb.toponym USING (id)
                    WHERE kind = 'country' ORDER BY name) AS places,
           ARRAY(SELECT tag FROM (
                     SELECT split_part(tags, ', ', 1) AS tag, voices FROM geodb.area_layer
                     WHERE to_zoom >= 14 AND tags <> '' ORDER BY voices DESC LIMIT 100) busy
                 GROUP BY tag ORDER BY max(voices) DESC, tag LIMIT 4) AS examples,
           (SELECT source = $1::text FROM geodb.photo LIMIT 1) AS synthetic"""
_BOX = "ST_MakeEnvelope($1::float8, $2::float8, $3::float8, $4::float8, 4326)"
_DOTS = f"""
    SELECT photo_id AS id, ST_Y(geom) AS lat, ST_X(geom) AS lon, located = 'known' AS known
    FROM geodb._thinned({_BOX}, 'all', 3)"""
_TOWNS = f"""
    SELECT name, ST_Y(geom) AS lat, ST_X(geom) AS lon, population FROM geodb.toponym
    WHERE kind = 'town' AND geom && {_BOX} ORDER BY population DESC LIMIT 250"""
_PHOTO = """
    SELECT p.ref, p.title, p.url, ARRAY(SELECT unnest(p.tags)) AS tags, l.located, l.radius_m,
           ST_Y(l.geom) AS lat, ST_X(l.geom) AS lon,
           geodb.place_name(l.geom, coalesce(l.radius_m, 0)) AS place,
           (SELECT coalesce(json_agg(json_build_object('geometry', geom::json)
                                     ORDER BY confidence), '[]')
            FROM geodb.photo_region WHERE photo_id = $1) AS regions
    FROM geodb.photo p, geodb.photo_location l WHERE p.id = $1::bigint AND l.photo_id = $1"""
_HITS = """
    p.id, ST_Y(coalesce(p.geom, m.geom)) AS lat, ST_X(coalesce(p.geom, m.geom)) AS lon,
    p.geom IS NOT NULL AS known, hit.{} AS value, count(*) OVER () AS total,
    left(coalesce(nullif(p.title, ''), nullif(array_to_string(p.tags, ', '), ''), p.ref),
         120) AS text"""


def read_only(db: str | None) -> str:
    """The address of a database with a model, for sessions that cannot write."""
    with connect(db) as client:
        client.query("SELECT geodb.current_model()")
        options = conninfo_to_dict(client.url).get("options", "")
        return make_conninfo(client.url, options=f"{options} -c default_transaction_read_only=on")


def arguments(question: Callable[..., Any], body: bytes) -> Answer:
    """A request's members, if they are the question's parameters with the types it declares."""
    _, *wanted = inspect.signature(question).parameters.values()
    try:
        given = json.loads(body, parse_int=float)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or any(
        not isinstance(given.get(p.name), p.annotation) for p in wanted
    ):
        names = ", ".join(p.name for p in wanted)
        raise InputError("The request cannot be read.", f"Send a JSON object with: {names}.")
    return {p.name: given.get(p.name) for p in wanted}


def start(db: str) -> Answer:
    with connect(db) as client:
        return {**client.query(_START, DEMO)[0], **layers.overview(client)._asdict()}


def view(db: str, west: float, south: float, east: float, north: float) -> Answer:
    """An even sample of the photos in a box, and its largest towns."""
    with connect(db) as client:
        box = (west, south, east, north)
        return {"dots": client.query(_DOTS, *box), "towns": client.query(_TOWNS, *box)}


def locate(db: str, tags: str) -> Answer:
    found = asdict(locating.locate(tags, db=db))
    for region in found["regions"]:
        region["geometry"] = mapping(region["geometry"])
    return found


def photo(db: str, id: float) -> Answer:
    with connect(db) as client:
        if not (found := client.query(_PHOTO, id)):
            raise InputError("That photo has no location any more.", "Reload the page.")
        return dict(found[0])


def find(db: str, place: str | dict, measure: str, threshold: float, estimated: bool) -> Answer:
    """`place` is a name or a GeoJSON polygon."""
    chosen = _selection(db, place, measure, threshold, estimated, _MOST_DRAWN)
    values: list[Any] = []
    outline = f"geodb._region({searches.as_geometry(chosen.region or '', values)})"
    with connect(db) as client:
        hits = client.query(*searches.ranked(chosen, _HITS.format(measure)))
        shape = client.query(f"SELECT ST_AsGeoJSON({outline}, 6)::json AS shape", *values)[0]
    total = hits[0]["total"] if hits else 0
    return {"total": total, "hits": hits, "listed": _MOST_LISTED, "outline": shape["shape"]}


def download(db: str, place: str | dict, measure: str, threshold: float, estimated: bool) -> bytes:
    """All that `find` counts, as the CSV of `geodb find -o`."""
    chosen = _selection(db, place, measure, threshold, estimated, None)
    with tempfile.TemporaryDirectory() as folder:
        results.write(chosen, path := Path(folder, "photos.csv"), False, db, quiet)
        return path.read_bytes()


def _selection(
    db: str, place: str | dict, measure: str, threshold: float, estimated: bool, limit: int | None
) -> Selection:
    if measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}.", f"Choose {', '.join(MEASURES)}.")
    region: Any = place
    if isinstance(place, dict):
        with connect(db) as client:
            as_wkb = "SELECT ST_GeomFromGeoJSON($1::text)::bytea AS wkb"
            region = client.query(as_wkb, json.dumps(place))[0]["wkb"]
    return Selection(region, measure, threshold, estimated, None, limit)


_ASKED: list[Callable[..., Any]] = [start, view, locate, photo, find, download]
QUESTIONS = {question.__name__: question for question in _ASKED}
