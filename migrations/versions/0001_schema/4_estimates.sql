CREATE TABLE geodb.photo_mass (
    photo_id         bigint NOT NULL,
    model_id         integer NOT NULL,
    digest           integer NOT NULL,
    belief_key       integer,
    plausibility_key integer,
    probability_key  integer,
    radius_m         real,
    mass             bytea NOT NULL,
    geom             geometry(Point, 4326),
    region_50        bytea,
    region_75        bytea,
    region_90        bytea,
    region_95        bytea,
    PRIMARY KEY (photo_id, model_id)
);
COMMENT ON TABLE geodb.photo_mass IS 'A packed estimate for each photo without a known location.';
COMMENT ON COLUMN geodb.photo_mass.digest IS 'The hash of the text that was scored.';
COMMENT ON COLUMN geodb.photo_mass.mass IS
    'For each focal area, little-endian: int32 of 2 * area + spread, uint16 of mass * 32768.';
COMMENT ON COLUMN geodb.photo_mass.region_50 IS 'TWKB, in units of 2^-14 degrees.';

CREATE INDEX photo_mass_belief ON geodb.photo_mass (model_id, belief_key);
CREATE INDEX photo_mass_plausibility ON geodb.photo_mass (model_id, plausibility_key);
CREATE INDEX photo_mass_probability ON geodb.photo_mass (model_id, probability_key);
CREATE INDEX photo_mass_geom ON geodb.photo_mass USING gist (geom);

-- Each index is on the very expression that geodb.photo_region shows, so a box filter uses it.
CREATE INDEX photo_mass_region_50 ON geodb.photo_mass USING gist ((
    ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_50), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
    ::geometry(MultiPolygon, 4326)));
CREATE INDEX photo_mass_region_75 ON geodb.photo_mass USING gist ((
    ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_75), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
    ::geometry(MultiPolygon, 4326)));
CREATE INDEX photo_mass_region_90 ON geodb.photo_mass USING gist ((
    ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_90), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
    ::geometry(MultiPolygon, 4326)));
CREATE INDEX photo_mass_region_95 ON geodb.photo_mass USING gist ((
    ST_SetSRID(ST_Scale(ST_GeomFromTWKB(region_95), ST_Point(2 ^ -14, 2 ^ -14)), 4326)
    ::geometry(MultiPolygon, 4326)));
