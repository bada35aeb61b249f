-- Keeping saved layers and counts true to photos that are deleted, replaced, or given another id.

-- Take deleted photos off the counts, shared out as geodb.store.estimation.summaries shares them. Counts are
-- not worth a wait or a failure, so those that another writer holds are left until the next count.
CREATE OR REPLACE FUNCTION geodb._uncount(model integer, located geometry[], masses bytea[])
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    slight constant float8 := 1 / 512.0;
    areas  integer[];
    photos float8[];
BEGIN
    SELECT array_agg(area_id), array_agg(mass) INTO areas, photos
    FROM (SELECT area_id, sum(units) / 32768.0 AS mass FROM unnest(masses) packed, geodb._focal(packed)
          WHERE area_id <> 0 GROUP BY area_id) summed WHERE mass >= slight;

    WITH point (geom, known, expected) AS (
        SELECT geom, 1, 0 FROM unnest(located) geom
        UNION ALL
        SELECT ST_GeometryN(points, n), 0, mass / sampled
        FROM unnest(areas, photos) lost (id, mass) JOIN geodb._areas(model, areas) USING (id),
             least(ST_NPoints(points), ceil(mass * 128)::integer) sampled, generate_series(1, sampled) n
    ), lost AS (
        SELECT (SELECT id FROM (SELECT id, model_id FROM geodb.density_cell c
                                WHERE ST_Intersects(c.geom, point.geom) OFFSET 0) around
                WHERE model_id = model LIMIT 1), sum(known) AS known, sum(expected) AS expected
        FROM point GROUP BY 1
    ), free AS (
        SELECT lost.* FROM lost JOIN geodb.density_cell c ON (c.model_id, c.id) = (model, lost.id)
        FOR UPDATE OF c SKIP LOCKED
    )
    UPDATE geodb.density_cell c
    SET known = greatest(c.known - free.known, 0), expected = greatest(c.expected - free.expected, 0)
    FROM free WHERE (c.model_id, c.id) = (model, free.id);

    WITH RECURSIVE focal AS (
        SELECT id, parent_id, last_id, voices, mass
        FROM unnest(areas, photos) lost (id, mass) JOIN geodb.area USING (id) WHERE model_id = model
    ), upward AS (
        SELECT id, parent_id, mass FROM focal
        UNION ALL
        SELECT a.id, a.parent_id, mass
        FROM upward u JOIN geodb.area a ON (a.model_id, a.id) = (model, u.parent_id)
    ), lost AS (
        SELECT id, sum(mass) AS mass FROM (
            SELECT id, mass FROM upward
            UNION ALL
            SELECT a.id, mass * a.voices / nullif(f.voices, 0) FROM focal f, LATERAL (
                SELECT id, voices FROM geodb.area
                WHERE model_id = model AND id BETWEEN f.id + 1 AND f.last_id OFFSET 0) a
        ) shares GROUP BY id HAVING sum(mass) >= slight
    ), free AS (
        SELECT lost.* FROM lost JOIN geodb.area_summary s ON (s.model_id, s.area_id) = (model, lost.id)
        FOR UPDATE OF s SKIP LOCKED
    )
    UPDATE geodb.area_summary s SET expected = greatest(expected - mass, 0)
    FROM free WHERE (s.model_id, s.area_id) = (model, free.id);
EXCEPTION WHEN serialization_failure THEN
    NULL;
END $$;

-- An update that makes a row quite another photo takes it out of the saved layers, as a deletion
-- does. This is SQL for the trigger that sees the rows. A shard cannot tell which ones are saved.
CREATE OR REPLACE FUNCTION geodb._replaced_photos()
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format($replaced$
        WITH edited AS MATERIALIZED (
            SELECT id, n.source, o.taken AS was_taken, n.taken,
                   ARRAY[array_to_string(o.tags, ' '), o.title, o.caption] AS was,
                   ARRAY[array_to_string(n.tags, ' '), n.title, n.caption] AS words
            FROM old_rows o JOIN new_rows n USING (id)
            WHERE (o.tags, o.title, o.caption) IS DISTINCT FROM (n.tags, n.title, n.caption)
              AND (o.geom::bytea = n.geom::bytea) IS NOT TRUE AND %s
        ), common AS MATERIALIZED (
            SELECT source, geodb._common_stems(source) AS stems FROM edited GROUP BY source
        )
        INSERT INTO geodb.deletion (photo_ids, points)
        SELECT array_agg(id), '{}' FROM edited LEFT JOIN common USING (source)
        WHERE NOT geodb._same_photo(was, was_taken, words, taken, stems) HAVING count(*) > 0
        $replaced$,
        CASE WHEN geodb._is_shard() THEN 'true' ELSE 'id IN (SELECT photo_id FROM geodb.selection)' END)
$$;

-- Photos pass through geodb.deletion since a router's triggers cannot see its shards' old rows.
CREATE OR REPLACE FUNCTION geodb._drop_from_layers()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    model   integer := (SELECT model_id FROM geodb.state);
    uncounted boolean := false;
    gone    record;
BEGIN
    IF geodb._is_shard() THEN
        RETURN NULL;
    ELSIF TG_OP = 'TRUNCATE' AND NOT EXISTS (SELECT FROM geodb.photo) THEN
        DELETE FROM geodb.selection;
        uncounted := true;
    END IF;
    FOR gone IN DELETE FROM geodb.deletion RETURNING * LOOP
        DELETE FROM geodb.selection WHERE photo_id IN (SELECT unnest(gone.photo_ids));
        uncounted := uncounted OR gone.points IS NULL OR NOT EXISTS (SELECT FROM geodb.photo);
        CONTINUE WHEN uncounted OR cardinality(gone.points) = 0;
        PERFORM geodb._uncount(model, array_agg(point) FILTER (WHERE point IS NOT NULL), array_agg(mass))
        FROM unnest(gone.photo_ids, gone.points, gone.masses) photo (id, point, mass),
             (SELECT last_photo_id FROM geodb.density_cell WHERE model_id = model LIMIT 1) counted
        WHERE id <= last_photo_id IS NOT FALSE HAVING count(*) > 0;
    END LOOP;
    IF uncounted THEN
        DELETE FROM geodb.density_cell;
        UPDATE geodb.area_summary SET expected = 0 WHERE expected > 0;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION geodb._renumber_in_layers()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    UPDATE geodb.selection SET photo_id = NEW.id WHERE photo_id = OLD.id;
    RETURN NULL;
END $$;

CREATE OR REPLACE PROCEDURE geodb._follow_deletions() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    shard name;
BEGIN
    -- Triggers fire in the order of their names, and follow_deletes and follow_updates must come first.
    CREATE OR REPLACE TRIGGER layers_deletes AFTER UPDATE OR DELETE OR TRUNCATE ON geodb.photo
        EXECUTE FUNCTION geodb._drop_from_layers();
    CREATE OR REPLACE TRIGGER layers_ids AFTER UPDATE OF id ON geodb.photo FOR EACH ROW
        WHEN (OLD.id <> NEW.id) EXECUTE FUNCTION geodb._renumber_in_layers();
    FOR shard IN SELECT name FROM geodb._shard_names()
                 WHERE geodb._is_router() AND to_regclass(name || '.deletion') IS NULL LOOP
        EXECUTE format($table$CREATE FOREIGN TABLE %1$I.deletion () INHERITS (geodb.deletion) SERVER %1$I
                              OPTIONS (schema_name 'geodb', use_remote_estimate 'off')$table$, shard);
    END LOOP;
END $$;
