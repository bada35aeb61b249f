-- Regions whose edges are not straight in longitude and latitude: those of a projection or the globe.
-- geodb/formats/values/projections.py does the same for files, whose CRS a server may not know.

-- What a ring encloses if each edge takes the short way round. One that circles a pole holds it.
CREATE OR REPLACE FUNCTION geodb._enclosed(ring geometry)
RETURNS geometry LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    pole float8 := CASE WHEN ST_YMin(ring) + ST_YMax(ring) < 0 THEN -90 ELSE 90 END;
    line geometry;
BEGIN
    -- On this grid, adding 360 is exact. From the vertex nearest the pole, the way there is clear.
    ring := ST_SnapToGrid(ring, 2 ^ -36);
    ring := ST_Scroll(ring, (SELECT geom FROM ST_DumpPoints(ring) ORDER BY -pole * ST_Y(geom) LIMIT 1));
    line := ST_MakeLine(ARRAY(
        SELECT ST_Point(ST_X(geom) + 360 * sum(turn) OVER (ORDER BY path), ST_Y(geom), 4326)
        FROM (SELECT *, coalesce(round((lag(ST_X(geom)) OVER (ORDER BY path) - ST_X(geom)) / 360), 0) AS turn
              FROM ST_DumpPoints(ring)) vertex ORDER BY path));
    IF NOT ST_IsClosed(line) THEN
        line := ST_MakeLine(ARRAY[line, ST_Point(ST_X(ST_EndPoint(line)), pole, 4326),
                                  ST_Point(ST_X(ST_StartPoint(line)), pole, 4326), ST_StartPoint(line)]);
    END IF;
    RETURN geodb._repaired(ST_MakePolygon(ST_Simplify(line, 1e-9, true)));
END $$;

-- Whether a ring in degrees was drawn on the globe, as a geography's buffer is, and crosses 180°.
-- Its step there goes on as the ring was going. The long side of a flat shape turns a corner.
CREATE OR REPLACE FUNCTION geodb._steps_over_180(ring geometry)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    SELECT CASE WHEN ST_XMax(ring) - ST_XMin(ring) > 180 AND ST_NPoints(ring) > 9 THEN EXISTS (
        SELECT FROM (SELECT lag(geom) OVER along AS a, geom AS b, lead(geom) OVER along AS c
                     FROM ST_DumpPoints(ST_MakeLine(ring, ST_PointN(ring, 2)))
                     WINDOW along AS (ORDER BY path)) corner,
             LATERAL (VALUES (a, c), (c, a)) ends (near, far)
        WHERE abs(ST_X(far) - ST_X(b)) > 180 AND abs(ST_X(far) - ST_X(b)) < 360 AND abs(ST_Y(b)) < 90
          AND (ST_X(far) - ST_X(b)) * (ST_X(near) - ST_X(b)) > 0
          AND cos(ST_Azimuth(b::geography, near::geography) - ST_Azimuth(b::geography, far::geography)) < -0.7
    ) ELSE false END
$$;

-- The area of a polygon without holes, in WGS84. Steps of 2 km stray less than a metre from an edge.
CREATE OR REPLACE FUNCTION geodb._unprojected(polygon geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    ring    geometry := ST_ExteriorRing(polygon);
    step    float8 := CASE WHEN geodb._is_in_degrees(ST_SRID(ring)) THEN 0.02 ELSE 2000 END;
    finest  float8 := ST_Length(ring) / 100000;
    drawn   geometry := ST_Transform(ST_Segmentize(ring, greatest(step, finest)), 4326);
    area    geometry;
BEGIN
    IF greatest(ST_YMax(drawn), -ST_YMin(drawn)) > 86 THEN
        drawn := ST_Transform(ST_Segmentize(ring, greatest(step / 20, finest)), 4326);
    END IF;
    -- What is off the map does not come back to where it was. A map that repeats shifts it sideways.
    IF abs(ST_Length(ST_Scale(ST_Transform(drawn, ST_SRID(ring)), 0, 1)) - ST_Length(ST_Scale(ring, 0, 1)))
       > step + ST_Length(ring) / 1000 THEN
        RAISE internal_error;
    END IF;
    area := CASE WHEN ST_XMax(drawn) - ST_XMin(drawn) > 180 THEN geodb._enclosed(drawn)
                 ELSE geodb._repaired(ST_MakePolygon(ST_Simplify(drawn, 1e-9, true))) END;
    -- A ring parts the globe in two, and the polygon may be the larger part.
    IF ST_Distance(area, ST_Transform(ST_PointOnSurface(polygon), 4326)) > 0.01 THEN
        RETURN ST_Difference(ST_MakeEnvelope(-180, -90, 180, 90, 4326), area);
    END IF;
    RETURN area;
END $$;

CREATE OR REPLACE FUNCTION geodb._ring_by_ring(region geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (
        SELECT ST_CollectionExtract(ST_Union(coalesce(ST_Difference(shell, holes), shell)), 3)
        FROM ST_Dump(region) part, LATERAL (
            SELECT ST_Union(area) FILTER (WHERE path[1] = 0) AS shell,
                   ST_Union(area) FILTER (WHERE path[1] > 0) AS holes
            FROM (SELECT path, CASE
                      WHEN ST_SRID(geom) <> 4326 THEN geodb._unprojected(geom)
                      WHEN geodb._steps_over_180(ST_ExteriorRing(geom)) THEN
                          geodb._enclosed(ST_Segmentize(ST_ExteriorRing(geom)::geography, 10000)::geometry)
                      ELSE geodb._repaired(geom) END AS area
                  FROM ST_DumpRings(part.geom) OFFSET 0) ring) rings);
EXCEPTION WHEN internal_error THEN  -- PostGIS gives its errors no other code.
    PERFORM geodb._refuse(format('%s reaches off the map of SRID %s.', Box2D(region), ST_SRID(region)),
                          'Check its SRID, or clip it to the part that shows the Earth.');
END $$;
