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

-- The demo now has a database of its own. Anywhere else its synthetic photos go, with the models
-- that learned from them. Each shard removes its own.
DO $$
DECLARE
    demo   constant text := 'demo (synthetic)';
    router constant boolean := to_regclass('geodb._shard') IS NOT NULL;
    since  timestamptz;
    models integer[];
    part   text;
BEGIN
    IF current_database() <> 'demo' THEN
        DELETE FROM geodb.source WHERE kind = 'photo' AND name = demo RETURNING loaded_at INTO since;
        IF EXISTS (SELECT FROM ONLY geodb.photo WHERE source = demo) THEN
            since := coalesce(since, '-infinity');
            ALTER TABLE geodb.photo DISABLE TRIGGER follow_deletes;
            WITH gone AS (DELETE FROM geodb.photo WHERE source = demo RETURNING id)
            DELETE FROM geodb.photo_mass WHERE photo_id IN (SELECT id FROM gone);
            ALTER TABLE geodb.photo ENABLE TRIGGER follow_deletes;
            -- The boroughs are real, and whoever has photos of their own may be searching by them.
            IF NOT EXISTS (SELECT FROM geodb.photo) THEN
                DELETE FROM geodb.place WHERE source = demo;
                DELETE FROM geodb.source WHERE name = demo;
            END IF;
        END IF;
    END IF;

    models := ARRAY(SELECT id FROM geodb.model WHERE trained_at >= since);
    UPDATE geodb.state SET model_id = NULL WHERE model_id = ANY (models);
    IF FOUND THEN
        DELETE FROM geodb.pending;
        DELETE FROM geodb.selection WHERE radius_m IS NOT NULL;
    END IF;
    IF models <> '{}' THEN
        FOREACH part IN ARRAY '{photo_mass,area,area_summary,density_cell,term,calibration,parameter}'::text[] LOOP
            EXECUTE 'DELETE FROM ONLY geodb.' || part || ' WHERE model_id = ANY ($1)' USING models;
        END LOOP;
        DELETE FROM geodb.model WHERE id = ANY (models);
        RAISE WARNING 'The demo''s synthetic photos were removed, with the models that learned from them.'
            USING HINT = 'Run geodb train to place your own photos.';
    END IF;

    -- Saved layers kept the places of deleted photos, for whichever photo took the id next.
    IF NOT router THEN
        DELETE FROM geodb.selection WHERE NOT EXISTS (SELECT FROM geodb.photo WHERE id = photo_id);
    END IF;
END $$;
