"""What must hold of a database, whatever it went through."""

from geodb.store.client import Client
from geodb.store.estimation import models, scoring
from tests.helpers import connect, rows, value

MANHATTAN = """SELECT ref, belief, plausibility, probability
               FROM geodb.photos_in(geodb.place('Manhattan'), 0.3)"""
ESTIMATES = "SELECT ref, geom::text, radius_m FROM geodb.estimate"
REGIONS = "SELECT ref, confidence, md5(geom::text) FROM geodb.photo_region"
LOCATE = "SELECT geom::text, radius_m, place FROM geodb.locate('{centralpark,paris}')"
STORED = (MANHATTAN, ESTIMATES, REGIONS)
_MASSES = """SELECT photo_id, digest, md5(mass) FROM geodb.photo_mass
             WHERE model_id = geodb.current_model() ORDER BY photo_id"""


def answers(url, queries=(*STORED, LOCATE)):
    with connect(url) as db:
        found = [sorted(rows(db, query), key=repr) for query in queries]
    assert all(found)
    return found


def assert_scored_afresh(url):
    """The stored estimates are exactly those that the current model gives the photos now."""
    with Client(url) as client, client.connection.transaction(force_rollback=True):
        stored = client.query(_MASSES)
        client.query("DELETE FROM geodb.photo_mass")
        ids = [row["id"] for row in client.query("SELECT id FROM geodb.photo WHERE geom IS NULL")]
        scoring.score_photos(client, models.current(client), ids)
        assert stored == client.query(_MASSES)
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
