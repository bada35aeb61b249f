-- Finding the photos in a region. geodb/belief/keys.py says why the keys miss none.

-- A range for each row of cells. For a router each is a round trip, so it asks for all rows at once,
-- and the low 14 bits of a range's ends then bound the columns.
CREATE OR REPLACE FUNCTION geodb._key_ranges(region geometry, by_row boolean)
RETURNS TABLE (low integer, high integer)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100 SET search_path FROM CURRENT AS $$
    SELECT (grade << 27) | (row << 14) | (greatest(west - (1 << grade), 0) >> shift),
           (grade << 27) | (CASE WHEN by_row THEN row ELSE north >> shift END << 14) | (east >> shift)
    FROM (SELECT floor((ST_XMin(region) + 180) * 32)::integer AS west,
                 floor((ST_XMax(region) + 180) * 32)::integer AS east,
                 floor((ST_YMin(region) + 90) * 32)::integer AS south,
                 floor((ST_YMax(region) + 90) * 32)::integer AS north OFFSET 0) box,
         generate_series(0, 14) grade, greatest(grade - 2, 0) shift,
         generate_series(greatest(south - (1 << grade), 0) >> shift, north >> shift,
                         CASE WHEN by_row THEN 1 ELSE 16384 END) row
$$;

-- The narrowest key that is complete for a query, or 'none'. Two keys leave the Earth's mass out,
-- so the most that it can add comes off the threshold.
CREATE OR REPLACE FUNCTION geodb._key_for(
    model integer, region geometry, lane integer, threshold float8
) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    earth float8 := (SELECT coalesce(max(geodb._value(32768 * geodb._coefficient(share, false), lane)), 0)
                     FROM geodb._shares(model, region, '{0}'));
BEGIN
    RETURN CASE WHEN threshold - earth >= 0.5 THEN 'belief'
                WHEN threshold >= 0.5 THEN 'plausibility'
                WHEN threshold - earth >= 0.09375 THEN 'probability'
                ELSE 'none' END;
END $$;

-- OFFSET 0 keeps each range an index scan, whatever the statistics say.
CREATE OR REPLACE FUNCTION geodb._candidates(model integer, region geometry, key text)
RETURNS TABLE (photo_id bigint, mass bytea) LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT found.* FROM geodb._key_ranges(region, NOT geodb._is_router()), LATERAL (
        SELECT photo_id, mass FROM geodb.photo_mass
        WHERE key = 'belief' AND model_id = model AND belief_key BETWEEN low AND high
          AND belief_key & 16383 BETWEEN low & 16383 AND high & 16383
        UNION ALL
        SELECT photo_id, mass FROM geodb.photo_mass
        WHERE key = 'plausibility' AND model_id = model AND plausibility_key BETWEEN low AND high
          AND plausibility_key & 16383 BETWEEN low & 16383 AND high & 16383
        UNION ALL
        SELECT photo_id, mass FROM geodb.photo_mass
        WHERE key = 'probability' AND model_id = model AND probability_key BETWEEN low AND high
          AND probability_key & 16383 BETWEEN low & 16383 AND high & 16383
        OFFSET 0) found
    WHERE key NOT IN ('none', 'unplaced too')
    UNION ALL
    SELECT photo_id, mass FROM geodb.photo_mass
    WHERE key IN ('none', 'unplaced too') AND model_id = model
      AND (radius_m IS NOT NULL OR key = 'unplaced too')
$$;

-- The coefficient of each code of a model's areas, as far as the first 2,000 that are near a region.
CREATE OR REPLACE FUNCTION geodb._coefficients(model integer, region geometry)
RETURNS bigint[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    near     integer[] := ARRAY(SELECT * FROM geodb._areas_near(model, region) ORDER BY 1 LIMIT 2001);
    size     integer := coalesce(near[2001], (SELECT areas FROM geodb.model WHERE id = $1));
    coefficients bigint[] := array_fill(0::bigint, ARRAY[2 * size], '{0}');
    area     record;
BEGIN
    FOR area IN SELECT * FROM geodb._shares(model, region, near[:2000]) LOOP
        coefficients[2 * area.area_id] := geodb._coefficient(area.share, false);
        coefficients[2 * area.area_id + 1] := geodb._coefficient(area.share, true);
    END LOOP;
    RETURN coefficients;
END $$;

-- Areas without a coefficient count as inside at first, and are judged only for photos that may pass.
CREATE OR REPLACE FUNCTION geodb._sums(
    model integer, ewkb bytea, key text, lane integer, threshold float8,
    OUT photo_ids bigint[], OUT sums bigint[]
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    region   geometry := ewkb;
    coefficients bigint[] := geodb._coefficients(model, region);
    inside   bigint := geodb._coefficient(32, true);
BEGIN
    WITH possible AS MATERIALIZED (
        SELECT * FROM (
            SELECT *, (SELECT sum(units * coalesce(coefficients[code], inside))::bigint
                       FROM geodb._focal(mass)) AS most
            FROM geodb._candidates(model, region, key) OFFSET 0) bounded
        WHERE geodb._value(most, lane) >= threshold
    ), unjudged AS MATERIALIZED (
        SELECT photo_id, area_id, spread, units FROM possible, geodb._focal(mass)
        WHERE coefficients[code] IS NULL
    ), shares AS MATERIALIZED (
        SELECT * FROM geodb._shares(model, region, ARRAY(SELECT DISTINCT area_id FROM unjudged))
    ), summed AS (
        SELECT photo_id, sum(most)::bigint AS sum FROM (
            SELECT photo_id, most FROM possible
            UNION ALL
            SELECT photo_id, units * (coalesce(geodb._coefficient(share, spread), 0) - inside)
            FROM unjudged LEFT JOIN shares USING (area_id)) parts
        GROUP BY photo_id
    )
    SELECT array_agg(photo_id), array_agg(sum) INTO photo_ids, sums
    FROM summed WHERE geodb._value(sum, lane) >= threshold;
END $$;

CREATE OR REPLACE FUNCTION geodb.photos_in(
    region geometry, threshold float8 DEFAULT 0.9, measure text DEFAULT 'belief',
    include_unplaced boolean DEFAULT false
) RETURNS TABLE (photo_id bigint, ref text, belief float8, plausibility float8, probability float8)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path FROM CURRENT
-- Either would take longer to start than the query takes.
SET jit = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    lane    integer := geodb._lane(measure);
    model   integer := (SELECT model_id FROM geodb.state);
    waiting bigint := geodb.pending_count();
    key     text := 'unplaced too';
    ids     bigint[];
    sums    bigint[];
BEGIN
    threshold := geodb._fraction('threshold', threshold);
    region := geodb._region(region);
    IF model IS NULL AND EXISTS (SELECT FROM geodb.photo WHERE geom IS NULL) THEN
        PERFORM geodb.current_model();
    ELSIF waiting > 0 THEN
        RAISE WARNING '% photos are not scored yet, and are left out.', waiting
        USING HINT = 'Run geodb score.';
    END IF;

    -- Telling shards what to find counts as a write. Without it, the rest reads their candidates.
    IF geodb._is_router() AND current_setting('transaction_read_only') = 'off' THEN
        RETURN QUERY SELECT * FROM geodb._search_shards(region, threshold, measure, include_unplaced);
        RETURN;
    END IF;

    RETURN QUERY EXECUTE
        'SELECT id, ref COLLATE "default", 1::float8, 1::float8, 1::float8
         FROM geodb.photo WHERE geom IS NOT NULL AND ST_Intersects($1, geom)
         UNION ALL
         SELECT id, ref, 0, 0, 0
         FROM geodb.photo WHERE $2 = 0 AND NOT ST_Intersects($1, geom)' USING region, threshold;

    IF model IS NOT NULL THEN
        IF include_unplaced IS NOT TRUE THEN
            key := geodb._key_for(model, region, lane, threshold);
        END IF;
        SELECT * INTO ids, sums FROM geodb._sums(model, region::bytea, key, lane, threshold);
        RETURN QUERY  -- A full join is never a nested loop, however few rows are expected.
        SELECT hit.id, p.ref COLLATE "default", geodb._value(sum, 0), geodb._value(sum, 1), geodb._value(sum, 2)
        FROM unnest(ids, sums) hit (id, sum)
        FULL JOIN (SELECT id, photo.ref FROM geodb.photo WHERE id = ANY (ids)) p USING (id);
    END IF;
END $$;
COMMENT ON FUNCTION geodb.photos_in IS
    'The photos whose belief, plausibility or probability of being in a region reaches a threshold. '
    'A region in any SRID means what it covers on that map. '
    'A known location counts 1 or 0. Photos without evidence are left out unless include_unplaced.';

CREATE OR REPLACE FUNCTION geodb.photos_near(
    centre geometry, radius_m float8, threshold float8 DEFAULT 0.9, measure text DEFAULT 'belief',
    include_unplaced boolean DEFAULT false
) RETURNS TABLE (photo_id bigint, ref text, belief float8, plausibility float8, probability float8)
LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT * FROM geodb.photos_in(geodb.circle(centre, radius_m), threshold, measure, include_unplaced)
$$;
COMMENT ON FUNCTION geodb.photos_near IS 'photos_in for the circle of so many metres around a point.';
