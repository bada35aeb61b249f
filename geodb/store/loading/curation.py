"""A curator's locations."""

from geodb.errors import InputError
from geodb.store.client import Client


def accept(client: Client, photo: int | str, source: str | None, lon: float, lat: float) -> int:
    """`photo` is a ref if it is text, and else an id. Returns the id."""
    photo_id = _photo_id(client, photo, source) if isinstance(photo, str) else photo
    sql = "SELECT geodb.accept($1::bigint, ST_Point($2::float8, $3::float8, 4326))"
    client.query(sql, photo_id, lon, lat)
    return photo_id


def _photo_id(client: Client, ref: str, source: str | None) -> int:
    found = client.query(
        """SELECT id, source FROM geodb.photo
           WHERE ref = $1::text AND source = coalesce($2::text, source) ORDER BY source""",
        ref,
        source,
    )
    if not found:
        within = f" in source {source!r}" if source else ""
        raise InputError(f"No photo{within} has the ref {ref!r}.", "Give the id from your file.")
    if len(found) > 1:
        hint = f"Name its source: {', '.join(row['source'] for row in found)}."
        raise InputError(f"{len(found)} photos have the ref {ref!r}.", hint)
    return found[0]["id"]
