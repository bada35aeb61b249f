"""The queries of the map page."""

import json
from collections.abc import Sequence
from typing import Any

from geodb.store.client import Client
from geodb.store.search import results
from geodb.store.session import Row

START = """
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
DOTS = f"""
    SELECT photo_id AS id, ST_Y(geom) AS lat, ST_X(geom) AS lon, located = 'known' AS known
    FROM geodb._thinned({_BOX}, 'all', 3)"""
TOWNS = f"""
    SELECT name, ST_Y(geom) AS lat, ST_X(geom) AS lon, population FROM geodb.toponym
    WHERE kind = 'town' AND geom && {_BOX} ORDER BY population DESC LIMIT 250"""
PHOTO = """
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


def find(client: Client, chosen: results.Selection) -> tuple[Sequence[Row], Any]:
    """The hits, and the region as GeoJSON."""
    values: list[Any] = []
    outline = f"geodb._region({results.as_geometry(chosen.region or '', values)})"
    hits = client.query(*results.ranked(chosen, _HITS.format(chosen.measure)))
    return hits, client.query(f"SELECT ST_AsGeoJSON({outline}, 6)::json AS a", *values)[0]["a"]


def as_wkb(client: Client, geojson: dict) -> bytes:
    sql = "SELECT ST_GeomFromGeoJSON($1::text)::bytea AS wkb"
    return client.query(sql, json.dumps(geojson))[0]["wkb"]
