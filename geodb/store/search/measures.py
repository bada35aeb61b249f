"""What `routines.queries` reads. Masses come in blocks, with a head for each photo."""

_BLOCKS = """
    SELECT photo_id >> 16 AS high, string_agg(mass, '') AS masses,
           string_agg(int4send((photo_id & 65535)::integer << 16 | length(mass)), '') AS heads
    FROM {} GROUP BY 1"""
CANDIDATES = _BLOCKS.format("geodb._candidates($1::integer, $2::bytea, $3::text)")
_NEXT = """(
    SELECT photo_id, mass FROM geodb.photo_mass
    WHERE model_id = $1::integer AND photo_id {}= $2::bigint
    ORDER BY photo_id {} LIMIT $3::integer) next"""
FOLLOWING, PRECEDING = (_BLOCKS.format(_NEXT.format(*way)) for way in ((">", ""), ("<", "DESC")))
STORED = """
    SELECT model_id, mass FROM geodb.photo_mass
    WHERE photo_id = $1::bigint AND model_id = (SELECT model_id FROM geodb.state)"""
CODES = """
    SELECT 2 * (areas + 4 * (SELECT coalesce(max(id), 0) + 1 FROM geodb.toponym)) AS count
    FROM geodb.model, geodb._require_copied() WHERE id = $1::integer"""
NEAR = """
    SELECT ARRAY(SELECT * FROM geodb._areas_near($1::integer, $2::bytea)) AS areas,
           ARRAY(SELECT * FROM geodb._toponyms_near($2)) AS toponyms"""
JUDGE = """
    SELECT array_agg(area_id) AS areas, array_agg(share) AS shares
    FROM geodb._shares($1::integer, $2::bytea, $3::integer[])"""
REPAIRED = "SELECT geodb._region($1::bytea)::bytea AS ewkb"
WITHOUT_ESTIMATE = "SELECT geodb._sum_without_estimate($1::bigint, $2::bytea) AS sum"
