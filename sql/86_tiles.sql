-- Vector tiles. Each has a bounded number of features, however many photos there are.
-- Martin reads a function's comment as TileJSON.

-- A tile in WGS84, with a margin for symbols on its edge.
CREATE OR REPLACE FUNCTION geodb._tile_box(z integer, x integer, y integer, margin float8)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    side float8 := 2 ^ least(greatest(z, 0), 24);
BEGIN
    IF (z BETWEEN 0 AND 24 AND least(x, y) >= 0 AND x < side AND y < side) IS NOT TRUE THEN
        PERFORM geodb._refuse(format('There is no tile %s/%s/%s.', z, x, y),
                              'Give a zoom from 0 to 24, and x and y from 0 to 2^zoom - 1.');
    END IF;
    RETURN ST_MakeEnvelope(
        greatest(x - margin, 0) / side * 360 - 180,
        atand(sinh(pi() * (1 - 2 * least(y + 1 + margin, side) / side))),
        least(x + 1 + margin, side) / side * 360 - 180,
        atand(sinh(pi() * (1 - 2 * greatest(y - margin, 0) / side))), 4326);
END $$;

-- Clipping comes first, because Mercator has no poles. Long edges bend in it, so they are cut up.
CREATE OR REPLACE FUNCTION geodb._in_tile(geom geometry, box geometry, tile geometry)
RETURNS geometry LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    RETURN ST_AsMVTGeom(ST_Transform(ST_Segmentize(ST_ClipByBox2D(geom, box::box2d), 2), 3857),
                        tile::box2d);
END $$;

-- The photos in a box: all if there are few, or else a few from each of 32 by 32 cells.
-- Only a plain index scan can stop early.
CREATE OR REPLACE FUNCTION geodb._thinned(box geometry, wanted text, per_cell integer)
RETURNS TABLE (photo_id bigint, ref text, located text, radius_m real, title text, tags text[],
               url text, source text, geom geometry)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    width  float8 := ST_XMax(box) - ST_XMin(box);
    height float8 := ST_YMax(box) - ST_YMin(box);
    most   integer := 1024 * per_cell;
    across integer := CASE WHEN geodb._is_router() THEN 8 ELSE 32 END;  -- Each is a round trip.
    kind   text;
    cells  integer;
BEGIN
    IF wanted NOT IN ('known', 'estimated', 'all') THEN
        PERFORM geodb._refuse(format('A photo cannot be located as %L.', wanted),
                              'Choose known, estimated or all.');
    END IF;
    FOREACH kind IN ARRAY '{known,estimated}'::text[] LOOP
        CONTINUE WHEN wanted NOT IN (kind, 'all');
        SELECT CASE WHEN count(*) > most THEN across ELSE 1 END INTO cells
        FROM (SELECT FROM geodb.photo_location l
              WHERE l.located = kind AND l.geom && box LIMIT most + 1) few;
        RETURN QUERY
        SELECT DISTINCT ON (p.photo_id) p.*
        FROM generate_series(0, cells - 1) i, generate_series(0, cells - 1) j, LATERAL (
            SELECT * FROM geodb.photo_location l
            WHERE l.located = kind AND l.geom && ST_MakeEnvelope(
                ST_XMin(box) + width * i / cells, ST_YMin(box) + height * j / cells,
                ST_XMin(box) + width * (i + 1) / cells, ST_YMin(box) + height * (j + 1) / cells, 4326)
            LIMIT most / (cells * cells)) p;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION geodb.photo_tile(z integer, x integer, y integer, located text DEFAULT 'all')
RETURNS bytea LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    box geometry := geodb._tile_box(z, x, y, 1 / 64.0);
BEGIN
    RETURN (SELECT ST_AsMVT(features, 'photos', 4096, 'geom', 'id') FROM (
        SELECT photo_id AS id, photo_id, ref, p.located, radius_m, left(title, 200) AS title,
               left(array_to_string(tags, ', '), 200) AS tags, url,
               ST_AsMVTGeom(ST_Transform(geom, 3857), ST_TileEnvelope(z, x, y)) AS geom
        FROM geodb._thinned(box, $4, 2) p) features);
END $$;
COMMENT ON FUNCTION geodb.photo_tile IS
    '{"description": "Photos, thinned evenly to 2,048 known and 2,048 estimated ones a tile."}';

CREATE OR REPLACE FUNCTION geodb.region_tile(
    z integer, x integer, y integer, confidence float8 DEFAULT 0.9, photo_id bigint DEFAULT 0
) RETURNS bytea LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    box    geometry := geodb._tile_box(z, x, y, 1 / 64.0);
    grade  float8 := geodb._grade(confidence);
    chosen bigint[] := ARRAY[photo_id];
BEGIN
    IF photo_id = 0 THEN
        chosen := ARRAY(SELECT r.photo_id FROM geodb.photo_region r
                        WHERE r.confidence = grade AND geom && box LIMIT 501);
    END IF;
    IF cardinality(chosen) > 500 THEN
        chosen := (ARRAY(SELECT p.photo_id FROM geodb._thinned(box, 'estimated', 1) p
                         ORDER BY hashint8(p.photo_id)) || chosen)[1:500];
    END IF;
    RETURN (SELECT ST_AsMVT(features, 'regions', 4096, 'geom', 'id') FROM (
        SELECT id, r.photo_id, r.confidence, ref, geodb._in_tile(geom, box, ST_TileEnvelope(z, x, y)) AS geom
        FROM geodb.photo_region r
        WHERE r.photo_id = ANY (chosen) AND ($5 <> 0 OR r.confidence = grade)
        ORDER BY r.confidence DESC) features);
END $$;
COMMENT ON FUNCTION geodb.region_tile IS
    '{"description": "The four regions of one photo, or else up to 500 at one confidence."}';

CREATE OR REPLACE FUNCTION geodb.area_tile(z integer, x integer, y integer, level integer DEFAULT 0)
RETURNS bytea LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    box geometry := geodb._tile_box(z, x, y, 1 / 64.0);
BEGIN
    RETURN (SELECT ST_AsMVT(features, 'areas', 4096, 'geom', 'id') FROM (
        SELECT id, a.level, name, voices, expected, tags,
               geodb._in_tile(geom, box, ST_TileEnvelope(z, x, y)) AS geom
        FROM (SELECT * FROM geodb.area_layer a WHERE geom && box
              AND CASE $4 WHEN 0 THEN from_zoom <= z AND to_zoom >= z ELSE a.level = $4 END
              ORDER BY voices DESC, id LIMIT 1000) a) features);
END $$;
COMMENT ON FUNCTION geodb.area_tile IS
    '{"description": "Up to 1,000 areas of one level, or else of a size that suits the zoom."}';

CREATE OR REPLACE FUNCTION geodb.density_tile(z integer, x integer, y integer)
RETURNS bytea LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    box geometry := geodb._tile_box(z, x, y, 0);
BEGIN
    RETURN (SELECT ST_AsMVT(features, 'density') FROM (
        SELECT known, expected, ST_AsMVTGeom(cell, ST_TileEnvelope($1, $2, $3), buffer => 0) AS geom,
               (known + expected) * 1e6 / ST_Area(cell)
                   * cosh(ST_Y(ST_Centroid(cell)) / 6378137) ^ 2 AS per_km2
        FROM (SELECT zoom - finer AS zoom, d.x >> finer AS across, d.y >> finer AS down,
                     sum(known) AS known, sum(expected) AS expected
              FROM geodb.density d, greatest(zoom - z - 6, 0) finer
              WHERE geom && box GROUP BY 1, 2, 3) merged,
             ST_TileEnvelope(zoom, across, down) cell) features);
END $$;
COMMENT ON FUNCTION geodb.density_tile IS
    '{"description": "Known and expected photos, in at most 64 by 64 cells a tile."}';

CREATE OR REPLACE FUNCTION geodb.tile(z integer, x integer, y integer, query json DEFAULT '{}')
RETURNS bytea LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    CASE coalesce(query ->> 'layer', 'photos')
    WHEN 'photos' THEN
        RETURN geodb.photo_tile(z, x, y, coalesce(query ->> 'located', 'all'));
    WHEN 'regions' THEN
        RETURN geodb.region_tile(z, x, y, coalesce((query ->> 'confidence')::float8, 0.9),
                                 coalesce((query ->> 'photo_id')::bigint, 0));
    WHEN 'areas' THEN
        RETURN geodb.area_tile(z, x, y, coalesce((query ->> 'level')::integer, 0));
    WHEN 'density' THEN
        RETURN geodb.density_tile(z, x, y);
    ELSE
        PERFORM geodb._refuse(format('There is no tile layer %L.', query ->> 'layer'),
                              'Choose photos, regions, areas or density.');
    END CASE;
END $$;
COMMENT ON FUNCTION geodb.tile IS
    '{"description": "Any of the tiles for Martin: ?layer=photos, regions, areas or density."}';
