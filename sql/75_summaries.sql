-- Summaries of a photo's evidence (Van Laere et al., sections 5.2 and 5.3).

CREATE OR REPLACE FUNCTION geodb.finest_area(
    photo_id bigint, confidence float8 DEFAULT 0.9, measure text DEFAULT 'belief'
) RETURNS TABLE (area_id integer, level smallint, value float8, geom geometry)
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    WITH RECURSIVE lineage (model, id) AS (
        SELECT model_id, f.area_id
        FROM geodb.photo_mass m JOIN geodb.state USING (model_id), geodb._focal(m.mass) f
        WHERE m.photo_id = $1
        UNION
        SELECT model, a.parent_id FROM lineage l JOIN geodb.area a ON (a.model_id, a.id) = (model, l.id)
    )
    SELECT a.id, (SELECT level FROM geodb.area WHERE model_id = model AND id = a.id), value, a.geom
    FROM geodb.mass($1) evidence, geodb._lane(measure) lane,
         geodb._fraction('confidence', confidence) needed,
         lineage, geodb._areas(model, ARRAY[lineage.id]) a,
         LATERAL (SELECT (geodb._measures(evidence, a.geom))[lane + 1] AS value OFFSET 0) v
    WHERE a.id <> 0 AND value >= needed
    ORDER BY ST_Area(a.geom), value DESC LIMIT 1
$$;
COMMENT ON FUNCTION geodb.finest_area IS
    'The smallest area in which a photo reaches a confidence. No row if only the whole Earth does.';

CREATE OR REPLACE FUNCTION geodb.possibility(photo_id bigint, point geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
    SELECT coalesce(avg(ST_Intersects(geodb._outline(twkb), there)::integer)::float8,
                    geodb.contour($1, point))
    FROM geodb._point(point) there, geodb.photo_mass m JOIN geodb.state USING (model_id),
         unnest(ARRAY[region_50, region_75, region_90, region_95]) twkb
    WHERE m.photo_id = $1
$$;
COMMENT ON FUNCTION geodb.possibility IS
    'The share of a photo''s nested regions that hold a point (equation 19).';

CREATE OR REPLACE FUNCTION geodb.contour(photo_id bigint, point geometry)
RETURNS float8 LANGUAGE sql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
    SELECT sum(f.mass * ST_Intersects(f.geom, there)::integer)
    FROM geodb._point(point) there, unnest(geodb.mass($1)) f
$$;
COMMENT ON FUNCTION geodb.contour IS 'The plausibility that a photo was taken at a point.';
