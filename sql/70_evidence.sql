-- Mass functions as values, so that a photo's evidence can be combined with your own.
-- Equation numbers are those of Van Laere, Schockaert and Dhoedt (2012).

DO $$ BEGIN
    CREATE TYPE geodb.focal AS (mass float8, geom geometry, points geometry, spread boolean);
EXCEPTION WHEN duplicate_object THEN
END $$;
COMMENT ON TYPE geodb.focal IS
    'A focal set; geodb.focal[] is a mass function. points, if any, show where in geom photos fall. '
    'Mass that is spread is shared among the points; other mass is uncommitted.';

CREATE OR REPLACE FUNCTION geodb._earth()
RETURNS geometry LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    SELECT ST_MakeEnvelope(-180, -90, 180, 90, 4326)
$$;

CREATE OR REPLACE FUNCTION geodb._unpack_mass(model integer, packed bytea)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT array_agg((units / 32768::float8, CASE id WHEN 0 THEN geodb._earth() ELSE geom END,
                      CASE WHEN id <> 0 THEN points END, spread)::geodb.focal ORDER BY units DESC, id)
    FROM geodb._focal(packed)
    JOIN geodb._areas(model, ARRAY(SELECT area_id FROM geodb._focal(packed))) ON id = area_id
    WHERE units > 0
$$;

CREATE OR REPLACE FUNCTION geodb.mass(photo_id bigint)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
    SELECT coalesce(
        (SELECT geodb._unpack_mass(model_id, m.mass)
         FROM geodb.photo_mass m JOIN geodb.state USING (model_id) WHERE m.photo_id = $1),
        (SELECT ARRAY[(1, ST_Expand(geom, 1e-9), geom, true)::geodb.focal]
         FROM geodb._sum_without_estimate($1, NULL), geodb.photo WHERE id = $1 AND geom IS NOT NULL))
$$;
COMMENT ON FUNCTION geodb.mass(bigint) IS 'A photo''s mass function. A known location has all the mass.';

CREATE OR REPLACE FUNCTION geodb.mass(tags text[], title text DEFAULT NULL, caption text DEFAULT NULL)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb._unpack_mass((found ->> 'model_id')::integer, decode(found ->> 'mass', 'hex'))
    FROM geodb._ask('locate', tags, title, caption) found
$$;
COMMENT ON FUNCTION geodb.mass(text[], text, text) IS 'The mass function of a set of tags.';

CREATE OR REPLACE FUNCTION geodb.mass(tags text)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb.mass(tags::text[])
$$;
COMMENT ON FUNCTION geodb.mass(text) IS 'The same for a bare literal, such as ''{nyc,bridge}''.';

CREATE OR REPLACE FUNCTION geodb.discount(evidence geodb.focal[], reliability float8)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL SAFE STRICT AS $$
    SELECT array_agg(f) FROM geodb._fraction('strength', reliability) kept, LATERAL (
        SELECT (mass * kept, geom, points, spread)::geodb.focal FROM unnest(evidence)
        UNION ALL SELECT (1 - kept, geodb._earth(), NULL, false)::geodb.focal) discounted (f)
    WHERE (f).mass > 0
$$;
COMMENT ON FUNCTION geodb.discount IS 'Keep a share of each mass, and leave the rest to the Earth.';

CREATE OR REPLACE FUNCTION geodb.mass(region geometry, strength float8)
RETURNS geodb.focal[] LANGUAGE sql STABLE PARALLEL UNSAFE STRICT AS $$
    SELECT geodb.discount(ARRAY[(1, geodb._region(region), NULL, false)::geodb.focal], strength)
$$;
COMMENT ON FUNCTION geodb.mass(geometry, float8) IS 'Your own evidence: "in this region, so sure".';

CREATE OR REPLACE FUNCTION geodb._points_in(points geometry, region geometry)
RETURNS geometry LANGUAGE sql IMMUTABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
    SELECT ST_Collect(geom) FROM ST_DumpPoints(points) WHERE ST_Intersects(region, geom)
$$;

-- The intersection of two focal sets. Its mass is the share of their product that falls there.
CREATE OR REPLACE FUNCTION geodb._intersection(a geodb.focal, b geodb.focal)
RETURNS geodb.focal LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    common geometry := CASE WHEN ST_Covers(b.geom, a.geom) THEN a.geom
                            WHEN ST_Covers(a.geom, b.geom) THEN b.geom
                            ELSE ST_CollectionExtract(ST_Intersection(a.geom, b.geom), 3) END;
    of_a   geometry := geodb._points_in(a.points, common);
    of_b   geometry := geodb._points_in(b.points, common);
    share  float8 := (
        SELECT avg(coalesce(ST_NPoints(kept), 0)::float8 / ST_NPoints(points))
        FROM (VALUES (a.spread, a.points, of_a), (b.spread, b.points, of_b)) f (spread, points, kept)
        WHERE spread);
BEGIN
    RETURN (CASE WHEN ST_IsEmpty(common) THEN 0 ELSE coalesce(share, 1) END::float8, common,
            coalesce(CASE WHEN b.spread THEN of_b END, of_a, of_b), share IS NOT NULL);
END $$;

CREATE OR REPLACE FUNCTION geodb.combine(a geodb.focal[], b geodb.focal[], rule text DEFAULT 'dempster')
RETURNS geodb.focal[] LANGUAGE plpgsql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
DECLARE
    combined geodb.focal[];
BEGIN
    rule := translate(lower(rule), '_ ', '--');
    IF rule NOT IN ('dempster', 'yager', 'dubois-prade', 'conjunctive') THEN
        PERFORM geodb._refuse(format('There is no rule %L.', rule),
                              'Choose dempster, yager, dubois-prade or conjunctive.');
    END IF;
    WITH pairs AS MATERIALIZED (
        SELECT x, y, x.mass * y.mass AS product, geodb._intersection(x, y) AS common
        FROM unnest(a) x, unnest(b) y
    ), shared AS (
        SELECT product * (common).mass AS mass, (common).geom, (common).points, (common).spread
        FROM pairs WHERE (common).mass > 0
        UNION ALL  -- The rules differ only in where the conflict goes (equations 9, 11, 13 and 15).
        SELECT product * (1 - (common).mass),
               CASE rule WHEN 'yager' THEN geodb._earth()
                         WHEN 'dubois-prade' THEN ST_Union((x).geom, (y).geom)
                         ELSE 'SRID=4326;POLYGON EMPTY' END,
               CASE WHEN rule = 'dubois-prade' AND (x).points IS NOT NULL AND (y).points IS NOT NULL
                    THEN ST_CollectionExtract(ST_Collect((x).points, (y).points), 1) END, false
        FROM pairs WHERE (common).mass < 1 AND rule <> 'dempster'
    ), merged AS (
        SELECT sum(mass) / sum(sum(mass)) OVER () AS mass, geom, points, spread
        FROM shared WHERE mass > 0 GROUP BY geom, points, spread
    )
    SELECT array_agg((mass, geom, points, spread)::geodb.focal ORDER BY mass DESC) INTO combined
    FROM merged;
    IF combined IS NULL THEN
        PERFORM geodb._refuse('The two mass functions contradict each other wholly.',
                              'Weaken one with geodb.discount, or use the rule yager.', '22012');
    END IF;
    RETURN combined;
END $$;
COMMENT ON FUNCTION geodb.combine IS
    'Combine two mass functions by the rule dempster, yager or dubois-prade. For Yager''s rule over '
    'several, use conjunctive, which keeps the conflict on the empty set, for all but the last.';

CREATE OR REPLACE FUNCTION geodb._measures(evidence geodb.focal[], region geometry)
RETURNS float8[] LANGUAGE sql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
    SELECT ARRAY[least(coalesce(sum(mass * share) FILTER (WHERE spread OR share = 1), 0), 1),
                 least(coalesce(sum(mass), 0), 1), least(coalesce(sum(mass * share), 0), 1)]
    FROM unnest(evidence), LATERAL (SELECT CASE
        WHEN ST_Covers(region, coalesce(points, geom)) THEN 1
        WHEN points IS NOT NULL THEN
            coalesce(ST_NPoints(geodb._points_in(points, region)), 0)::float8 / ST_NPoints(points)
        -- EPSG:6933 is an equal-area projection. Overlay leaves slivers along a shared border.
        ELSE round((ST_Area(ST_Transform(ST_Intersection(geom, region), 6933))
                    / ST_Area(ST_Transform(geom, 6933)))::numeric, 12)::float8
    END AS share OFFSET 0) inside
    WHERE ST_Intersects(region, geom) AND (share > 0 OR NOT ST_Touches(region, geom))
$$;

CREATE OR REPLACE FUNCTION geodb.belief(evidence geodb.focal[], region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE STRICT AS $$
    SELECT (geodb._measures(evidence, geodb._region(region)))[1]
$$;
COMMENT ON FUNCTION geodb.belief(geodb.focal[], geometry) IS 'The belief of a region under a mass function.';

CREATE OR REPLACE FUNCTION geodb.plausibility(evidence geodb.focal[], region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE STRICT AS $$
    SELECT (geodb._measures(evidence, geodb._region(region)))[2]
$$;
COMMENT ON FUNCTION geodb.plausibility(geodb.focal[], geometry) IS
    'The plausibility of a region under a mass function.';

CREATE OR REPLACE FUNCTION geodb.probability(evidence geodb.focal[], region geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL UNSAFE STRICT AS $$
    SELECT (geodb._measures(evidence, geodb._region(region)))[3]
$$;
COMMENT ON FUNCTION geodb.probability(geodb.focal[], geometry) IS
    'The pignistic probability of a region: by each focal set''s points, or else by its surface.';
