-- Turning the rows of an attached table into photos.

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

-- Only a trigger's own statements see its transition tables, so the rest return SQL to run.
CREATE OR REPLACE FUNCTION geodb._upsert(attached regclass, rows text, link jsonb)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format($upsert$
        SELECT geodb._set_aside(p) FROM geodb.photo p
        WHERE source = %2$L AND ref IN (SELECT %5$I::text COLLATE "C" FROM %4$s)
          AND geodb._by_hand(geom, accepted, imported_geom);
        INSERT INTO geodb.photo AS p (source, %1$s) SELECT %2$L, %8$s
        FROM (SELECT %3$s FROM %4$s r WHERE r.%5$I IS NOT NULL OFFSET 0) given
        ON CONFLICT (ref, source) DO UPDATE SET (%1$s) = ROW(%6$s) WHERE (%7$s) IS DISTINCT FROM (%6$s);
        SELECT geodb._match_locations(%2$L, ARRAY(
            SELECT ref FROM geodb.unmatched_location
            WHERE source = %2$L AND ref IN (SELECT %5$I::text COLLATE "C" FROM %4$s)))
        $upsert$,
        string_agg(field, ', '), link ->> 'source',
        string_agg(geodb._reading(attached, key, value, link ->> 'separator') || ' AS ' || key, ', ')
            FILTER (WHERE field = key),
        rows, link #>> '{columns,ref}',
        string_agg(CASE field WHEN 'geom' THEN 'CASE WHEN geodb._by_hand(p.geom, p.accepted, p.imported_geom)
                                                     THEN p.geom ELSE excluded.geom END'
                              ELSE 'excluded.' || field END, ', '),
        string_agg('p.' || field, ', '),
        string_agg(CASE field WHEN key THEN key ELSE 'geom::bytea' END, ', '))
    FROM jsonb_each_text(link -> 'columns'),
         unnest(CASE key WHEN 'geom' THEN '{geom,imported_geom}' ELSE ARRAY[key] END) field
$$;

-- Deletes the photos whose ref is not in the table: all, or those that were among `rows`.
CREATE OR REPLACE FUNCTION geodb._removal(attached regclass, rows text, link jsonb)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format($removal$
        WITH gone AS (DELETE FROM geodb.photo p WHERE source = %L AND %s RETURNING p.*)
        SELECT geodb._set_aside(gone) FROM gone
        WHERE ref IS NOT NULL AND geodb._by_hand(geom, accepted, imported_geom)
        $removal$, link ->> 'source',
        format(CASE WHEN rows IS NULL THEN 'NOT EXISTS (SELECT FROM %1$s t WHERE t.%2$I::text COLLATE "C" = p.ref)'
                    ELSE 'ref IN (SELECT o.%2$I::text COLLATE "C" FROM %3$s o
                                  WHERE NOT EXISTS (SELECT FROM %1$s t WHERE t.%2$I = o.%2$I))' END,
               attached, link #>> '{columns,ref}', rows))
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
