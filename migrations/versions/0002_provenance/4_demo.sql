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
