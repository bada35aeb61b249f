CREATE TABLE geodb.model (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uid        uuid NOT NULL DEFAULT gen_random_uuid(),
    method     text NOT NULL,
    options    jsonb NOT NULL,
    facts      jsonb NOT NULL,
    enough     float8[] NOT NULL,
    areas      integer NOT NULL,
    weights    smallint NOT NULL,
    trained_at timestamptz NOT NULL DEFAULT now(),
    finished   boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE geodb.model IS 'Every trained model. geodb.state says which is current.';
COMMENT ON COLUMN geodb.model.facts IS 'What the model was trained and calibrated on.';
COMMENT ON COLUMN geodb.model.enough IS 'The mass that each region, and then radius_m, must hold.';

CREATE TABLE geodb.state (
    one       boolean PRIMARY KEY DEFAULT true CHECK (one),
    model_id  integer REFERENCES geodb.model,
    gazetteer text
);
INSERT INTO geodb.state DEFAULT VALUES;
COMMENT ON TABLE geodb.state IS 'One row: the current model, and the digest of the gazetteer.';

-- The large tables have no foreign keys, which would halve the speed of writing them.
-- geodb.drop_model() and the triggers on geodb.photo delete what a cascade would.
CREATE TABLE geodb.area (
    model_id  integer NOT NULL,
    id        integer NOT NULL,
    parent_id integer,
    last_id   integer NOT NULL,
    voices    real NOT NULL,
    level     smallint NOT NULL,
    name      text,
    geom      geometry(MultiPolygon, 4326) NOT NULL,
    points    geometry(MultiPoint, 4326) NOT NULL,
    shape     bytea NOT NULL,
    PRIMARY KEY (model_id, id)
);
CREATE INDEX area_geom ON geodb.area USING gist (geom);
COMMENT ON TABLE geodb.area IS 'The hierarchy, depth-first: an area''s subtree is id to last_id.';
COMMENT ON COLUMN geodb.area.points IS 'Equally likely points that show where its photos fall.';
COMMENT ON COLUMN geodb.area.shape IS 'The footprint, centre and scatter, packed for scoring.';

CREATE TABLE geodb.term (
    model_id integer NOT NULL,
    id       integer NOT NULL,
    term     text COLLATE "C" NOT NULL,
    counts   bytea NOT NULL,
    weights  bytea NOT NULL,
    PRIMARY KEY (model_id, id)
);
ALTER TABLE geodb.term ALTER counts SET STORAGE EXTERNAL, ALTER weights SET STORAGE EXTERNAL;
COMMENT ON TABLE geodb.term IS 'Each term''s counts and weights by area. Read geodb.term_area.';

CREATE VIEW geodb.term_area AS
SELECT t.model_id, t.term,
       get_byte(c, i) + 256 * (get_byte(c, i + 1) + 256 * get_byte(c, i + 2)) AS area_id,
       get_byte(c, i + 4) + 256 * (get_byte(c, i + 5)
           + 256 * (get_byte(c, i + 6) + 256 * get_byte(c, i + 7))) AS count
FROM geodb.term t, LATERAL (SELECT t.counts || '' AS c OFFSET 0) whole,
     generate_series(0, length(c) - 1, 8) i;
COMMENT ON VIEW geodb.term_area IS 'How many voices (or photos, by method) used a term in an area.';

CREATE TABLE geodb.calibration (
    model_id    integer NOT NULL,
    level       integer NOT NULL,
    area_id     integer NOT NULL,
    score       float8 NOT NULL,
    probability float8 NOT NULL
);
CREATE INDEX calibration_model ON geodb.calibration (model_id);
COMMENT ON TABLE geodb.calibration IS
    'From this score up, the area holds the truth so often. Area 0 serves its level''s thin areas.';

CREATE TABLE geodb.parameter (
    model_id integer NOT NULL,
    name     text NOT NULL,
    shape    integer[] NOT NULL,
    value    float8[] NOT NULL,
    PRIMARY KEY (model_id, name)
);
COMMENT ON TABLE geodb.parameter IS 'The numbers that a model learned, besides its term statistics.';
