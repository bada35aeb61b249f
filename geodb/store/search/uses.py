"""The queries behind a model's other uses. The first three take an estimate as JSON first."""

from collections.abc import Sequence
from typing import Any

from geodb.store.client import Client
from geodb.store.search.results import as_geometry
from geodb.store.session import Row

VIEWPORT = "SELECT * FROM geodb._viewport($1::jsonb, $2::float8, $3::integer, $4::integer)"
HEAT_MAP = "SELECT possibility, ST_AsBinary(geom) AS band FROM geodb._heat_map($1::jsonb)"
DERIVE_PLACE = """
    SELECT ST_AsBinary(geodb._derive_place($1::jsonb, $2::text, $3::text[], $4::float8))
           AS outline"""


def telling_tags(client: Client, region: Any, limit: int) -> Sequence[Row]:
    values: list[Any] = [limit]
    shape = as_geometry(region or "", values)
    return client.query(f"SELECT * FROM geodb.telling_tags({shape}, $1::integer)", *values)
