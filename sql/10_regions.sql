-- Query regions: checked, repaired and brought to WGS84.

CREATE OR REPLACE FUNCTION geodb._refuse(message text, hint text, code text DEFAULT '22023')
RETURNS void LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RAISE EXCEPTION USING MESSAGE = message, HINT = hint, ERRCODE = code;
END $$;

CREATE OR REPLACE FUNCTION geodb._fraction(name text, value float8)
RETURNS float8 LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF value IS NULL OR value NOT BETWEEN 0 AND 1 THEN
        PERFORM geodb._refuse(format('The %s cannot be %s.', name, coalesce(value::text, 'NULL')),
                              'Give a number from 0 to 1, such as 0.9.');
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION geodb._is_in_degrees(srid integer)
RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    so boolean;
BEGIN
    SELECT concat(proj4text, ' ', left(srtext, 4)) ~ '=longlat| GEOG$' INTO so
    FROM spatial_ref_sys known WHERE known.srid = _is_in_degrees.srid;
    IF NOT FOUND THEN
        PERFORM geodb._refuse(format('SRID %s is unknown.', srid),
                              'Set one from spatial_ref_sys with ST_SetSRID.');
    END IF;
    RETURN so;
END $$;

CREATE OR REPLACE FUNCTION geodb._wgs84(geom geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF geom IS NULL THEN
        PERFORM geodb._refuse('The geometry is NULL.',
                              'Give one, such as geodb.place(''Italy'').', '22004');
    ELSIF ST_SRID(geom) IN (0, 4326) THEN
        geom := ST_SetSRID(geom, 4326);
    ELSE
        PERFORM geodb._is_in_degrees(ST_SRID(geom));
        geom := ST_Transform(geom, 4326);
    END IF;
    IF NOT (ST_XMin(geom) >= -540 AND ST_XMax(geom) <= 540
            AND ST_YMin(geom) >= -90.000001 AND ST_YMax(geom) <= 90.000001) THEN
        PERFORM geodb._refuse(format('%s is not in degrees of longitude and latitude.', Box2D(geom)),
                              'Put longitude first, or name its projection with ST_SetSRID.');
    END IF;
    RETURN ST_Force2D(geom);
END $$;

CREATE OR REPLACE FUNCTION geodb._point(geom geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    geom := geodb._wgs84(geom);
    IF GeometryType(geom) <> 'POINT' OR ST_IsEmpty(geom) THEN
        PERFORM geodb._refuse(format('Expected a point, but got %s.', left(ST_AsText(geom), 40)),
                              'Use ST_Point(longitude, latitude, 4326).');
    END IF;
    RETURN ST_Translate(geom, CASE WHEN abs(ST_X(geom)) > 180 THEN -360 * sign(ST_X(geom)) ELSE 0 END, 0);
END $$;

-- Polygons drawn in the plane of longitude and latitude, made valid and cut at 180°.
CREATE OR REPLACE FUNCTION geodb._repaired(region geometry)
RETURNS geometry LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF GeometryType(region) NOT LIKE '%POLYGON' OR NOT ST_IsValid(region, 0) THEN
        SELECT ST_Union(ST_CollectionExtract(ST_MakeValid(part.geom), 3)) INTO region
        FROM ST_Dump(region) part;
    END IF;
    IF ST_XMin(region) < -180 OR ST_XMax(region) > 180 THEN
        SELECT ST_Union(ST_CollectionExtract(ST_MakeValid(ST_Intersection(
                   ST_Translate(region, turn, 0), ST_MakeEnvelope(-180, -90, 180, 90, 4326))), 3))
        INTO region FROM generate_series(-720, 720, 360) turn;
    END IF;
    RETURN region;
END $$;

CREATE OR REPLACE FUNCTION geodb._region(region geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF ST_NPoints(region) > 2000000 THEN
        PERFORM geodb._refuse(format('The region has %s vertices; the limit is 2,000,000.',
                                     ST_NPoints(region)),
                              'Thin it with ST_SimplifyPreserveTopology.', '54000');
    ELSIF ST_IsEmpty(region) THEN
        RETURN 'SRID=4326;POLYGON EMPTY';
    ELSIF ST_Dimension(region) < 2 THEN
        PERFORM geodb._refuse(format('A region is a polygon, not a %s.', GeometryType(region)),
                              'Use geodb.circle(point, metres) or ST_Buffer.');
    ELSIF GeometryType(region) NOT IN ('POLYGON', 'MULTIPOLYGON') THEN
        region := ST_CollectionExtract(ST_ForceSFS(ST_CurveToLine(region)), 3);
    END IF;
    IF ST_SRID(region) NOT IN (0, 4326) THEN
        RETURN geodb._ring_by_ring(ST_Force2D(region));
    END IF;
    region := geodb._wgs84(region);
    IF ST_XMax(region) - ST_XMin(region) > 180 THEN
        PERFORM FROM ST_Dump(region) part WHERE geodb._steps_over_180(ST_ExteriorRing(part.geom));
        IF FOUND THEN
            RETURN geodb._ring_by_ring(region);
        END IF;
    END IF;
    RETURN geodb._repaired(region);
END $$;

-- Immutable as ST_Transform is, so that a query draws a constant circle once and not for each row.
CREATE OR REPLACE FUNCTION geodb.circle(centre geometry, radius_m float8)
RETURNS geometry LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    point  geometry := geodb._point(centre);
    radius float8 := least(degrees(radius_m / 6371008.8), 180);
    -- The rim's lowest and highest latitudes. Past a pole, it comes back down the other side.
    south  float8 := abs(ST_Y(point) - radius + 90) - 90;
    north  float8 := 90 - abs(90 - ST_Y(point) - radius);
    over_south boolean := ST_Y(point) - radius < -90;
    over_north boolean := ST_Y(point) + radius > 90;
    rim    geometry[];
BEGIN
    IF radius_m IS NULL OR radius_m <= 0 OR radius_m = 'NaN' THEN
        PERFORM geodb._refuse(format('The radius cannot be %s.', coalesce(radius_m::text, 'NULL')),
                              'Give it in metres, above 0.');
    ELSIF radius = 180 THEN
        RETURN ST_MakeEnvelope(-180, -90, 180, 90, 4326);
    ELSIF abs(ST_Y(point)) = 90 THEN
        RETURN ST_MakeEnvelope(-180, greatest(ST_Y(point) - radius, -90),
                               180, least(ST_Y(point) + radius, 90), 4326);
    END IF;
    -- The haversine formula gives the half-width at each latitude: up the east, down the west.
    -- Rungs 0 and 66 are the poles, for a circle that takes one in.
    rim := ARRAY(
        SELECT ST_Point(ST_X(point) + 2 * side * asind(sqrt(least(greatest(haversine, 0), 1))), lat, 4326)
        FROM unnest('{1,-1}'::integer[]) side,
             generate_series(1 - over_south::integer, 65 + over_north::integer) rung,
        LATERAL (SELECT CASE rung WHEN 0 THEN -90 WHEN 66 THEN 90
                        ELSE (south + north - (north - south) * cosd((rung - 1) * 2.8125)) / 2
                        END AS lat OFFSET 0) l,
        LATERAL (SELECT CASE WHEN rung <= 1 THEN over_south::integer
                             WHEN rung >= 65 THEN over_north::integer
                        ELSE (sind(radius / 2) ^ 2 - sind((lat - ST_Y(point)) / 2) ^ 2)
                             / greatest(cosd(lat) * cosd(ST_Y(point)), 1e-30) END AS haversine) h
        ORDER BY side DESC, side * rung);
    RETURN geodb._repaired(ST_MakePolygon(ST_MakeLine(rim || rim[1])));
END $$;
COMMENT ON FUNCTION geodb.circle IS
    'The region within so many metres of a point, on the sphere. Right at 180° and the poles.';
