-- Named places, and names for estimates.

CREATE OR REPLACE FUNCTION geodb._plain(name text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT regexp_replace(lower(normalize(name, NFD)), '[\x01-/:-@[-`{-~\u0300-\u036f\u2000-\u206f]', '', 'g')
$$;

CREATE OR REPLACE FUNCTION geodb._places_called(wanted text)
RETURNS TABLE (label text, geom geometry)
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    WITH parts AS (
        SELECT geodb._plain(wanted) AS whole,
               geodb._plain(substring(wanted FROM '^(.*)[,#]')) AS head,
               geodb._plain(substring(wanted FROM '[^,#]*$')) AS tail
    ), own AS (
        SELECT p.* FROM geodb.place p, parts
        WHERE geodb._plain(p.name) = whole
           OR geodb._plain(p.name) = head AND tail IN (
                  SELECT geodb._plain(value) FROM jsonb_each_text(p.attributes)
                  WHERE wanted NOT LIKE '%#%'
                  UNION ALL SELECT geodb._plain(p.source)
                  UNION ALL SELECT p.id::text WHERE wanted LIKE '%#%')
    ), countries AS (
        SELECT t.name, r.outline, rank() OVER (ORDER BY geodb._plain(t.name) <> whole) AS rank
        FROM geodb.toponym t JOIN geodb.territory r USING (id), parts
        WHERE t.kind = 'country' AND strpos(' ' || t.terms || ' ', ' ' || whole || ' ') > 0
    )
    SELECT format('%s #%s (%s, at %s)', name, id,
                  coalesce(geodb.place_name(ST_PointOnSurface(geom), 1e6), source),
                  ST_AsLatLonText(ST_PointOnSurface(geom), 'D.D°C')), geom
    FROM own
    UNION ALL
    SELECT name, outline FROM countries WHERE rank = 1 AND NOT EXISTS (SELECT FROM own)
$$;

CREATE OR REPLACE FUNCTION geodb._places_like(wanted text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
    WITH pairs AS (
        SELECT DISTINCT substr(' ' || plain || ' ', i, 2) AS pair, length(plain) AS size
        FROM geodb._plain(left(wanted, 100)) plain, generate_series(1, length(plain) + 1) i
    ), names AS (
        SELECT name, ' ' || geodb._plain(name) || ' ' AS plain
        FROM (SELECT name FROM geodb.place
              UNION SELECT name FROM geodb.toponym WHERE kind = 'country') known
    )
    SELECT string_agg(quote_literal(name), ' or ')
    FROM (SELECT name FROM names JOIN pairs ON strpos(plain, pair) > 0
          GROUP BY name, plain, size HAVING 2.0 * count(*) / (length(plain) + size) >= 0.5
          ORDER BY count(*)::float8 / (length(plain) + size) DESC, name LIMIT 3) nearest
$$;

CREATE OR REPLACE FUNCTION geodb.place(name text)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    outline geometry;
    matches bigint;
    labels  text;
BEGIN
    SELECT p.geom, count(*) OVER () INTO outline, matches
    FROM geodb.place p WHERE lower(p.name) = lower(place.name);
    IF matches IS NULL AND name !~ '[,#]' THEN
        SELECT r.outline, count(*) OVER () INTO outline, matches
        FROM geodb.toponym t JOIN geodb.territory r USING (id)
        WHERE kind = 'country' AND lower(t.name) = lower(place.name) AND NOT EXISTS (
            SELECT FROM geodb.place p WHERE geodb._plain(p.name) = (SELECT geodb._plain(place.name)));
    END IF;
    IF matches = 1 THEN
        RETURN ST_SetSRID(outline, 4326);  -- A copy in memory, not a pointer to be followed often.
    END IF;
    SELECT (array_agg(geom))[1], count(*), array_to_string((array_agg(label))[1:20], '; ')
    INTO outline, matches, labels FROM geodb._places_called(name);
    IF matches > 1 THEN
        PERFORM geodb._refuse(format('%s places are called %L: %s.', matches, name, labels),
            'Give the name with its #number, or with a comma and one of its attributes.', '21000');
    ELSIF matches = 0 THEN
        PERFORM geodb._refuse(format('No place is called %L.', name),
            concat('Did you mean ' || geodb._places_like(name) || '? ',
                   'Only countries are built in. Add polygons with geodb places load FILE, ',
                   'or search a circle with find --near or geodb.photos_near.'));
    END IF;
    RETURN ST_SetSRID(outline, 4326);
END $$;
COMMENT ON FUNCTION geodb.place IS
    'The polygon of a place that you loaded, or of a country. Case and accents do not matter.';

CREATE OR REPLACE FUNCTION geodb.place_name(point geometry, within_m float8 DEFAULT 0)
RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    -- Among the nearest towns, the one that the point is deepest in, if it is not too small to say.
    RETURN (
        SELECT concat_ws(', ',
            CASE WHEN within_m < 40000 AND metres < 50000
                 THEN CASE WHEN metres > 3 * radius_m THEN 'near ' ELSE '' END || name END,
            (SELECT s.name FROM geodb.toponym s WHERE s.id = coalesce(town.region_id, town.state_id)
                AND within_m < 2 * s.radius_m AND (s.name <> town.name OR within_m >= 40000)),
            (SELECT c.name FROM geodb.toponym c WHERE c.id = town.country_id))
        FROM (SELECT *, ST_Distance(geom::geography, point::geography, false) AS metres
              FROM geodb.toponym WHERE kind = 'town' ORDER BY geom <-> point LIMIT 16) town
        WHERE metres < 500000
        ORDER BY (metres + within_m + 100) / radius_m LIMIT 1);
END $$;
COMMENT ON FUNCTION geodb.place_name IS
    'A name for a WGS84 point that is known to within so many metres: a town, a state or a country.';
