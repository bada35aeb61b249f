"""The layers that GIS clients read."""

from collections.abc import Mapping
from typing import NamedTuple

from geodb.store.client import Client
from geodb.store.search import results
from geodb.store.search.results import Selection

DESKTOP_ROLE = "geodb_desktop"
_MAY_REFRESH = """
    SELECT model_id IS NOT NULL AND current_setting('transaction_read_only') = 'off'
           AND NOT geodb._is_subscriber()
           AND has_table_privilege('geodb.density_cell', 'INSERT')
           AND has_table_privilege('geodb.state', 'UPDATE') AS may
    FROM geodb.state"""

_LAYERS = """
    SELECT f_table_name::text AS name, type::text,
           coalesce(obj_description(format('geodb.%I', f_table_name)::regclass, 'pg_class'),
                    'A saved search.') AS about
    FROM geometry_columns WHERE f_table_schema = 'geodb' AND (starts_with(f_table_name, 'saved_')
        OR f_table_name IN ('area_layer', 'density', 'estimate', 'photo_location', 'photo_region',
                            'place', 'vernacular_region'))
    ORDER BY 1"""
# The box leaves out the outermost photos, so that a few strays do not open a city on the world.
_OVERVIEW = """
    WITH cell AS (
        SELECT geom, sum(known + expected) OVER () AS total,
               sum(known + expected) OVER (ORDER BY per_km2) AS sparser FROM geodb.density
    )
    SELECT coalesce(ST_XMin(box), -180) AS west, coalesce(ST_YMin(box), -60) AS south,
           coalesce(ST_XMax(box), 180) AS east, coalesce(ST_YMax(box), 75) AS north,
           coalesce(total, 0)::float8 AS photos
    FROM (SELECT ST_Extent(geom) AS box, max(total) AS total FROM cell
          WHERE sparser >= total / 10) busy"""
# The table as QGIS itself creates it.
_STYLE_TABLE = """
    CREATE TABLE IF NOT EXISTS public.layer_styles (
        id serial PRIMARY KEY, f_table_catalog varchar, f_table_schema varchar,
        f_table_name varchar, f_geometry_column varchar, stylename text, styleqml xml,
        stylesld xml, useasdefault boolean, description text,
        owner varchar(63) DEFAULT CURRENT_USER, ui xml,
        update_time timestamp DEFAULT CURRENT_TIMESTAMP, type varchar)"""
_OURS = "As geodb ships it. Installing again replaces this one, so save yours under another name."
_ADD_STYLE = """
    INSERT INTO public.layer_styles (
        f_table_catalog, f_table_schema, f_table_name, f_geometry_column,
        stylename, styleqml, description, useasdefault)
    SELECT current_database(), 'geodb', $1::text, 'geom', 'geodb', $2::text::xml, $3::text,
           NOT EXISTS (SELECT FROM public.layer_styles
                       WHERE (f_table_schema, f_table_name) = ('geodb', $1) AND useasdefault)"""


class Layer(NamedTuple):
    name: str
    type: str
    about: str


class Overview(NamedTuple):
    """West, south, east and north of where most photos are, and how many there are."""

    box: tuple[float, float, float, float]
    photos: float


def listed(client: Client) -> list[Layer]:
    return [Layer(**row) for row in client.query(_LAYERS)]


def overview(client: Client) -> Overview:
    *box, photos = client.query(_OVERVIEW)[0].values()
    return Overview(tuple(box), photos)


def save(client: Client, name: str, selection: Selection) -> tuple[str, int]:
    """Make a search's photos a layer. Returns its view, and how many there are."""
    columns = "p.id, belief, plausibility, probability, m.radius_m, coalesce(p.geom, m.geom)"
    found, *values = results.ranked(selection, columns)
    insert = f"INSERT INTO geodb.selection SELECT ${len(values) + 1}::text, * FROM ({found}) found"
    with client.transaction():
        view = client.query("SELECT geodb._open_layer($1::text) AS view", name)[0]["view"]
        return view, client.connection.execute(insert, [*values, name]).rowcount


def drop(client: Client, name: str) -> None:
    client.query("CALL geodb.drop_layer($1::text)", name)


def may_refresh(client: Client) -> bool:
    return client.query(_MAY_REFRESH)[0]["may"]


def install_styles(client: Client, styles: Mapping[str, str]) -> None:
    """Users' own styles stay, and stay the default."""
    with client.transaction():
        client.query(_STYLE_TABLE)
        client.query("DELETE FROM public.layer_styles WHERE description = $1::text", _OURS)
        for layer, qml in styles.items():
            client.query(_ADD_STYLE, layer, qml, _OURS)


def desktop_role(client: Client) -> str:
    """A role of the embedded server that reads everything and changes nothing."""
    with client.transaction():
        client.query("SELECT pg_advisory_xact_lock(hashtext($1::text))", DESKTOP_ROLE)
        if not client.query("SELECT 1 FROM pg_roles WHERE rolname = $1::text", DESKTOP_ROLE):
            client.query(f"CREATE ROLE {DESKTOP_ROLE} LOGIN IN ROLE pg_read_all_data")
    return DESKTOP_ROLE
