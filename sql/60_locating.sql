-- Training, and placing a set of tags. Each needs Python, which sql/python/ supplies.

CREATE OR REPLACE FUNCTION geodb._python(routine text, arguments jsonb)
RETURNS jsonb LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM geodb._refuse(format('This server cannot %s: it has no PL/Python with geodb.', routine),
                          'Use the geodb command or its Python API, which work on any server.', '0A000');
END $$;

CREATE OR REPLACE FUNCTION geodb._ask_python(routine text, model integer, document text)
RETURNS jsonb LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT geodb._python(routine, NULL)
$$;

CREATE OR REPLACE PROCEDURE geodb.train(method text DEFAULT NULL, options jsonb DEFAULT '{}')
LANGUAGE sql AS $$
    SELECT geodb._python('train', jsonb_build_array(method, options))
$$;
COMMENT ON PROCEDURE geodb.train IS
    'Train a model on the photos with known locations, score the others, and make it current.';

CREATE OR REPLACE PROCEDURE geodb.use_model(model integer) LANGUAGE sql AS $$
    SELECT geodb._python('switch', jsonb_build_array(model))
$$;
COMMENT ON PROCEDURE geodb.use_model IS 'Score every photo with an earlier model, and make it current.';

CREATE OR REPLACE PROCEDURE geodb.score() LANGUAGE sql AS $$
    SELECT geodb._python('score', '[]')
$$;
COMMENT ON PROCEDURE geodb.score IS
    'Score the pending photos. SET geodb.scoring = later makes writes leave their photos pending.';

CREATE OR REPLACE FUNCTION geodb._ask(routine text, tags text[], title text, caption text)
RETURNS jsonb LANGUAGE plpgsql STABLE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM geodb._check_photo(NULL, tags, title, caption, NULL);
    RETURN geodb._ask_python(routine, geodb.current_model(), geodb._document(tags, title, caption));
END $$;

CREATE OR REPLACE FUNCTION geodb._outline(twkb bytea)
RETURNS geometry LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    RETURN ST_SetSRID(ST_Scale(ST_GeomFromTWKB(twkb), ST_Point(2 ^ -14, 2 ^ -14)), 4326);
END $$;

-- An estimate is named as finely as the part of its 0.5 region that lies nearest its point.
CREATE OR REPLACE FUNCTION geodb._estimate_name(point geometry, region_50 geometry)
RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT geodb.place_name(point, 111195 * sqrt(ST_Area(geom) * cosd(ST_Y(point)) / pi()))
            FROM ST_Dump(region_50) ORDER BY geom <-> point LIMIT 1);
END $$;

CREATE OR REPLACE FUNCTION geodb._unpack(
    found jsonb, OUT geom geometry, OUT radius_m float8, OUT place text, OUT region_50 geometry,
    OUT region_75 geometry, OUT region_90 geometry, OUT region_95 geometry, OUT model_id integer
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    geom := decode($1 ->> 'geom', 'hex');
    radius_m := ($1 ->> 'radius_m')::real;
    region_50 := geodb._outline(decode($1 ->> 'region_50', 'hex'));
    region_75 := geodb._outline(decode($1 ->> 'region_75', 'hex'));
    region_90 := geodb._outline(decode($1 ->> 'region_90', 'hex'));
    region_95 := geodb._outline(decode($1 ->> 'region_95', 'hex'));
    place := geodb._estimate_name(geom, region_50);
    model_id := $1 ->> 'model_id';
END $$;

CREATE OR REPLACE FUNCTION geodb.locate(
    tags text[], title text DEFAULT NULL, caption text DEFAULT NULL,
    OUT geom geometry, OUT radius_m float8, OUT place text, OUT region_50 geometry,
    OUT region_75 geometry, OUT region_90 geometry, OUT region_95 geometry, OUT model_id integer
) LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT * FROM geodb._unpack(geodb._ask('locate', tags, title, caption))
$$;
COMMENT ON FUNCTION geodb.locate IS
    'Where a photo with these tags would be placed, storing nothing. NULLs mean no evidence.';

CREATE OR REPLACE FUNCTION geodb._unpack_parts(parts jsonb)
RETURNS TABLE (term text, field text, ignored text, part float8, voices integer, place text,
               geom geometry, radius_m float8)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT p.term, p.field, p.ignored, p.part, p.voices, alone.place, alone.geom, alone.radius_m
    FROM jsonb_to_recordset(parts)
         p (term text, field text, ignored text, part float8, voices integer, alone jsonb),
         geodb._unpack(p.alone) alone
$$;

CREATE OR REPLACE FUNCTION geodb.explain(tags text[], title text DEFAULT NULL, caption text DEFAULT NULL)
RETURNS TABLE (term text, field text, ignored text, part float8, voices integer, place text,
               geom geometry, radius_m float8)
LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT * FROM geodb._unpack_parts(geodb._ask('explain', tags, title, caption))
$$;
COMMENT ON FUNCTION geodb.explain IS
    'Each term''s part in an estimate, how many used it in training, and where it points alone. '
    'A term that played no part has the reason in ignored.';
