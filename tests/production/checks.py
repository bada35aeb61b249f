"""What must hold of a database, whatever it went through."""

from dataclasses import dataclass

import pytest

from geodb.store.client import Client
from geodb.store.estimation import models, scoring
from tests.helpers import connect, rows, value

MANHATTAN = """SELECT ref, belief, plausibility, probability
               FROM geodb.photos_in(geodb.place('Manhattan'), 0.3)"""
ESTIMATES = "SELECT ref, ST_X(geom), ST_Y(geom), radius_m FROM geodb.estimate"
REGIONS = """SELECT ref, confidence::text, ST_XMin(geom), ST_YMax(geom), 1e4 * sqrt(ST_Area(geom))
             FROM geodb.photo_region"""
LOCATE = "SELECT ST_X(geom), ST_Y(geom), radius_m, place FROM geodb.locate('{centralpark,paris}')"
STORED = (MANHATTAN, ESTIMATES, REGIONS)
_MASSES = """SELECT photo_id, digest, ST_X(geom), ST_Y(geom), radius_m FROM geodb.photo_mass
             WHERE model_id = geodb.current_model() ORDER BY photo_id"""


@dataclass(eq=False)
class Nearly:
    """Equals `answers` that another processor may have scored: nearly all rows, to rounding.

    Rounding can move an area across a threshold, so a few photos may differ by more.
    """

    expected: list
    share: float = 0.98
    tolerance: float = 1e-3

    def __eq__(self, found):
        return all(map(self._agree, self.expected, found)) and len(found) == len(self.expected)

    def _agree(self, expected, found):
        expected, found = (dict(map(_key_and_numbers, some)) for some in (expected, found))
        close = {"rel": self.tolerance, "abs": self.tolerance}
        same = sum(found.get(key) == pytest.approx(row, **close) for key, row in expected.items())
        return same >= self.share * len(expected.keys() | found.keys())


def _key_and_numbers(row):
    numbers = [value for value in row if isinstance(value, float)]
    return tuple(value for value in row if not isinstance(value, float)), numbers


def answers(url, queries=(*STORED, LOCATE)):
    with connect(url) as db:
        db.execute("""SELECT set_config('search_path', extnamespace::regnamespace::text, false)
                      FROM pg_extension WHERE extname = 'postgis'""")
        found = [sorted(rows(db, query), key=repr) for query in queries]
    assert all(found)
    return found


def assert_scored_afresh(url):
    """The stored estimates are of the photos' present text, and by the current model."""
    with Client(url) as client, client.connection.transaction(force_rollback=True):
        stored = [tuple(row.values()) for row in client.query(_MASSES)]
        client.query("DELETE FROM geodb.photo_mass")
        ids = [row["id"] for row in client.query("SELECT id FROM geodb.photo WHERE geom IS NULL")]
        scoring.score_photos(client, models.current(client), ids)
        afresh = [tuple(row.values()) for row in client.query(_MASSES)]
        assert [row[:2] for row in stored] == [row[:2] for row in afresh]
        assert [stored] == Nearly([afresh], share=0.995)
    with connect(url) as db:
        assert value(db, "SELECT count(*) FROM geodb.photo_mass") == len(ids)
        assert value(db, "SELECT count(*) FROM geodb.model WHERE NOT finished") == 0


def stored_model(url):
    """A digest of each table of the current model."""
    digest = """SELECT md5(string_agg(one, '' ORDER BY one)) FROM (
                    SELECT md5((to_jsonb(t) - '{{id,model_id,uid,trained_at}}'::text[])::text) one
                    FROM geodb.{} t WHERE {} = geodb.current_model()) rows"""
    tables = {"model": "id", "area": "model_id", "term": "model_id", "parameter": "model_id"}
    with connect(url) as db:
        return {table: value(db, digest.format(table, key)) for table, key in tables.items()}
