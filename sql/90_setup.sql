-- Joining the routines to the tables. geodb._migrate is generated from migrations/.

CREATE OR REPLACE PROCEDURE geodb._follow() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    CREATE OR REPLACE TRIGGER follow_inserts AFTER INSERT ON geodb.photo
        REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_updates AFTER UPDATE ON geodb.photo
        REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_deletes AFTER DELETE ON geodb.photo
        REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_truncate AFTER TRUNCATE ON geodb.photo
        EXECUTE FUNCTION geodb._follow_photos();
    CALL geodb._follow_deletions();
END $$;

CREATE OR REPLACE PROCEDURE geodb.setup() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    CALL geodb._migrate();
    IF geodb._is_router() THEN
        CALL geodb._route();
    ELSE
        CALL geodb._follow();
    END IF;
    CREATE OR REPLACE TRIGGER follow_layers AFTER INSERT OR UPDATE OR DELETE ON geodb.layer
        FOR EACH ROW EXECUTE FUNCTION geodb._follow_layers();
    CALL geodb._allow_subscribing();
    CALL geodb._grant();
    IF EXISTS (SELECT FROM geodb.state WHERE gazetteer IS NULL) THEN
        BEGIN
            PERFORM geodb._python('load the gazetteer', '[]');
        EXCEPTION WHEN feature_not_supported THEN
            RAISE WARNING '%', SQLERRM USING HINT = 'Run geodb db upgrade.';
        END;
    END IF;
    CALL geodb._watch_children();
END $$;
COMMENT ON PROCEDURE geodb.setup IS 'Create or upgrade geodb''s tables. Safe to call again.';

CREATE OR REPLACE PROCEDURE geodb.warm_up() LANGUAGE sql AS $$
    SELECT geodb._python('warm up', '[]')
$$;
COMMENT ON PROCEDURE geodb.warm_up IS
    'Compile the scoring code on this server now, so that no writer waits for it. Stores nothing.';
