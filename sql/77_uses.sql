-- Other uses of a model (Van Laere et al., sections 5 and 7.2).
--
-- `placed` is a tag set's estimate, from geodb._ask or, without PL/Python, from the client.

-- The least confidence that has a region and is no less than the one wanted.
CREATE OR REPLACE FUNCTION geodb._grade(confidence float8)
RETURNS float8 LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF geodb._fraction('confidence', confidence) > 0.95 THEN
        PERFORM geodb._refuse(format('No region has a confidence of %s.', confidence),
                              'Choose 0.5, 0.75, 0.9 or 0.95.');
    END IF;
    RETURN (SELECT min(grade) FROM unnest('{0.5,0.75,0.9,0.95}'::float8[]) grade WHERE grade >= confidence);
END $$;

CREATE OR REPLACE FUNCTION geodb._nested(placed jsonb)
RETURNS TABLE (confidence float8, geom geometry) LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT r.* FROM geodb._unpack(placed) e,
         unnest('{0.5,0.75,0.9,0.95}'::float8[], ARRAY[region_50, region_75, region_90, region_95]) r
    WHERE e.geom IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION geodb._frame(
    region geometry, width integer, height integer, OUT lon float8, OUT lat float8, OUT zoom float8,
    OUT west float8, OUT south float8, OUT east float8, OUT north float8
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    bottom float8;
    top    float8;
BEGIN
    IF (width > 0 AND height > 0) IS NOT TRUE THEN
        PERFORM geodb._refuse(format('A map cannot be %s by %s.', width, height), 'Give its pixels.');
    END IF;
    region := coalesce(region, geodb._earth());
    -- Start at the part from which the way east over all the others is shortest.
    WITH part AS (SELECT ST_XMin(geom) AS low, ST_XMax(geom) AS high FROM ST_Dump(region))
    SELECT a.low, max(b.high + CASE WHEN b.low < a.low THEN 360 ELSE 0 END) AS reach INTO west, east
    FROM part a, part b GROUP BY a.low
    ORDER BY max(b.high + CASE WHEN b.low < a.low THEN 360 ELSE 0 END) - a.low, a.low LIMIT 1;
    east := least(east, west + 360);
    south := ST_YMin(region);
    north := ST_YMax(region);
    bottom := asinh(tand(least(greatest(south, -85.05), 85)));
    top := asinh(tand(greatest(least(north, 85.05), -85)));
    lon := (west + east) / 2 - CASE WHEN west + east > 360 THEN 360 ELSE 0 END;
    lat := atand(sinh((bottom + top) / 2));
    zoom := least(greatest(floor(100 * ln(least(
        width * 360.0 / greatest(east - west, 1e-9),
        height * 2 * pi() / greatest(top - bottom, 1e-9)) / 256) / ln(2)) / 100, 0), 19);
END $$;

CREATE OR REPLACE FUNCTION geodb._viewport(placed jsonb, confidence float8, width integer, height integer)
RETURNS TABLE (lon float8, lat float8, zoom float8, west float8, south float8, east float8, north float8)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT frame.* FROM geodb._grade($2) grade LEFT JOIN geodb._nested(placed) r ON r.confidence = grade,
                        geodb._frame(r.geom, width, height) frame
$$;

CREATE OR REPLACE FUNCTION geodb.viewport(
    tags text[], confidence float8 DEFAULT 0.9, width integer DEFAULT 1024, height integer DEFAULT 768
) RETURNS TABLE (lon float8, lat float8, zoom float8, west float8, south float8, east float8, north float8)
LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT * FROM geodb._viewport(geodb._ask('locate', tags, NULL, NULL), confidence, width, height)
$$;
COMMENT ON FUNCTION geodb.viewport IS
    'The centre and zoom (of 256-pixel tiles) at which a map shows a photo with these tags, with so '
    'much confidence. Without evidence it is the world. Across the antimeridian, east exceeds 180.';

CREATE OR REPLACE FUNCTION geodb._heat_map(placed jsonb)
RETURNS TABLE (possibility float8, geom geometry)
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    SELECT * FROM (
        SELECT (5 - rank() OVER outward) / 4::float8,
               ST_Multi(coalesce(ST_Difference(geom, lag(geom) OVER outward), geom)) AS band
        FROM geodb._nested(placed) WINDOW outward AS (ORDER BY confidence)) bands
    WHERE NOT ST_IsEmpty(band)
    UNION ALL
    SELECT 1, ST_Multi(geodb._earth()) WHERE placed ->> 'geom' IS NULL
$$;

CREATE OR REPLACE FUNCTION geodb.heat_map(tags text[])
RETURNS TABLE (possibility float8, geom geometry) LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT * FROM geodb._heat_map(geodb._ask('locate', tags, NULL, NULL))
$$;
COMMENT ON FUNCTION geodb.heat_map IS
    'A tag set''s possibility distribution (equation 19), as bands that do not overlap.';

CREATE OR REPLACE FUNCTION geodb._derive_place(placed jsonb, called text, tags text[], confidence float8)
RETURNS geometry LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    grade   float8 := geodb._grade(confidence);
    outline geometry := (SELECT geom FROM geodb._nested(placed) r WHERE r.confidence = grade);
    saved   integer;
BEGIN
    IF coalesce(geodb._plain(called), '') = '' THEN
        PERFORM geodb._refuse(format('A place cannot be called %L.', called), 'Give a name with letters.');
    ELSIF outline IS NULL THEN
        PERFORM geodb._refuse(format('Nothing in %L points to a place.', array_to_string(tags, ', ')),
                              'Train on photos that use the name.');
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('geodb.places'));
    DELETE FROM geodb.place p USING geodb.vernacular_region v
    WHERE v.place_id = p.id AND geodb._plain(p.name) = geodb._plain(called);
    IF EXISTS (SELECT FROM geodb._places_called(called)) THEN
        PERFORM geodb._refuse(format('A place is called %L already.', called),
                              'Give this one another name, and the name in use as its tag.', '23505');
    END IF;
    INSERT INTO geodb.place (name, source, attributes, geom)
    VALUES (called, 'vernacular', jsonb_build_object('tags', tags, 'confidence', grade), outline)
    RETURNING id INTO saved;
    INSERT INTO geodb.vernacular_region (place_id, name, confidence, geom)
    SELECT saved, called, r.* FROM geodb._nested(placed) r;
    RETURN outline;
END $$;

CREATE OR REPLACE FUNCTION geodb.derive_place(
    name text, tags text[] DEFAULT NULL, confidence float8 DEFAULT 0.75
) RETURNS geometry LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT geodb._derive_place(geodb._ask('locate', used, NULL, NULL), name, used, confidence)
    FROM coalesce(tags, ARRAY[name]) used
$$;
COMMENT ON FUNCTION geodb.derive_place IS
    'Save where people use a name, such as midtown, as a place. All its grades go to '
    'geodb.vernacular_region. Give tags to say which is meant: {midtown,nyc}.';

-- The largest areas that lie mostly in a polygon. Failing those, the smallest one there with many voices.
CREATE OR REPLACE FUNCTION geodb._areas_for(model integer, region geometry)
RETURNS TABLE (id integer, voices real, terms text)
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    WITH near AS MATERIALIZED (
        SELECT id, last_id, voices, terms, geom
        FROM geodb.area a JOIN geodb.area_summary s ON (s.model_id, s.area_id) = (a.model_id, a.id)
        WHERE a.model_id = model AND id <> 0 AND terms <> '' AND ST_Intersects(region, geom)
    ), inside AS (
        SELECT near.*, max(last_id) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS taken
        FROM near JOIN geodb._shares(model, region, ARRAY(SELECT id FROM near)) ON area_id = id
        WHERE share >= 28 AND ST_Dimension(region) = 2
    )
    SELECT id, voices, terms FROM inside WHERE taken IS NULL OR taken < id
    UNION ALL
    (SELECT id, voices, terms FROM near WHERE NOT EXISTS (SELECT FROM inside)
     ORDER BY least(voices, 20) DESC, ST_Area(geom) LIMIT 1)
$$;

CREATE OR REPLACE FUNCTION geodb.telling_tags(place geometry, most integer DEFAULT 10)
RETURNS TABLE (term text, voices bigint, share float8, lift float8)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    model integer := geodb.current_model();
BEGIN
    IF (most BETWEEN 1 AND 100) IS NOT TRUE THEN
        PERFORM geodb._refuse(format('Cannot list %s tags.', most), 'Ask for 1 to 100.');
    END IF;
    place := CASE GeometryType(place) WHEN 'POINT' THEN geodb._point(place) ELSE geodb._region(place) END;
    -- The areas' own best terms are the candidates, scored again as geodb/hierarchy/telling.py does.
    RETURN QUERY
    WITH here AS MATERIALIZED (
        SELECT * FROM geodb._areas_for(model, place)
    ), candidates AS (
        SELECT term FROM here, string_to_table(terms, ' ') term
        GROUP BY term ORDER BY sum(voices) DESC, term LIMIT 40 + 2 * most
    ), counted AS (
        SELECT t.term, sum(count) FILTER (WHERE area_id IN (SELECT id FROM here)) AS used,
               coalesce(max(count) FILTER (WHERE area_id = 0), sum(count) FILTER (WHERE area_id IN (
                   SELECT id FROM geodb.area WHERE model_id = model AND id = last_id))) AS total
        FROM geodb.term_area t
        WHERE model_id = model AND t.term = ANY (ARRAY(SELECT term FROM candidates)) GROUP BY t.term
    )
    SELECT term COLLATE "default", used, part, part / usual
    FROM counted,
         LATERAL (SELECT least(used / (SELECT sum(voices::float8) FROM here), 1) AS part,
                         least(coalesce(total, used) / a.voices::float8, 1) AS usual
                  FROM geodb.area a WHERE model_id = model AND id = 0) shares
    WHERE part > usual ORDER BY used * ln(part / usual) DESC, term LIMIT most;
END $$;
COMMENT ON FUNCTION geodb.telling_tags IS
    'The terms that characterise a point or a polygon: the share of voices there that used each, '
    'and how many times its share everywhere that is.';
