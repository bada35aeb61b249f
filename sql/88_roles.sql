-- Who may do what. Every routine runs with its caller's rights, so rights on tables decide it all.

CREATE OR REPLACE PROCEDURE geodb._create_roles() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    created boolean := false;
BEGIN
    IF to_regrole('geodb_reader') IS NULL THEN
        CREATE ROLE geodb_reader;
        CREATE ROLE geodb_writer IN ROLE geodb_reader;
        CREATE ROLE geodb_admin IN ROLE geodb_writer;
        created := true;
    END IF;
    -- Since PostgreSQL 16 a role's creator administers it, but does not inherit its rights.
    IF NOT pg_has_role(to_regrole('geodb_admin'), 'USAGE')
       AND (created OR pg_has_role(to_regrole('geodb_admin'), 'MEMBER WITH ADMIN OPTION')) THEN
        -- By name: the keyword for the current user crashes some hosts' servers.
        EXECUTE format('GRANT geodb_admin TO %I', current_user);
    END IF;
EXCEPTION WHEN insufficient_privilege OR duplicate_object OR unique_violation THEN
    NULL;  -- Without roles the owner works alone, and geodb db check says so.
END $$;

-- Here as well as in geodb.setup(), so that a dump's grants find their roles on a new server.
CALL geodb._create_roles();

CREATE OR REPLACE PROCEDURE geodb._grant() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    shard name;
BEGIN
    CALL geodb._create_roles();
    -- Roles span a server. If the installer is not in them, they may be another tenant's.
    IF (SELECT count(*) FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')
        AND rolname IN ('geodb_reader', 'geodb_writer', 'geodb_admin')) < 3 THEN
        RETURN;
    END IF;
    -- First, since only a view's owner can grant rights on it.
    GRANT CREATE ON SCHEMA geodb TO geodb_admin;
    GRANT ALL ON geodb.layer TO geodb_admin;
    CALL geodb._share_layers();

    GRANT USAGE ON SCHEMA geodb TO geodb_reader;
    GRANT SELECT ON ALL SEQUENCES IN SCHEMA geodb TO geodb_reader;  -- A backup reads them.
    GRANT SELECT ON ALL TABLES IN SCHEMA geodb TO geodb_reader;
    GRANT EXECUTE ON ALL ROUTINES IN SCHEMA geodb TO geodb_reader;

    GRANT INSERT, UPDATE, DELETE, TRUNCATE
    ON geodb.photo, geodb.photo_mass, geodb.pending, geodb.source, geodb.place, geodb.vernacular_region
    TO geodb_writer;
    -- What follows from changing or deleting a photo.
    GRANT INSERT, UPDATE, DELETE ON geodb.unmatched_location, geodb.deletion, geodb.selection TO geodb_writer;
    GRANT UPDATE, DELETE ON geodb.density_cell, geodb.area_summary TO geodb_writer;
    -- Locking a row takes the right to update a column. This one has a single possible value.
    GRANT UPDATE (one) ON geodb.state TO geodb_writer;

    IF to_regclass('geodb._told') IS NOT NULL THEN
        GRANT UPDATE ON geodb._told TO geodb_reader;
    END IF;
    FOR shard IN SELECT name FROM geodb._shard_names() WHERE geodb._is_router() LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA %1$I TO geodb_writer;
                        GRANT INSERT ON %1$I.photo TO geodb_writer', shard);
    END LOOP;

    GRANT ALL ON ALL TABLES IN SCHEMA geodb TO geodb_admin;
END $$;

CREATE OR REPLACE PROCEDURE geodb._require_admin(deed text) LANGUAGE plpgsql AS $$
BEGIN
    IF NOT has_table_privilege('geodb.model', 'INSERT') THEN
        PERFORM geodb._refuse(format('Role %I may not %s.', current_user, deed),
                              'Connect as the owner, or as a member of geodb_admin.', '42501');
    END IF;
END $$;
