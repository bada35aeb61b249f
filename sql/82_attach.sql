-- Following a table of the user's own, with the tables that inherit from it.
--
-- A statement fires the triggers of the table that it names, and they see its children's rows too.
-- So each table of the family has triggers.

-- The link lives in the triggers, so it is dumped, renamed and dropped with the table. It has the
-- source, the columns and the number of descendants. A descendant's is empty.
CREATE OR REPLACE FUNCTION geodb._link(attached regclass)
RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT convert_from(btrim(tgargs, '\x00'), getdatabaseencoding())::jsonb
    FROM pg_trigger WHERE tgrelid = attached AND tgname = 'geodb_insert'
$$;

CREATE OR REPLACE FUNCTION geodb._descendants(parent regclass)
RETURNS regclass[] LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH RECURSIVE family (member) AS (
        SELECT parent::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
    )
    SELECT ARRAY(SELECT member::regclass FROM family WHERE member <> parent)
$$;

-- The table itself or the ancestor that was attached. NULL once a child has left its family.
CREATE OR REPLACE FUNCTION geodb._attached_table(child regclass)
RETURNS regclass LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH RECURSIVE family (member) AS (
        SELECT child::oid UNION SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = member
    )
    SELECT member::regclass FROM family WHERE geodb._link(member) ? 'source' LIMIT 1
$$;

CREATE OR REPLACE FUNCTION geodb._children_changed(attached regclass)
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT cardinality(children) <> coalesce((link ->> 'descendants')::integer, 0)
           OR EXISTS (SELECT FROM unnest(children) child WHERE geodb._link(child) IS NULL)
           OR link ? 'descendants' AND EXISTS (
               SELECT FROM pg_inherits WHERE inhrelid = ANY (family) AND inhparent <> ALL (family))
    FROM geodb._link(attached) link, geodb._descendants(attached) children,
         CAST(attached || children AS oid[]) family
$$;

CREATE OR REPLACE FUNCTION geodb._follow_table()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    attached regclass := geodb._attached_table(TG_RELID);
    link     jsonb := geodb._link(attached);
    upsert   text;
BEGIN
    IF attached IS NULL THEN
        RETURN NULL;
    ELSIF geodb._children_changed(attached) THEN
        RAISE WARNING 'The children of % have changed, and their photos may be out of step.', attached
            USING HINT = 'Call geodb.attach again.';
    END IF;
    upsert := geodb._upsert(attached, 'new_rows', link);
    IF TG_OP = 'TRUNCATE' THEN
        EXECUTE geodb._removal(attached, NULL, link);
    ELSIF TG_OP <> 'INSERT' THEN
        -- Format 1 did not record which locations were the table's. Its old rows say.
        IF NOT link ? 'descendants' THEN
            EXECUTE geodb._upsert(attached, 'old_rows', link);
        END IF;
        EXECUTE geodb._removal(attached, 'old_rows', link);
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        EXECUTE geodb._ref_check(attached, 'new_rows', link);
        EXECUTE upsert;
    END IF;
    RETURN NULL;
END $$;

-- Give a family its triggers, and bring its photos up to date.
CREATE OR REPLACE PROCEDURE geodb._follow_family(attached regclass, link jsonb)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    family regclass[] := attached || geodb._descendants(attached);
    event  record;
BEGIN
    PERFORM geodb._upsert(attached, attached::text, link);  -- Names a wrong column before anything uses it.
    PERFORM geodb._refuse(format('%s cannot be followed, since %s %s.', attached, member, fault), hint, '42809')
    FROM unnest(family) member JOIN pg_class ON oid = member, LATERAL (
        SELECT 'is a foreign or temporary child', 'Make it a plain table, or end its inheritance.'
        WHERE member <> attached AND (relkind <> 'r' OR relpersistence = 't')
        UNION ALL
        SELECT 'is attached by itself', 'Call geodb.detach on it first.'
        WHERE member <> attached AND geodb._link(member) ? 'source'
        UNION ALL
        SELECT format('can also be written through its parent %s', inhparent::regclass),
               'Attach the topmost parent, of which there must be only one.'
        FROM pg_inherits WHERE inhrelid = member AND inhparent <> ALL (family::oid[])) found (fault, hint);

    -- The triggers come first: they lock the tables, so no write falls between them and the load.
    link := link || jsonb_build_object('descendants', cardinality(family) - 1);
    FOR event IN SELECT * FROM unnest(family) member, (
        VALUES ('insert', 'REFERENCING NEW TABLE new_rows'),
               ('update', 'REFERENCING OLD TABLE old_rows NEW TABLE new_rows'),
               ('delete', 'REFERENCING OLD TABLE old_rows'), ('truncate', '')) kind (name, tables)
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER geodb_%1$s AFTER %1$s ON %2$s %3$s
                        EXECUTE FUNCTION geodb._follow_table(%4$L)', event.name, event.member, event.tables,
                       CASE event.member WHEN attached THEN link ELSE '{}' END);
    END LOOP;
    EXECUTE geodb._ref_check(attached, attached::text, link);
    EXECUTE geodb._removal(attached, NULL, link);
    EXECUTE geodb._upsert(attached, attached::text, link);
END $$;

-- Catch up with children that have come or gone. Only a fault in a table just `altered` is an error.
CREATE OR REPLACE PROCEDURE geodb._follow_children(altered oid[] DEFAULT '{}')
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    attached regclass;
BEGIN
    FOR attached IN SELECT tgrelid FROM pg_trigger WHERE tgname = 'geodb_insert' LOOP
        CONTINUE WHEN NOT (geodb._link(attached) ? 'source' AND geodb._children_changed(attached));
        BEGIN
            CALL geodb._follow_family(attached, geodb._link(attached));
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR unique_violation OR data_exception THEN
            IF (attached || geodb._descendants(attached))::oid[] && altered THEN
                RAISE;
            END IF;
            RAISE WARNING 'The children of % are not followed: %', attached, SQLERRM
                USING HINT = 'Call geodb.attach again, as the table''s owner.';
        END;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION geodb._after_table_change()
RETURNS event_trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    altered oid[] := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands());
BEGIN
    -- It runs for every role, also for those with no rights in geodb.
    IF has_schema_privilege('geodb', 'USAGE') THEN
        CALL geodb._follow_children(altered);
    END IF;
END $$;

CREATE OR REPLACE PROCEDURE geodb._watch_children() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    CALL geodb._follow_children();
    BEGIN
        IF EXISTS (SELECT FROM pg_trigger WHERE tgname = 'geodb_insert') THEN
            CREATE EVENT TRIGGER geodb_children ON ddl_command_end
                WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'DROP TABLE', 'CREATE FOREIGN TABLE',
                             'ALTER FOREIGN TABLE', 'CREATE SCHEMA', 'DROP SCHEMA')
                EXECUTE FUNCTION geodb._after_table_change();
        END IF;
    EXCEPTION WHEN duplicate_object OR insufficient_privilege THEN
        NULL;  -- Only a superuser may. Without it, the next write warns of a new child.
    END;
END $$;

CREATE OR REPLACE FUNCTION geodb.attach(
    "table" regclass, ref text DEFAULT NULL, tags text DEFAULT NULL, title text DEFAULT NULL,
    caption text DEFAULT NULL, geom text DEFAULT NULL, owner text DEFAULT NULL,
    source text DEFAULT NULL, tag_separator text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
#variable_conflict use_variable
DECLARE
    whole   text := "table"::text;
    earlier text := geodb._link("table") ->> 'source';
    columns jsonb := jsonb_strip_nulls(jsonb_build_object(
        'tags', tags, 'title', title, 'caption', caption, 'geom', geom, 'owner', owner));
BEGIN
    CALL geodb._not_on_a_router('attach a table', 'Insert its rows into geodb.photo.');
    source := coalesce(source, earlier, regexp_replace(whole, '^public\.', ''));
    ref := coalesce(ref, (SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid
                          WHERE conrelid = "table" AND contype = 'p' AND conkey = ARRAY[attnum]));
    IF (SELECT relkind = 'r' AND NOT relispartition AND relnamespace <> 'geodb'::regnamespace
        FROM pg_class WHERE oid = "table") IS NOT TRUE THEN
        PERFORM geodb._refuse(format('%s is not a plain table of yours.', coalesce(whole, 'NULL')),
                              'Triggers cannot follow views and partitions; insert their rows.', '42809');
    ELSIF ref IS NULL THEN
        PERFORM geodb._refuse(format('%s has no primary key of one column.', whole),
                              'Name a column of unique ids, as in ref => ''id''.');
    ELSIF NOT columns ?| geodb._inputs() THEN
        PERFORM geodb._refuse('No column of text is named.',
                              'Name tags, title or caption, as in tags => ''keywords''.');
    ELSIF source IS DISTINCT FROM earlier
          AND EXISTS (SELECT FROM geodb.photo p WHERE p.source = source)
          AND NOT EXISTS (SELECT FROM geodb.source s
                          WHERE (s.kind, s.name, s.origin) = ('photo', source, whole)) THEN
        PERFORM geodb._refuse(format('The source %L holds other photos.', source),
                              'Name another, as in source => ''archive''.');
    END IF;

    EXECUTE format('LOCK %s IN SHARE ROW EXCLUSIVE MODE', whole);
    UPDATE geodb.photo p SET source = source WHERE p.source = earlier AND earlier <> source;
    UPDATE geodb.unmatched_location k SET source = source WHERE k.source = earlier AND earlier <> source;
    DELETE FROM geodb.source s WHERE s.kind = 'photo' AND s.name IN (source, earlier);
    INSERT INTO geodb.source VALUES ('photo', source, whole);
    CALL geodb._follow_family("table", jsonb_strip_nulls(jsonb_build_object(
        'source', source, 'separator', nullif(tag_separator, ''),
        'columns', columns || jsonb_build_object('ref', ref))));
    CALL geodb._watch_children();
    RETURN (SELECT count(*) FROM geodb.photo p WHERE p.source = source);
END $$;
COMMENT ON FUNCTION geodb.attach IS
    'Load the rows of a table and its children as photos, and follow their inserts, edits and deletes. '
    'The arguments name its columns; ref defaults to the primary key. Returns the number of photos.';

CREATE OR REPLACE FUNCTION geodb.detach("table" regclass, keep_photos boolean DEFAULT true)
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    link   jsonb := geodb._link("table");
    parent regclass := nullif(geodb._attached_table("table"), "table");
    own    record;
BEGIN
    IF link IS NULL OR parent IS NOT NULL THEN
        PERFORM geodb._refuse(format('%s is not attached.', "table"),
                              coalesce('Detach its parent ' || parent || '.', 'See geodb.attach.'), '55000');
    END IF;
    FOR own IN SELECT tgname, tgrelid::regclass AS member FROM pg_trigger
               WHERE tgfoid = 'geodb._follow_table'::regproc AND (tgrelid = "table"
                   OR tgrelid = ANY (geodb._descendants("table")::oid[]) AND geodb._link(tgrelid) = '{}')
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', own.tgname, own.member);
    END LOOP;
    DELETE FROM geodb.photo WHERE source = link ->> 'source' AND NOT keep_photos;
END $$;
COMMENT ON FUNCTION geodb.detach IS 'Stop following a table. Its photos stay, unless not keep_photos.';
