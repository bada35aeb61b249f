-- Belief, plausibility and probability of stored estimates.
--
-- All three come from one integer sum with a lane of 21 bits for each, so they are exact, and are
-- the same here and in geodb/belief/packing.py. sql/python/ replaces _sum and _sums for speed.

CREATE OR REPLACE FUNCTION geodb._lane(measure text)
RETURNS integer LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    lane integer := array_position('{belief,plausibility,probability}', lower(measure)) - 1;
BEGIN
    IF lane IS NULL THEN
        PERFORM geodb._refuse(format('There is no measure %L.', measure),
                              'Choose belief, plausibility or probability.');
    END IF;
    RETURN lane;
END $$;

CREATE OR REPLACE FUNCTION geodb._value(sum bigint, lane integer)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (sum >> (21 * lane) & 2097151) / 1048576::float8
$$;

CREATE OR REPLACE FUNCTION geodb._focal(mass bytea)
RETURNS TABLE (area_id integer, spread boolean, units integer, code integer)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 40 AS $$
    SELECT code >> 1, get_byte(mass, i) & 1 = 1, get_byte(mass, i + 4) | (get_byte(mass, i + 5) << 8), code
    FROM (SELECT i, get_byte(mass, i) | (get_byte(mass, i + 1) << 8) | (get_byte(mass, i + 2) << 16)
                    | (get_byte(mass, i + 3) << 24) AS code
          FROM (SELECT generate_series(0, length(mass) - 1, 6)) entry (i)) decoded
$$;

CREATE OR REPLACE FUNCTION geodb._areas(model integer, area_ids integer[])
RETURNS TABLE (id integer, geom geometry, points geometry) LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT id, geom, points FROM geodb.area WHERE model_id = model AND id = ANY (area_ids)
    UNION ALL
    SELECT a.id, a.geom, a.points
    FROM (SELECT DISTINCT unnest(area_ids)) once (wanted)
    JOIN geodb.toponym_area a ON (a.toponym_id, a.disc) = ((-1 - wanted) / 4, (-1 - wanted) % 4)
    WHERE wanted < 0
$$;

-- Most of the areas that photos near a region have mass on are far away. An index says which.
CREATE OR REPLACE FUNCTION geodb._areas_near(model integer, region geometry)
RETURNS SETOF integer LANGUAGE sql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET enable_seqscan = off AS $$
    SELECT id FROM (SELECT id, model_id FROM geodb.area WHERE geom && region OFFSET 0) near
    WHERE model_id = model
$$;

-- Every territory, and the towns whose widest disc may meet a region's box.
CREATE OR REPLACE FUNCTION geodb._toponyms_near(region geometry)
RETURNS SETOF integer LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    SELECT id
    FROM (SELECT ST_XMin(region) AS west, ST_XMax(region) AS east,
                 ST_YMin(region) AS south, ST_YMax(region) AS north OFFSET 0) box,
         (SELECT id, kind, ST_X(geom) AS lon, ST_Y(geom) AS lat, radius_m / 4500 AS reach
          FROM geodb.toponym) t
    WHERE kind <> 'town'
       OR lat BETWEEN south - reach AND north + reach
          AND least(greatest(west - lon, lon - east), 360 - greatest(east - lon, lon - west))
              <= reach / cosd(lat)
$$;

-- For each area that meets the region, the 32nds of its sample that are inside.
CREATE OR REPLACE FUNCTION geodb._shares(model integer, region geometry, area_ids integer[])
RETURNS TABLE (area_id integer, share integer) LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    IF cardinality(area_ids) > 1000 THEN
        area_ids := ARRAY(SELECT id FROM unnest(area_ids) id WHERE id < 0
                          OR id IN (SELECT * FROM geodb._areas_near(model, region)));
    END IF;
    RETURN QUERY
    WITH met AS MATERIALIZED (
        SELECT id, ST_Covers(region, geom) AS whole
        FROM (SELECT id, geom FROM geodb._areas(model, area_ids) OFFSET 0) footprints
        WHERE ST_Intersects(region, geom)
    )
    SELECT id, 32 FROM met WHERE whole
    UNION ALL
    SELECT id, CASE
        -- Only a region that leaves nothing out holds all of the Earth.
        WHEN id <> 0 AND ST_Covers(region, points) THEN 32
        WHEN ST_Intersects(region, points) THEN
            (SELECT least(32 * count(*) / ST_NumGeometries(points), 31)::integer
             FROM ST_DumpPoints(points) point WHERE ST_Intersects(region, point.geom))
        ELSE 0 END
    FROM (SELECT id, points FROM geodb._areas(model, ARRAY(SELECT id FROM met WHERE NOT whole))
          OFFSET 0) cut;
END $$;

CREATE OR REPLACE FUNCTION geodb._coefficient(share integer, spread boolean)
RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN spread OR share = 32 THEN share ELSE 0 END
           | (32::bigint << 21) | (share::bigint << 42)
$$;

CREATE OR REPLACE FUNCTION geodb._sum_without_estimate(photo_id bigint, region geometry)
RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    known geometry;
BEGIN
    SELECT geom INTO known FROM geodb.photo WHERE id = photo_id;
    IF NOT FOUND THEN
        PERFORM geodb._refuse(format('There is no photo with id %s.', photo_id),
                              'Give an id from geodb.photo, not a ref.');
    ELSIF known IS NULL THEN
        PERFORM geodb.current_model();
        IF geodb._is_router() THEN
            PERFORM FROM geodb._in_step;
        END IF;
        RAISE WARNING 'Photo % is not scored yet.', photo_id USING HINT = 'Run geodb score.';
    END IF;
    RETURN ST_Intersects(region, known)::integer * 32768 * geodb._coefficient(32, true);
END $$;

CREATE OR REPLACE FUNCTION geodb._sum(photo_id bigint, ewkb bytea, snapshot bytea)
RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL UNSAFE STRICT SET search_path FROM CURRENT AS $$
DECLARE
    region geometry := geodb._region(ewkb::geometry);
    stored record;
BEGIN
    SELECT m.model_id, m.mass INTO stored
    FROM geodb.photo_mass m JOIN geodb.state USING (model_id) WHERE m.photo_id = _sum.photo_id;
    IF NOT FOUND THEN
        RETURN geodb._sum_without_estimate(photo_id, region);
    END IF;
    RETURN (SELECT coalesce(sum(units * geodb._coefficient(share, spread)), 0)
            FROM geodb._focal(stored.mass)
            JOIN geodb._shares(stored.model_id, region,
                               ARRAY(SELECT area_id FROM geodb._focal(stored.mass))) USING (area_id));
END $$;

-- Equal for two calls only if they see the same rows. Empty where that cannot be told.
-- A router sees its shards as they were when its transaction first read them.
CREATE OR REPLACE FUNCTION geodb._snapshot()
RETURNS bytea LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT CASE WHEN pg_current_xact_id_if_assigned() IS NULL AND NOT pg_is_in_recovery()
                THEN pg_snapshot_send(pg_current_snapshot()) || timestamptz_send(now()) ELSE '' END
$$;

-- These three are inlined, so a constant region is turned into bytes once for a whole query.
CREATE OR REPLACE FUNCTION geodb.belief(photo_id bigint, region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb._value(geodb._sum(photo_id, region::bytea, geodb._snapshot()), 0)
$$;
COMMENT ON FUNCTION geodb.belief(bigint, geometry) IS
    'How strongly the evidence puts a photo in a region: a lower bound on the probability.';

CREATE OR REPLACE FUNCTION geodb.plausibility(photo_id bigint, region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb._value(geodb._sum(photo_id, region::bytea, geodb._snapshot()), 1)
$$;
COMMENT ON FUNCTION geodb.plausibility(bigint, geometry) IS
    'How far the evidence allows a photo to be in a region: an upper bound on the probability.';

CREATE OR REPLACE FUNCTION geodb.probability(photo_id bigint, region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb._value(geodb._sum(photo_id, region::bytea, geodb._snapshot()), 2)
$$;
COMMENT ON FUNCTION geodb.probability(bigint, geometry) IS
    'The probability that a photo is in a region, sharing uncommitted mass as photos usually fall.';
