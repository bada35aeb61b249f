CREATE TABLE geodb.toponym (
    id         integer PRIMARY KEY,
    kind       text NOT NULL,
    name       text NOT NULL,
    country_id integer,
    region_id  integer,
    state_id   integer,
    population real NOT NULL,
    radius_m   real NOT NULL,
    land       bigint NOT NULL,
    geom       geometry(Point, 4326) NOT NULL,
    terms      text NOT NULL
);
CREATE INDEX toponym_country ON geodb.toponym (lower(name)) WHERE kind = 'country';
CREATE INDEX toponym_geom ON geodb.toponym USING gist (geom);
COMMENT ON TABLE geodb.toponym IS 'Towns from GeoNames (CC BY 4.0), then states, regions and countries.';
COMMENT ON COLUMN geodb.toponym.land IS 'A bit for each sample point of each disc: is it in the country?';
COMMENT ON COLUMN geodb.toponym.terms IS 'Every name, folded, separated by spaces.';

CREATE TABLE geodb.territory (
    id        integer PRIMARY KEY,
    outline   geometry(MultiPolygon, 4326) NOT NULL,
    footprint geometry(MultiPolygon, 4326) NOT NULL,
    points    geometry(MultiPoint, 4326) NOT NULL,
    shape     bytea NOT NULL
);
ALTER TABLE geodb.territory ALTER outline SET STORAGE EXTERNAL;
COMMENT ON TABLE geodb.territory IS 'The extent of each toponym that is not a town, from Natural Earth.';

CREATE TABLE geodb.word (
    term text NOT NULL,
    zipf real NOT NULL
);
COMMENT ON TABLE geodb.word IS 'How common a place name is as a word: log10 of uses per billion.';

CREATE VIEW geodb.toponym_area AS
SELECT -1 - 4 * t.id - d.disc AS id, t.id AS toponym_id, d.disc,
       CASE WHEN t.kind <> 'town' THEN (SELECT footprint FROM geodb.territory WHERE id = t.id)
            WHEN abs(s.lon) + s.east < 180 THEN s.octagon
            ELSE ST_WrapX(s.octagon, 180 * sign(s.lon), -360 * sign(s.lon))
       END::geometry(Geometry, 4326) AS geom,
       CASE WHEN t.kind <> 'town' THEN (SELECT points FROM geodb.territory WHERE id = t.id)
            ELSE (SELECT ST_Collect(ST_Point(x - 360 * round(x / 360), y, 4326))
                  FROM (SELECT s.lon + s.east * sqrt((k + 0.5::float8) / 16) * cos(k * golden) AS x,
                               s.lat + s.north * sqrt((k + 0.5::float8) / 16) * sin(k * golden) AS y
                        FROM generate_series(0, 15) k, (SELECT pi() * (3 - sqrt(5)) AS golden) g
                        WHERE t.land >> (16 * d.disc + k) & 1 = 1) sunflower)
       END::geometry(MultiPoint, 4326) AS points
FROM geodb.toponym t, generate_series(0, 3) d (disc),
LATERAL (SELECT t.radius_m * ('{0.7,2,6,24}'::float8[])[d.disc + 1] / 111195.1 AS north) r,
LATERAL (SELECT ST_X(t.geom) AS lon, ST_Y(t.geom) AS lat, r.north,
                r.north / cosd(ST_Y(t.geom)) AS east,
                ST_Affine('SRID=4326;POLYGON((1 .414,.414 1,-.414 1,-1 .414,-1 -.414,-.414 -1,
                                              .414 -1,1 -.414,1 .414))'::geometry,
                          r.north / cosd(ST_Y(t.geom)), 0, 0, r.north,
                          ST_X(t.geom), ST_Y(t.geom)) AS octagon) s;
COMMENT ON VIEW geodb.toponym_area IS 'The areas with negative ids: four discs for each town, and territories.';
