-- Layers for GIS clients. They use PostGIS alone, so they work on any server and for any reader.

CREATE FUNCTION geodb._warn_if(pending boolean)
RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF pending THEN
        RAISE WARNING 'Photos that are not scored yet are left out.' USING HINT = 'Run geodb score.';
    END IF;
    RETURN true;
END $$;

-- Whatever reads estimates reads this first. A router's also checks that its shards are in step.
CREATE VIEW geodb._ready AS SELECT geodb._warn_if(EXISTS (SELECT FROM geodb.pending)) AS ok;

CREATE VIEW geodb.estimate AS
SELECT m.photo_id, p.ref, m.geom, m.radius_m, p.source, p.title, p.tags, p.url, m.model_id,
       CASE WHEN m.geom IS NULL THEN 'unplaced' ELSE 'estimated' END AS located
FROM geodb.photo_mass m LEFT JOIN geodb.photo p ON p.id = m.photo_id
WHERE m.model_id = (SELECT model_id FROM geodb.state) AND (SELECT ok FROM geodb._ready);
COMMENT ON VIEW geodb.estimate IS
    'Each unlocated photo''s best point, NULL without evidence. radius_m holds the truth 9 times in 10.';

CREATE VIEW geodb.photo_location AS
SELECT id AS photo_id, ref, 'known'::text AS located, NULL::real AS radius_m, title, tags, url,
       source, geom
FROM geodb.photo WHERE geom IS NOT NULL
UNION ALL
SELECT photo_id, ref, 'estimated', radius_m, title, tags, url, source, geom
FROM geodb.estimate WHERE geom IS NOT NULL;
COMMENT ON VIEW geodb.photo_location IS 'A point for each photo that has one, known or estimated.';

CREATE VIEW geodb.photo_region AS
SELECT r.*, p.ref, p.title, p.tags, p.url FROM (
    SELECT 4 * photo_id + 0 AS id, photo_id, 0.5::float8 AS confidence,
           ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_50), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
           ::geometry(MultiPolygon, 4326) AS geom
    FROM geodb.photo_mass
    WHERE model_id = (SELECT model_id FROM geodb.state) AND geom IS NOT NULL
    UNION ALL
    SELECT 4 * photo_id + 1 AS id, photo_id, 0.75::float8 AS confidence,
           ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_75), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
           ::geometry(MultiPolygon, 4326) AS geom
    FROM geodb.photo_mass
    WHERE model_id = (SELECT model_id FROM geodb.state) AND geom IS NOT NULL
    UNION ALL
    SELECT 4 * photo_id + 2 AS id, photo_id, 0.9::float8 AS confidence,
           ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_90), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
           ::geometry(MultiPolygon, 4326) AS geom
    FROM geodb.photo_mass
    WHERE model_id = (SELECT model_id FROM geodb.state) AND geom IS NOT NULL
    UNION ALL
    SELECT 4 * photo_id + 3 AS id, photo_id, 0.95::float8 AS confidence,
           ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_95), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
           ::geometry(MultiPolygon, 4326) AS geom
    FROM geodb.photo_mass
    WHERE model_id = (SELECT model_id FROM geodb.state) AND geom IS NOT NULL
) r LEFT JOIN geodb.photo p ON p.id = r.photo_id
WHERE (SELECT ok FROM geodb._ready);
COMMENT ON VIEW geodb.photo_region IS 'Four nested regions for each placed photo.';

-- Clients fetch a region by its id. Estimates are written in order of photo, so one summary for
-- each run of pages finds it, where B-trees would take four entries for each photo.
CREATE INDEX photo_mass_region_id ON geodb.photo_mass USING brin (
    (4 * photo_id + 0), (4 * photo_id + 1), (4 * photo_id + 2), (4 * photo_id + 3)
) WITH (autosummarize = on);

CREATE TABLE geodb.area_summary (
    model_id  integer NOT NULL,
    area_id   integer NOT NULL,
    expected  real NOT NULL,
    from_zoom smallint NOT NULL,
    to_zoom   smallint NOT NULL,
    terms     text NOT NULL,
    PRIMARY KEY (model_id, area_id)
);
COMMENT ON TABLE geodb.area_summary IS 'Filled by geodb.refresh_layers(). Read geodb.area_layer.';

CREATE VIEW geodb.area_layer AS
SELECT a.id, a.parent_id, a.level, a.name, a.voices, s.expected,
       array_to_string((string_to_array(s.terms, ' '))[1:5], ', ') AS tags,
       s.from_zoom, s.to_zoom, a.geom
FROM geodb.area a JOIN geodb.area_summary s ON (s.model_id, s.area_id) = (a.model_id, a.id)
WHERE a.model_id = (SELECT model_id FROM geodb.state) AND a.id <> 0;
COMMENT ON VIEW geodb.area_layer IS
    'The areas at every level, with their most telling tags and the unlocated photos expected there.';

CREATE TABLE geodb.density_cell (
    model_id   integer NOT NULL,
    id         bigint NOT NULL,
    known      integer NOT NULL,
    expected   real NOT NULL,
    km2        real NOT NULL,
    zoom       integer NOT NULL,
    x          integer NOT NULL,
    y          integer NOT NULL,
    counted_at timestamptz NOT NULL DEFAULT now(),
    geom       geometry(Polygon, 4326) NOT NULL,
    PRIMARY KEY (model_id, id)
);
CREATE INDEX density_cell_geom ON geodb.density_cell USING gist (geom);
COMMENT ON TABLE geodb.density_cell IS 'Filled by geodb.refresh_layers(). Read geodb.density.';

CREATE VIEW geodb.density AS
SELECT id, known, expected, (known + expected) / km2 AS per_km2, zoom, x, y, counted_at, geom
FROM geodb.density_cell WHERE model_id = (SELECT model_id FROM geodb.state);
COMMENT ON VIEW geodb.density IS
    'Known and expected photos, in cells that are finer where there are more, as of counted_at.';

CREATE TABLE geodb.vernacular_region (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    place_id   integer NOT NULL REFERENCES geodb.place ON DELETE CASCADE,
    name       text NOT NULL,
    confidence float8 NOT NULL,
    geom       geometry(MultiPolygon, 4326) NOT NULL,
    UNIQUE (place_id, confidence)
);
CREATE INDEX vernacular_region_geom ON geodb.vernacular_region USING gist (geom);
COMMENT ON TABLE geodb.vernacular_region IS 'The nested regions of each place from geodb.derive_place().';

CREATE TABLE geodb.selection (
    layer        text COLLATE "C",
    photo_id     bigint,
    belief       float8 NOT NULL,
    plausibility float8 NOT NULL,
    probability  float8 NOT NULL,
    radius_m     real,
    geom         geometry(Point, 4326) NOT NULL,
    PRIMARY KEY (layer, photo_id)
);
CREATE INDEX selection_geom ON geodb.selection USING gist (geom);
COMMENT ON TABLE geodb.selection IS 'What each saved search found. Read the view geodb.saved_NAME.';
