-- A database with geodb freshly installed can subscribe to all the tables of another's schema geodb.

CREATE OR REPLACE FUNCTION geodb._is_subscriber()
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = 'geodb.state'::regclass)
$$;

-- People set session_replication_role too, so that does not tell.
CREATE OR REPLACE FUNCTION geodb._is_replicating()
RETURNS boolean LANGUAGE sql STABLE PARALLEL UNSAFE AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_stat_subscription WHERE pid = pg_backend_pid())
$$;

-- Tables are first copied one by one. What was derived from half of them would stay in the caches.
CREATE OR REPLACE FUNCTION geodb._require_copied()
RETURNS void LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
               WHERE relnamespace = 'geodb'::regnamespace AND srsubstate NOT IN ('s', 'r')) THEN
        PERFORM geodb._refuse('This subscriber is still copying its publisher''s tables.',
                              'Try again later. If it never ends, see the server''s log.', '55000');
    END IF;
END $$;

-- The publisher's rows replace those that installing wrote. A subscription fires a statement's
-- trigger only for its first copy of a table.
CREATE OR REPLACE FUNCTION geodb._empty_for_copy()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF geodb._is_replicating() THEN
        EXECUTE format('DELETE FROM %s', TG_RELID::regclass);
    END IF;
    RETURN NULL;
END $$;

-- A subscriber's revision must describe its own tables, so it waits for its own upgrade.
CREATE OR REPLACE FUNCTION geodb._keep_revision()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    own text := (SELECT version_num FROM geodb.alembic_version);
BEGIN
    IF own IS NULL OR NOT geodb._is_replicating() THEN
        RETURN NEW;
    ELSIF own <> NEW.version_num THEN
        PERFORM geodb._refuse(format('The publisher''s tables are at revision %s, but these at %s.',
                                     NEW.version_num, own),
                              'Run geodb db upgrade on both, with the same geodb.', '55000');
    END IF;
    RETURN NULL;
END $$;

-- A model of its own would take the id of the publisher's next, and stop the subscription.
CREATE OR REPLACE FUNCTION geodb._not_on_a_subscriber()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    IF geodb._is_subscriber() THEN
        PERFORM geodb._refuse('A subscriber gets its models from its publisher.',
                              'Train there, and wait for the model to arrive.', '0A000');
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE PROCEDURE geodb._allow_subscribing() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    filled text;
BEGIN
    FOREACH filled IN ARRAY '{state,toponym,territory,word,layer}'::text[] LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER empty_for_copy BEFORE INSERT ON geodb.%1$I
                            EXECUTE FUNCTION geodb._empty_for_copy();
                        ALTER TABLE geodb.%1$I ENABLE REPLICA TRIGGER empty_for_copy', filled);
    END LOOP;
    CREATE OR REPLACE TRIGGER keep_revision BEFORE INSERT OR UPDATE ON geodb.alembic_version
        FOR EACH ROW EXECUTE FUNCTION geodb._keep_revision();
    ALTER TABLE geodb.alembic_version ENABLE REPLICA TRIGGER keep_revision;
    CREATE OR REPLACE TRIGGER not_on_a_subscriber BEFORE INSERT ON geodb.model
        EXECUTE FUNCTION geodb._not_on_a_subscriber();
    ALTER TABLE geodb.layer ENABLE ALWAYS TRIGGER follow_layers;
END $$;
