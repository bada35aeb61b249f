-- A constant default marks the rows that are there without rewriting them.
ALTER TABLE geodb.photo ADD imported_geom bytea DEFAULT '';
ALTER TABLE geodb.photo ALTER imported_geom DROP DEFAULT;
COMMENT ON COLUMN geodb.photo.imported_geom IS
    'The point that its file or table last gave, as EWKB; empty if loaded in format 1. Any other geom was set by hand.';

ALTER TABLE geodb.source ADD format smallint NOT NULL DEFAULT 1;
ALTER TABLE geodb.source ALTER format SET DEFAULT 2;
COMMENT ON COLUMN geodb.source.format IS
    'Format 1 read some ids and values otherwise, so the next import finds its photos by their content.';

CREATE TABLE geodb.unmatched_location (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source       text COLLATE "C" NOT NULL,
    ref          text COLLATE "C" NOT NULL,
    tags         text[],
    title        text,
    caption      text,
    taken        timestamp,
    geom         geometry(Point, 4326) NOT NULL,
    accuracy     smallint,
    accepted     boolean NOT NULL,
    ref_reused   boolean NOT NULL DEFAULT false,
    set_aside_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX unmatched_location_ref ON geodb.unmatched_location (source, ref);
COMMENT ON TABLE geodb.unmatched_location IS
    'Locations set by hand whose photo has left its file or table. Each returns if its photo does.';

CREATE TABLE geodb.deletion (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    photo_ids bigint[] NOT NULL,
    points    geometry[],
    masses    bytea[]
);
COMMENT ON TABLE geodb.deletion IS 'Deleted photos, for the moment until the layers have dropped them.';

CREATE INDEX selection_photo ON geodb.selection (photo_id);
ALTER TABLE geodb.density_cell ADD last_photo_id bigint;
COMMENT ON COLUMN geodb.density_cell.last_photo_id IS 'Photos with higher ids came after the count.';
