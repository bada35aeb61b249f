"""The temporary table `staged`, where a file's rows wait to be merged into their source."""

from collections.abc import Collection

VALUES = (
    *("owner", "tags", "title", "caption", "taken", "url", "geom", "accuracy"),
    *("taken_precision", "taken_offset", "camera", "people", "imported_geom"),
)
COLUMNS = ", ".join(["ref", *VALUES])

# `recognised` says that the row is known to be the stored photo of its ref, whatever its text.
CREATE = f"""
    CREATE TEMPORARY TABLE staged ON COMMIT DROP AS
    SELECT 0 AS file, 0::bigint AS line, 0 AS fields, false AS recognised, {COLUMNS},
           0::float8 AS estimate_lon, 0::float8 AS estimate_lat
    FROM geodb.photo WITH NO DATA"""
BY_HAND = "geodb._by_hand(p.geom, p.accepted, p.imported_geom)"
# What a row's text says. Cameras and scanners number their files alike, so digits tell nothing.
WORDS = "md5(translate(ROW(tags, title, caption)::text, '0123456789', ''))"


def fields(columns: Collection[str]) -> int:
    """A bit for each of VALUES that a file with these columns gives."""
    given = {*columns, *(("geom", "imported_geom") if "lon" in columns else ())}
    return sum(1 << bit for bit, name in enumerate(VALUES) if name in given)


def gives(name: str) -> str:
    """SQL for whether the file of the staged row `s` has a column for a value."""
    return f"s.fields & {1 << VALUES.index(name)} > 0"


def merged(*names: str) -> str:
    """SQL for the values that the photo `p` is to have, given the staged row `s`."""
    # Most rows are unchanged, and the first test of each pair is the quicker.
    kept = {
        "geom": " AND (p.geom IS NULL OR p.imported_geom IS DISTINCT FROM s.imported_geom)"
        f" AND NOT {BY_HAND}",
        "accuracy": f" AND p.accuracy IS DISTINCT FROM s.accuracy AND NOT {BY_HAND}",
    }
    return ", ".join(
        f"CASE WHEN {gives(name)}{kept.get(name, '')} THEN s.{name} ELSE p.{name} END"
        for name in names
    )
