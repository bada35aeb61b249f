-- A curator's locations, and following a table of the user's own.

CREATE OR REPLACE FUNCTION geodb.accept(photo_id bigint, geom geometry)
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    point geometry := geodb._point(geom);
BEGIN
    UPDATE geodb.photo SET geom = point, accuracy = NULL, accepted = true WHERE id = photo_id;
    IF NOT FOUND THEN
        PERFORM geodb._refuse(format('There is no photo with id %s.', photo_id),
                              'Give an id from geodb.photo, not a ref.');
    END IF;
END $$;
COMMENT ON FUNCTION geodb.accept IS
    'Record a curator''s location for a photo. It counts as known, and no import replaces it.';

-- Every model since the demo was loaded has learned from its synthetic photos.
CREATE OR REPLACE FUNCTION geodb._remove_demo()
RETURNS boolean LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
DECLARE
    demo  constant text := 'demo (synthetic)';
    since timestamptz;
    model integer;
BEGIN
    DELETE FROM geodb.source WHERE kind = 'photo' AND name = demo RETURNING loaded_at INTO since;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM geodb.photo WHERE source = demo;
    FOR model IN SELECT id FROM geodb.model WHERE trained_at >= since LOOP
        UPDATE geodb.state SET model_id = NULL WHERE model_id = model;
        CALL geodb.drop_model(model);
    END LOOP;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION geodb._tags(value jsonb, separator text)
RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    spelt text := btrim(value #>> '{}');
    tags  text[];
BEGIN
    IF jsonb_typeof(value) = 'array' THEN
        tags := ARRAY(SELECT jsonb_array_elements_text(value));
    ELSIF separator IS NOT NULL THEN
        tags := string_to_array(spelt, separator);
    ELSIF spelt ~ '^(\{.*\}|\[.*\])$' THEN
        BEGIN
            tags := CASE WHEN spelt LIKE '{%' THEN spelt::text[] ELSE geodb._tags(spelt::jsonb, NULL) END;
        EXCEPTION WHEN data_exception THEN
            NULL;  -- Text that only looks like an array is split like any other.
        END;
    END IF;
    RETURN ARRAY(SELECT btrim(tag) FROM unnest(coalesce(tags, regexp_split_to_array(spelt, '[,;|]'))) tag
                 WHERE btrim(tag) <> '');
END $$;

-- Empty points and 0,0 stand for no location.
CREATE OR REPLACE FUNCTION geodb._location(geom geometry)
RETURNS geometry LANGUAGE plpgsql STABLE PARALLEL SAFE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    IF ST_IsEmpty(geom) OR ST_NPoints(geom) = 1 AND ST_XMin(geom) = 0 AND ST_YMin(geom) = 0 THEN
        RETURN NULL;
    END IF;
    RETURN geodb._point(CASE WHEN ST_NPoints(geom) = 1 THEN ST_GeometryN(geom, 1) ELSE geom END);
END $$;

-- The SQL that reads one field from row r of an attached table.
CREATE OR REPLACE FUNCTION geodb._reading(attached regclass, field text, name text, separator text)
RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    kind regtype := (SELECT atttypid FROM pg_attribute
                     WHERE attrelid = attached AND attname = name AND attnum > 0);
BEGIN
    IF kind IS NULL THEN
        PERFORM geodb._refuse(format('%s has no column %L for %s.', attached, name, field),
            (SELECT format('Call geodb.attach with one of %s.', string_agg(attname, ', ' ORDER BY attnum))
             FROM pg_attribute WHERE attrelid = attached AND attnum > 0 AND NOT attisdropped), '42703');
    ELSIF field = 'geom' AND kind NOT IN ('geometry'::regtype, 'geography'::regtype) THEN
        PERFORM geodb._refuse(format('Column %L has the type %s.', name, kind),
                              'Give a geometry or geography column for geom.', '42804');
    END IF;
    RETURN format(CASE field WHEN 'tags' THEN 'geodb._tags(to_jsonb(r.%I), %L)'
                             WHEN 'geom' THEN 'geodb._location(r.%I::geometry)'
                             ELSE 'r.%I::text' END, name, separator);
END $$;

-- Only a trigger's own statements see its transition tables, so these two return SQL to run.
CREATE OR REPLACE FUNCTION geodb._upsert(attached regclass, rows text, link jsonb)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format(
        'INSERT INTO geodb.photo AS p (source, %1$s) SELECT %2$L, %3$s FROM %4$s r WHERE r.%5$I IS NOT NULL
         ON CONFLICT (ref, source) DO UPDATE SET (%1$s) = ROW(%6$s) WHERE (%7$s) IS DISTINCT FROM (%6$s)',
        string_agg(quote_ident(key), ', '), link ->> 'source',
        string_agg(geodb._reading(attached, key, value, link ->> 'separator'), ', '),
        rows, link #>> '{columns,ref}',
        string_agg(CASE key WHEN 'geom' THEN 'CASE WHEN p.accepted THEN p.geom ELSE excluded.geom END'
                            ELSE format('excluded.%I', key) END, ', '),
        string_agg(format('p.%I', key), ', '))
    FROM jsonb_each_text(link -> 'columns')
$$;

CREATE OR REPLACE FUNCTION geodb._ref_check(attached regclass, rows text, link jsonb)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format($check$
        SELECT geodb._refuse(format('The ref of a row of %%s is %%s.', %4$L, fault),
                             'Give each row a ref of its own, or call geodb.detach.', '23505')
        FROM (SELECT 'NULL' FROM %2$s WHERE %3$I IS NULL
              UNION ALL
              SELECT quote_literal(%3$I) || ', like another''s' FROM %1$s
              WHERE %3$I IN (SELECT %3$I FROM %2$s) GROUP BY %3$I HAVING count(*) > 1) found (fault)
        $check$, attached, rows, link #>> '{columns,ref}', attached)
$$;

CREATE OR REPLACE FUNCTION geodb._follow_table()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    link   jsonb := TG_ARGV[0];
    upsert text := geodb._upsert(TG_RELID, 'new_rows', link);
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM geodb.photo WHERE source = link ->> 'source';
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        EXECUTE format('DELETE FROM geodb.photo WHERE source = $1 AND ref IN (
                            SELECT o.%1$I::text COLLATE "C" FROM old_rows o
                            WHERE NOT EXISTS (SELECT FROM %2$s t WHERE t.%1$I = o.%1$I))',
                       link #>> '{columns,ref}', TG_RELID::regclass) USING link ->> 'source';
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        EXECUTE geodb._ref_check(TG_RELID, 'new_rows', link);
        EXECUTE upsert;
    END IF;
    RETURN NULL;
END $$;

-- The link lives in the triggers, so it is dumped, renamed and dropped with the table.
CREATE OR REPLACE FUNCTION geodb._attached_as(attached regclass)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT convert_from(btrim(tgargs, '\x00'), getdatabaseencoding())::jsonb ->> 'source'
    FROM pg_trigger WHERE tgrelid = attached AND tgname = 'geodb_insert'
$$;

CREATE OR REPLACE FUNCTION geodb.attach(
    "table" regclass, ref text DEFAULT NULL, tags text DEFAULT NULL, title text DEFAULT NULL,
    caption text DEFAULT NULL, geom text DEFAULT NULL, owner text DEFAULT NULL,
    source text DEFAULT NULL, tag_separator text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
#variable_conflict use_variable
DECLARE
    whole   text := "table"::text;
    earlier text := geodb._attached_as("table");
    link    jsonb;
    event   record;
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
    ELSIF coalesce(tags, title, caption) IS NULL THEN
        PERFORM geodb._refuse('No column of text is named.',
                              'Name tags, title or caption, as in tags => ''keywords''.');
    ELSIF source IS DISTINCT FROM earlier
          AND EXISTS (SELECT FROM geodb.photo p WHERE p.source = source)
          AND NOT EXISTS (SELECT FROM geodb.source s
                          WHERE (s.kind, s.name, s.origin) = ('photo', source, whole)) THEN
        PERFORM geodb._refuse(format('The source %L holds other photos.', source),
                              'Name another, as in source => ''archive''.');
    END IF;
    link := jsonb_strip_nulls(jsonb_build_object(
        'source', source, 'separator', nullif(tag_separator, ''), 'columns', jsonb_build_object(
            'ref', ref, 'tags', tags, 'title', title, 'caption', caption, 'geom', geom, 'owner', owner)));
    PERFORM geodb._upsert("table", whole, link);  -- Names a wrong column before anything uses it.

    -- The triggers come first: they lock the table, so no write falls between them and the load.
    FOR event IN VALUES ('insert', 'REFERENCING NEW TABLE new_rows'),
                        ('update', 'REFERENCING OLD TABLE old_rows NEW TABLE new_rows'),
                        ('delete', 'REFERENCING OLD TABLE old_rows'), ('truncate', '') LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER geodb_%1$s AFTER %1$s ON %2$s %3$s
                        EXECUTE FUNCTION geodb._follow_table(%4$L)',
                       event.column1, whole, event.column2, link);
    END LOOP;
    EXECUTE geodb._ref_check("table", whole, link);
    IF geodb._remove_demo() THEN
        RAISE WARNING 'The demo''s synthetic photos and their model have made way for yours.';
    END IF;
    UPDATE geodb.photo p SET source = source WHERE p.source = earlier AND earlier <> source;
    DELETE FROM geodb.source s WHERE s.kind = 'photo' AND s.name IN (source, earlier);
    INSERT INTO geodb.source VALUES ('photo', source, whole);
    EXECUTE format('DELETE FROM geodb.photo p WHERE source = $1 AND NOT EXISTS (
                        SELECT FROM %s r WHERE r.%I::text COLLATE "C" = p.ref)', whole, ref) USING source;
    EXECUTE geodb._upsert("table", whole, link);
    RETURN (SELECT count(*) FROM geodb.photo p WHERE p.source = source);
END $$;
COMMENT ON FUNCTION geodb.attach IS
    'Load a table''s rows as photos, and follow its inserts, edits and deletes. The arguments name '
    'its columns; ref defaults to the primary key. Returns the number of photos.';

CREATE OR REPLACE FUNCTION geodb.detach("table" regclass, keep_photos boolean DEFAULT true)
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    attached_as text := geodb._attached_as("table");
    event       text;
BEGIN
    IF attached_as IS NULL THEN
        PERFORM geodb._refuse(format('%s is not attached.', "table"), 'See geodb.attach.', '55000');
    END IF;
    FOREACH event IN ARRAY '{insert,update,delete,truncate}'::text[] LOOP
        EXECUTE format('DROP TRIGGER IF EXISTS geodb_%s ON %s', event, "table");
    END LOOP;
    DELETE FROM geodb.photo WHERE source = attached_as AND NOT keep_photos;
END $$;
COMMENT ON FUNCTION geodb.detach IS 'Stop following a table. Its photos stay, unless not keep_photos.';
