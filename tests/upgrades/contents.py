"""What a database holds and answers, and how it is built, in a form that can be compared."""

from pathlib import Path
from typing import NamedTuple

from tests.helpers import connect, rows

_ROWS = {
    "photo": "id, source, ref, owner, tags, title, caption, taken, url, geom::text, accuracy,"
    " accepted",
    "place": "id, name, source, attributes, geom::text",
    "source": "kind, name, origin, loaded_at",
    "model": "id, method, trained_at, finished",
    "state": "model_id",
    "saved_downtown": "photo_id, ref, located, belief, radius_m, geom::text",
    "estimate": "photo_id, model_id",
    "photo_region": "id",
}
_SEARCHES = [
    "geodb.photos_in(geodb.place('Manhattan'), 0.5)",
    "geodb.photos_in(geodb.place('Brooklyn'), 0.2, 'probability')",
    "geodb.photos_in(geodb.place('United States'), 0.9)",
    "geodb.photos_near(ST_Point(-73.98, 40.75, 4326), 3000, 0.5, 'plausibility')",
]
_RADII = "SELECT radius_m FROM geodb.estimate WHERE source = 'photos' ORDER BY photo_id"


class Contents(NamedTuple):
    """Each table's rows, and for each search the probability of each estimate that it finds."""

    rows: dict[str, list]
    found: dict[str, dict[int, float]]
    radii: list[float | None]


def contents(url):
    search = "SELECT photo_id, probability FROM {} JOIN geodb.estimate USING (photo_id)"
    with connect(url) as db:
        return Contents(
            {
                table: rows(db, f"SELECT {columns} FROM geodb.{table} ORDER BY {columns}")
                for table, columns in _ROWS.items()
            },
            {one: dict(rows(db, search.format(one))) for one in _SEARCHES},
            [radius for (radius,) in rows(db, _RADII)],
        )


def catalog(url):
    """A line for each of geodb's objects, with its definition, comment and grants."""
    with connect(url) as db:
        return {line for (line,) in rows(db, Path(__file__).with_name("catalog.sql").read_text())}
