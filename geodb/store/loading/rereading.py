"""Finding the photos of a source in format 1 again, in a file whose rows now read differently.

That format changed some ids and misread some values, and a row without an id is named by a digest
of its values. So staged rows are paired with stored photos by what they still share.
"""

import logging

from geodb.store import state
from geodb.store.client import Client
from geodb.store.loading.sources import Origin
from geodb.store.loading.staging import BY_HAND, WORDS, gives

_FIELDS = ("owner", "tags", "title", "caption", "url", "taken")
_FEWEST_TELLING = 3

# `n` is a stored photo's id or a row's place in the file. Both follow the order of the lines.
# The size of a coordinate is the same in either hemisphere.
_CANDIDATES = f"""
    CREATE TEMPORARY TABLE candidate ON COMMIT DROP AS
    SELECT stored, n, ref, {", ".join(_FIELDS)}, abs(ST_X(geom)) || ' ' || abs(ST_Y(geom)) AS place,
           CASE WHEN ref ~ '^(\\d+[.,]0|\\d{{1,3}}([,\\u00a0\\u202f]\\d{{3}})+)$'
                THEN regexp_replace(ref, '[.,]0$|\\D', '', 'g') ELSE ref END AS number,
           count(*) OVER (PARTITION BY stored, {WORDS}) = 1 AS telling
    FROM (SELECT true AS stored, id AS n, ref, {", ".join(_FIELDS)},
                 CASE WHEN NOT accepted THEN geom END AS geom
          FROM geodb.photo WHERE source = $1::text AND imported_geom = '' AND ref IS NOT NULL
          UNION ALL
          SELECT false, -row_number() OVER (ORDER BY file DESC, line DESC), ref,
                 {", ".join(_FIELDS)}, geom
          FROM (SELECT DISTINCT ON (ref) * FROM staged ORDER BY ref, file, line) s
          WHERE NOT EXISTS (SELECT FROM geodb.photo p WHERE p.ref = s.ref AND p.source = $1
                            AND (imported_geom IS NULL OR imported_geom <> ''))) either"""
_PAIRS = """
    CREATE TEMPORARY TABLE pair ON COMMIT DROP AS
    SELECT n AS id, ref AS old_ref, ref, true AS same_number, telling, true AS by_content
    FROM candidate WITH NO DATA"""
_SHARED = f"""
    SELECT {", ".join(f"bool_and({name}) AS {name}" for name in _FIELDS)} FROM (
        SELECT {", ".join(f"bool_or({name}::text <> '{{}}') IS TRUE AS {name}" for name in _FIELDS)}
        FROM candidate GROUP BY stored) sides"""
# Rows with one key are paired in order. Two places that differ are two photos, unless nothing
# else has the key: then the stored one was moved by hand.
_PAIR_UP = """
    WITH found AS (
        SELECT unnest(olds) AS old_n, unnest(news) AS new_n, alone FROM (
            SELECT array_agg(n ORDER BY n) FILTER (WHERE stored) AS olds,
                   array_agg(n ORDER BY n) FILTER (WHERE NOT stored) AS news, count(*) = 2 AS alone
            FROM candidate GROUP BY md5(ROW({key})::text) HAVING {condition}) alike
    ), paired AS (
        SELECT old_n, new_n, o.ref AS old_ref, s.ref, o.number = s.number AS same_number, o.telling
        FROM found JOIN candidate o ON o.stored AND o.n = old_n
        JOIN candidate s ON NOT s.stored AND s.n = new_n
        WHERE alone OR o.number = s.number OR (o.place <> s.place) IS NOT TRUE
    ), recorded AS (
        INSERT INTO pair SELECT old_n, old_ref, ref, same_number, telling, {by_content} FROM paired
    )
    DELETE FROM candidate c USING (SELECT true, old_n FROM paired
                                   UNION ALL SELECT false, new_n FROM paired) done (stored, n)
    WHERE (c.stored, c.n) = (done.stored, done.n)"""
# There may be more rows than photos, since a post with several pictures was loaded as one.
_NO_FEWER_ROWS = "2 * count(*) FILTER (WHERE stored) <= count(*)"
_GARBLED = "bool_and(NOT stored OR concat(tags, title, caption) ~ '[\\xc2-\\xf4][\\x80-\\xbf]')"
_PUNCTUATION, _ALL_BUT_ASCII = r"[\x01-/:-@[-`{-\x7f]", "[^A-Za-z0-9]"
# A video's sidecar was loaded as a photo of its own.
_STEM = r"regexp_replace(url, '(\.\w{2,4})?\.xmp$|\.\w+$', '', 'i')"
# Where a file has kept its ids, a new one is a new photo, unless only one photo has its text.
_DOUBT = """
    DELETE FROM pair WHERE NOT (same_number OR telling OR old_ref ~ '^[0-9a-f]{16}(-\\d+)?$')
    AND (SELECT avg(same_number::integer) >= 0.5 FROM pair)"""
_COUNTS = """
    SELECT count(*) AS paired, count(*) FILTER (WHERE telling) AS telling,
           (SELECT count(*) FROM candidate WHERE stored) AS stored,
           (SELECT count(*) FROM candidate WHERE NOT stored) AS staged
    FROM pair WHERE by_content"""

# A photo that the file no longer has may hold a ref that another now needs.
_MAKE_ROOM = """
    INSERT INTO pair
    SELECT p.id, p.ref, p.ref || '#' || p.id FROM geodb.photo p
    WHERE p.source = $1::text AND p.ref IN (SELECT ref FROM pair WHERE ref <> old_ref)
      AND NOT EXISTS (SELECT FROM pair WHERE id = p.id)"""
_RENAMED = "SELECT id FROM pair WHERE ref <> old_ref"
# Refs may change places, and must be unique after every row.
_RENAME = f"""
    UPDATE geodb.photo SET ref = NULL WHERE ref IN (SELECT ref FROM pair) AND id IN ({_RENAMED});
    UPDATE geodb.photo p SET ref = pair.ref FROM pair
    WHERE p.id = pair.id AND pair.ref <> old_ref"""
# The ref decides a photo's shard, so there it is inserted anew, under the same id.
_MOVE = f"""
    CREATE TEMPORARY TABLE moved AS SELECT * FROM geodb.photo WHERE id IN ({_RENAMED});
    CREATE TEMPORARY TABLE selected AS SELECT * FROM geodb.selection WHERE photo_id IN ({_RENAMED});
    UPDATE moved SET ref = pair.ref FROM pair WHERE moved.id = pair.id;
    DELETE FROM geodb.photo WHERE id IN (SELECT id FROM moved);
    INSERT INTO geodb.photo SELECT * FROM moved;
    INSERT INTO geodb.selection SELECT * FROM selected;
    DROP TABLE moved, selected"""
_RECOGNISE = """
    UPDATE staged s SET recognised = true FROM pair JOIN geodb.photo p USING (id)
    WHERE s.ref = pair.ref AND by_content AND p.geom IS NOT NULL
      AND (p.tags, p.title, p.caption, p.taken)
          IS DISTINCT FROM (s.tags, s.title, s.caption, s.taken)"""
# Nothing says who wrote a stored location. It is the file's only if the file still accounts for it.
_FROM_THE_FILE = """
    ST_X(p.geom) IN (ST_X(s.geom), abs(ST_X(s.geom))) AND
    ST_Y(p.geom) IN (ST_Y(s.geom), abs(ST_Y(s.geom)))
    OR (ST_X(p.geom), ST_Y(p.geom)) = (s.estimate_lon, s.estimate_lat)"""
_CLAIM = f"""
    WITH claimed AS (
        UPDATE geodb.photo p
        SET imported_geom = CASE WHEN {_FROM_THE_FILE} THEN p.geom::bytea ELSE s.imported_geom END
        FROM staged s WHERE p.ref = s.ref AND p.source = $1::text AND p.imported_geom = ''
                        AND ({gives("geom")} OR p.geom IS NULL)
        RETURNING p.ref, {BY_HAND} AND NOT p.accepted AS kept)
    SELECT count(*), (array_agg(ref ORDER BY ref))[:5] AS refs FROM claimed WHERE kept"""
_FINISH = """
    UPDATE geodb.source SET format = DEFAULT WHERE kind = 'photo' AND name = $1::text
    AND ($2::boolean
         OR NOT EXISTS (SELECT FROM geodb.photo WHERE source = $1 AND imported_geom = ''))"""


def is_due(client: Client, source: str) -> bool:
    marked = "SELECT 1 FROM geodb.source WHERE kind = 'photo' AND name = $1::text AND format = 1"
    return bool(client.query(marked, source))


def resembles(client: Client, source: str) -> bool:
    """Whether the staged rows are a copy of the file that this source was loaded from."""
    counts = _pair_up(client, source)
    client.query("DROP TABLE candidate, pair")
    return 2 * counts["telling"] >= counts["paired"] > 0 and _is_the_file(**counts)


def reconcile(client: Client, source: str, origin: Origin) -> None:
    """Give stored photos the refs that their rows now have, and tell whose each location is."""
    execute = client.connection.execute
    if is_the_file := _is_the_file(**_pair_up(client, source)):
        execute(_RECOGNISE)
        execute(_MAKE_ROOM, [source])
        if client.query(f"{_RENAMED} LIMIT 1"):
            execute(_MOVE if state.is_router(client) else _RENAME)
    execute("DROP TABLE candidate, pair")
    if (kept := client.query(_CLAIM, source)[0])["count"]:
        logging.getLogger("geodb").warning(
            f"In {source!r}, the file does not give the stored location of {kept['count']:,} of the"
            f" photos, such as {', '.join(map(repr, kept['refs']))}. Those stay, as set by hand."
            " To take the file's instead, set geom to NULL and import again."
        )
    # A source that the user named may have more files to come.
    client.query(_FINISH, source, is_the_file and not origin.chosen)


def _is_the_file(paired: int, telling: int, stored: int, staged: int) -> bool:
    """A file of other photos may happen to repeat a few. `stored` and `staged` are left over."""
    return paired >= stored or (paired > staged and telling >= _FEWEST_TELLING)


def _pair_up(client: Client, source: str) -> dict[str, int]:
    """Fill the table `pair`, by the strictest keys first."""
    # The planner cannot tell how many rows a key leaves, and a wrong guess would take their square.
    client.query("SET LOCAL enable_nestloop = off")
    client.query(_CANDIDATES, source)
    client.query(_PAIRS)
    client.query("ANALYZE candidate (stored, n)")
    shared = [name for name, so in client.query(_SHARED)[0].items() if so]
    exact, loose = shared, [_loosely(name) for name in shared]
    # People's names may have left the tags.
    untagged = [_loosely(name) for name in shared if name != "tags"]
    said = [_loosely(name) for name in shared if name in ("title", "caption", "taken")]
    plain = [_loosely(name, _ALL_BUT_ASCII) for name in shared]
    for key, condition in [
        (["number", *exact], "true"),
        (["place", *exact], "true"),
        (exact, _NO_FEWER_ROWS),
        (["number", *untagged, *([] if said else loose)], "true"),
        (["place", *loose], _NO_FEWER_ROWS),
        (loose, _NO_FEWER_ROWS),
        (untagged, f"{_NO_FEWER_ROWS} AND bool_and(concat({', '.join(said) or 'NULL'}) <> '')"),
        (plain, f"{_NO_FEWER_ROWS} AND {_GARBLED}"),
        ([_STEM], "count(*) = 2 AND bool_or(stored AND url ILIKE 'file:///%.xmp')"),
        (["number"], "true"),
    ]:
        parts = {"key": ", ".join(key), "condition": condition, "by_content": key != ["number"]}
        client.query(_PAIR_UP.format(**parts))
    client.query(_DOUBT)
    client.query("ANALYZE pair")
    client.query("SET LOCAL enable_nestloop = DEFAULT")
    return dict(client.query(_COUNTS)[0])


def _loosely(name: str, dropped: str = _PUNCTUATION) -> str:
    """SQL for what is left of a value whichever way it was read."""
    if name == "taken":  # A workbook's two calendars are 1,462 days apart.
        day = "(taken::date - date '0001-01-01') % 1462 || ' ' || taken::time"
        return f"CASE WHEN extract(year FROM taken) NOT IN (1, 9999) THEN {day} END"
    return f"lower(regexp_replace({name}::text, '{dropped}+', '', 'g'))"
