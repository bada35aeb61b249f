-- Joining the routines to the tables. geodb._migrate is generated from migrations/.

CREATE OR REPLACE PROCEDURE geodb.setup() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    CALL geodb._migrate();
    CREATE OR REPLACE TRIGGER follow_inserts AFTER INSERT ON geodb.photo
        REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_updates AFTER UPDATE ON geodb.photo
        REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_deletes AFTER DELETE ON geodb.photo
        REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION geodb._follow_photos();
    CREATE OR REPLACE TRIGGER follow_truncate AFTER TRUNCATE ON geodb.photo
        EXECUTE FUNCTION geodb._follow_photos();
END $$;
COMMENT ON PROCEDURE geodb.setup IS 'Create or upgrade geodb''s tables. Safe to call again.';
