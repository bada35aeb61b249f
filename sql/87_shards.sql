-- A router keeps its photos and estimates in other geodb databases, its shards.
--
-- Shard N's tables appear in the router's schema geodb_shard_N, and inherit from its own empty ones.
-- So the router's reads, updates and deletes reach every shard, and one that is down is an error.

CREATE OR REPLACE FUNCTION geodb._is_router()
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT to_regclass('geodb._shard') IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION geodb._is_shard()
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT to_regclass('geodb._status') IS NOT NULL
$$;

-- A replica shares this with its primary. A restored dump does not.
CREATE OR REPLACE FUNCTION geodb._identity()
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT concat(system_identifier, '/', oid)
    FROM pg_catalog.pg_control_system(), pg_catalog.pg_database WHERE datname = current_database()
$$;

CREATE OR REPLACE FUNCTION geodb._shard_names()
RETURNS TABLE (number integer, name name) LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT substr(srvname, 13)::integer, srvname FROM pg_catalog.pg_foreign_server
    WHERE srvname ~ '^geodb_shard_\d+$' ORDER BY 1
$$;

CREATE OR REPLACE PROCEDURE geodb._not_on_a_router(deed text, hint text) LANGUAGE plpgsql AS $$
BEGIN
    IF geodb._is_router() THEN
        PERFORM geodb._refuse(format('A router cannot %s.', deed), hint, '0A000');
    END IF;
END $$;

-- On a shard ---------------------------------------------------------------------------------------

-- postgres_fdw cannot call a function. So a router updates the view _told, which keeps a setting for
-- the transaction, and then reads the view _answer, which searches for what it was told.
CREATE OR REPLACE FUNCTION geodb._remember()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM pg_catalog.set_config('geodb.' || OLD.name, NEW.value, true);
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION geodb._no_id()
RETURNS bigint LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT 0::bigint FROM geodb._refuse('This database is a shard.', 'Add photos to its router.', '0A000')
$$;

CREATE OR REPLACE FUNCTION geodb._keep_shard()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM geodb._refuse('A photo on a shard cannot change its id or ref.',
                          'Delete the photo and insert it again.', '0A000');
END $$;

CREATE OR REPLACE PROCEDURE geodb._become_shard(router text, number integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    ALTER TABLE geodb.photo ALTER id DROP IDENTITY IF EXISTS;
    ALTER TABLE geodb.photo ALTER id SET DEFAULT geodb._no_id();
    CREATE OR REPLACE TRIGGER keep_shard BEFORE UPDATE OF id, ref ON geodb.photo FOR EACH ROW
        WHEN ((OLD.id, OLD.ref) IS DISTINCT FROM (NEW.id, NEW.ref)) EXECUTE FUNCTION geodb._keep_shard();
    EXECUTE format($view$
        CREATE OR REPLACE VIEW geodb._status AS
        SELECT %L::text AS router, %s AS number, geodb.version(), m.id AS model_id, m.uid AS model_uid,
               geodb.pending_count() AS pending,
               (SELECT reltuples FROM pg_class WHERE oid = 'geodb.photo'::regclass) AS photos
        FROM geodb.state LEFT JOIN geodb.model m ON m.id = model_id$view$, router, number);
    CREATE OR REPLACE VIEW geodb._told AS
    SELECT unnest('{scoring,search}'::text[]) AS name, NULL::text AS value;
    CREATE OR REPLACE TRIGGER remember INSTEAD OF UPDATE ON geodb._told
        FOR EACH ROW EXECUTE FUNCTION geodb._remember();
    CREATE OR REPLACE VIEW geodb._answer AS
    SELECT found.* FROM string_to_array(current_setting('geodb.search'), ' ') told,
         geodb.photos_in(told[1]::geometry, told[2]::float8, told[3], told[4]::boolean) found;
    CALL geodb._grant();
END $$;

-- On a router --------------------------------------------------------------------------------------

CREATE OR REPLACE FUNCTION geodb._search_shards(
    region geometry, threshold float8, measure text, include_unplaced boolean
) RETURNS TABLE (photo_id bigint, ref text, belief float8, plausibility float8, probability float8)
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT SET extra_float_digits = 3 AS $$
DECLARE
    search text := concat_ws(' ', region::text, threshold, measure, include_unplaced IS TRUE);
BEGIN
    UPDATE geodb._told SET value = search WHERE name = 'search';
    RETURN QUERY SELECT * FROM geodb._answer;
END $$;

-- `expected` is the number of the foreign server that gave the rest.
CREATE OR REPLACE FUNCTION geodb._belongs(expected integer, number integer, router text, version text)
RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF number <> expected THEN
        PERFORM geodb._refuse(format('The address of shard %s leads to a shard %s.', expected, number),
                              'Correct it with ALTER SERVER.', '55000');
    ELSIF router <> geodb._identity() THEN
        PERFORM geodb._refuse(format('Shard %s belongs to another router.', number),
            'If this one is to replace it, as after a restore, run geodb shards claim.', '55000');
    ELSIF version <> geodb.version() THEN
        PERFORM geodb._refuse(format('Shard %s has geodb %s, but its router %s.', number, version, geodb.version()),
                              'Run geodb db upgrade on the router.', '55000');
    END IF;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION geodb._agrees(number integer, model uuid, wanted uuid)
RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF model IS DISTINCT FROM wanted THEN
        PERFORM geodb._refuse(format('Shard %s and its router are on different models.', number),
            'If they are switching, try again. If that was cut short, run geodb train.', '40001');
    END IF;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION geodb._before_routing()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    scoring text := current_setting('geodb.scoring', true);
BEGIN
    PERFORM FROM geodb._shard;
    PERFORM pg_current_xact_id();  -- So that geodb._snapshot() knows of the write.
    IF scoring IS NOT NULL THEN
        UPDATE geodb._told SET value = scoring WHERE name = 'scoring';
    END IF;
    RETURN NULL;
END $$;

-- Photos with one ref share a shard, whose index can then keep them unique.
CREATE OR REPLACE FUNCTION geodb._send(rows text, shard integer)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format('INSERT INTO geodb_shard_%s.photo SELECT * FROM %s
                   WHERE (hashtext(coalesce(ref, id::text COLLATE "C")) & 2147483647) %% %s = %s',
                  shard, rows, count(*), shard - 1)
    FROM geodb._shard_names()
$$;

-- New rows pass through the router's own table, so defaults, RETURNING and COPY work as usual.
CREATE OR REPLACE FUNCTION geodb._route_inserts()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    ids   bigint[] := ARRAY(SELECT id FROM new_rows ORDER BY id);
    low   bigint := ids[1];
    high  bigint := ids[cardinality(ids)];
    shard record;
BEGIN
    DELETE FROM ONLY geodb.photo WHERE id = ANY (ids);
    PERFORM geodb._refuse(format('A photo has the id %s already.', id), 'Leave out the id.', '23505')
    FROM (SELECT id FROM geodb.photo WHERE id BETWEEN low AND high INTERSECT SELECT unnest(ids)) taken;
    FOR shard IN SELECT * FROM geodb._shard_names() LOOP
        EXECUTE geodb._send('new_rows', shard.number);
    END LOOP;
    RETURN NULL;
END $$;

-- Make a database a router over the foreign servers geodb_shard_N, or bring one up to date.
CREATE OR REPLACE PROCEDURE geodb._route() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    shard record;
    view  text;
BEGIN
    IF NOT geodb._is_router() THEN
        CREATE TABLE geodb._told (name text, value text);
        DROP TRIGGER follow_inserts ON geodb.photo;
        DROP TRIGGER follow_updates ON geodb.photo;
        DROP TRIGGER follow_deletes ON geodb.photo;
        DROP TRIGGER follow_truncate ON geodb.photo;
        FOR shard IN SELECT * FROM geodb._shard_names() LOOP
            EXECUTE format('
                CREATE SCHEMA %1$I;
                IMPORT FOREIGN SCHEMA geodb LIMIT TO (photo, photo_mass, estimate, photo_location,
                    photo_region, _status, _told, _answer) FROM SERVER %1$I INTO %1$I;
                ALTER FOREIGN TABLE %1$I.photo INHERIT geodb.photo;
                ALTER FOREIGN TABLE %1$I.photo_mass INHERIT geodb.photo_mass;
                ALTER FOREIGN TABLE %1$I._told INHERIT geodb._told, OPTIONS (use_remote_estimate ''off'');
                ALTER FOREIGN TABLE %1$I._status OPTIONS (use_remote_estimate ''off'');
                ALTER FOREIGN TABLE %1$I._answer OPTIONS (use_remote_estimate ''off'');
                ALTER FOREIGN TABLE %1$I.photo_location OPTIONS (fetch_size ''100'')', shard.name);
        END LOOP;
    END IF;

    ALTER TABLE ONLY geodb._told REPLICA IDENTITY FULL;  -- Or a publication would stop searches.
    EXECUTE 'CREATE OR REPLACE VIEW geodb._shard AS ' || (
        SELECT string_agg(format('SELECT * FROM %I._status WHERE geodb._belongs(%s, number, router, version)',
                                 name, number), ' UNION ALL ') FROM geodb._shard_names());
    EXECUTE 'CREATE OR REPLACE VIEW geodb._answer AS ' || geodb._on_every_shard('_answer');
    CREATE OR REPLACE VIEW geodb._in_step AS
    SELECT pending FROM geodb._shard WHERE geodb._agrees(number, model_uid, (
        SELECT uid FROM geodb.model JOIN geodb.state ON state.model_id = id));
    CREATE OR REPLACE VIEW geodb._ready AS
    SELECT geodb._warn_if(sum(pending) > 0) AS ok FROM geodb._in_step;
    -- Each shard joins its own photos to their estimates, and uses its own indexes.
    FOREACH view IN ARRAY '{estimate,photo_location,photo_region}'::text[] LOOP
        EXECUTE format('CREATE OR REPLACE VIEW geodb.%I AS
                        SELECT * FROM (%s) every WHERE (SELECT ok FROM geodb._ready)',
                       view, geodb._on_every_shard(view));
    END LOOP;

    CREATE OR REPLACE TRIGGER before_routing BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE
        ON geodb.photo EXECUTE FUNCTION geodb._before_routing();
    CREATE OR REPLACE TRIGGER route_inserts AFTER INSERT ON geodb.photo
        REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION geodb._route_inserts();
    CALL geodb._follow_deletions();
END $$;

CREATE OR REPLACE FUNCTION geodb._on_every_shard(view text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT string_agg(format('SELECT * FROM %I.%I', name, view), ' UNION ALL ') FROM geodb._shard_names()
$$;
