-- Keeping estimates in step with photos. sql/python/ replaces _score to work at once.

CREATE OR REPLACE FUNCTION geodb.current_model()
RETURNS integer LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    model integer := (SELECT model_id FROM geodb.state);
BEGIN
    IF model IS NULL THEN
        PERFORM geodb._refuse('There is no model yet.',
                              'Run geodb train, or CALL geodb.train().', '55000');
    END IF;
    RETURN model;
END $$;
COMMENT ON FUNCTION geodb.current_model IS 'The id of the model that answers queries.';

CREATE OR REPLACE FUNCTION geodb._score(model integer, photo_ids bigint[])
RETURNS integer LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    INSERT INTO geodb.pending (photo_ids) VALUES (photo_ids) RETURNING 0
$$;

CREATE OR REPLACE FUNCTION geodb._check_photo(
    ref text, tags text[], title text, caption text, geom geometry
) RETURNS void LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    photo text := coalesce('Photo ' || quote_literal(left(ref, 60)), 'The photo');
BEGIN
    IF cardinality(tags) > 1000 THEN
        PERFORM geodb._refuse(format('%s has %s tags; the limit is 1,000.', photo, cardinality(tags)),
                              'Keep the tags that say most about the place.', '54000');
    ELSIF (SELECT max(length(tag)) FROM unnest(tags) tag) > 500 THEN
        PERFORM geodb._refuse(photo || ' has a tag of more than 500 characters.',
                              'Split the tags into an array, or put long text in caption.', '54000');
    ELSIF greatest(length(title), length(caption)) > 100000 THEN
        PERFORM geodb._refuse(photo || ' has a title or caption of more than 100,000 characters.',
                              'Shorten it.', '54000');
    ELSIF ST_IsEmpty(geom) OR NOT (abs(ST_X(geom)) <= 180 AND abs(ST_Y(geom)) <= 90) THEN
        PERFORM geodb._refuse(format('%s is at %s, which is not on Earth.', photo, ST_AsText(geom)),
                              'Use ST_Point(longitude, latitude, 4326), or NULL if unknown.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION geodb._follow_photos()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    model   integer;
    changed bigint[];
    few     boolean;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        TRUNCATE geodb.photo_mass, geodb.pending;
        RETURN NULL;
    ELSIF TG_OP <> 'DELETE' THEN
        -- Each photo has four regions, whose ids follow from its own.
        PERFORM geodb._refuse(format('A photo cannot have the id %s; the limit is ±2^61.', id),
                              'Leave out the id, and put yours in ref.', '54000')
        FROM new_rows WHERE id >> 61 NOT IN (0, -1);
        PERFORM geodb._check_photo(ref, tags, title, caption, geom) FROM new_rows
        WHERE octet_length(array_to_string(tags, ' ')) > 500 OR cardinality(tags) > 1000
           OR greatest(octet_length(title), octet_length(caption)) > 100000
           OR ST_IsEmpty(geom) OR NOT (abs(ST_X(geom)) <= 180 AND abs(ST_Y(geom)) <= 90);
    END IF;

    -- A snapshot older than a switch of models must fail here, not score with the old model. So
    -- must one older than a pending photo's estimate, which it could not see to delete.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM FROM geodb.state FOR SHARE;
        IF TG_OP <> 'INSERT' THEN
            PERFORM FROM geodb.pending WHERE id IN (
                SELECT batch.id FROM geodb.pending batch, unnest(photo_ids) waiting (id)
                WHERE waiting.id IN (SELECT id FROM old_rows)) FOR SHARE;
        END IF;
    END IF;
    SELECT model_id INTO model FROM geodb.state;

    IF TG_OP = 'DELETE' THEN
        -- More would take longer to subtract from the layers' counts than to count again.
        few := (SELECT count(*) <= 10000 FROM old_rows);
        INSERT INTO geodb.deletion (photo_ids, points, masses)
        SELECT array_agg(id), array_agg(geom) FILTER (WHERE few),
               array_agg((SELECT mass FROM geodb.photo_mass WHERE photo_id = id AND model_id = model))
                   FILTER (WHERE few)
        FROM old_rows HAVING count(*) > 0;
    ELSIF TG_OP = 'UPDATE' AND (geodb._is_shard() OR EXISTS (SELECT FROM geodb.selection)) THEN
        EXECUTE geodb._replaced_photos();
    END IF;

    IF model IS NULL THEN
        RETURN NULL;
    ELSIF TG_OP = 'INSERT' THEN
        changed := ARRAY(SELECT id FROM new_rows WHERE geom IS NULL);
    ELSIF TG_OP = 'DELETE' THEN
        changed := ARRAY(SELECT id FROM old_rows WHERE geom IS NULL);
    ELSE
        EXECUTE format('SELECT ARRAY(SELECT id FROM (SELECT id, %1$s FROM old_rows WHERE geom IS NULL
                                                     UNION ALL
                                                     SELECT id, %1$s FROM new_rows WHERE geom IS NULL) either
                                     GROUP BY id, %1$s HAVING count(*) = 1)',
                       array_to_string(geodb._inputs(), ', ')) INTO changed;
    END IF;

    FOR start IN 1..cardinality(changed) BY 10000 LOOP
        IF TG_OP <> 'INSERT' THEN
            DELETE FROM geodb.photo_mass
            WHERE model_id = (SELECT model) AND photo_id = ANY (changed[start:start + 9999]);
        END IF;
        IF TG_OP = 'DELETE' THEN
            CONTINUE;
        ELSIF current_setting('geodb.scoring', true) = 'later' THEN
            INSERT INTO geodb.pending (photo_ids) VALUES (changed[start:start + 9999]);
        ELSE
            PERFORM geodb._score(model, changed[start:start + 9999]);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION geodb.pending_count()
RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL UNSAFE AS $$
BEGIN
    IF geodb._is_router() THEN
        RETURN (SELECT sum(pending) FROM geodb._in_step);
    ELSIF NOT EXISTS (SELECT FROM geodb.pending) THEN
        RETURN 0;
    END IF;
    RETURN (SELECT count(DISTINCT p.id)
            FROM geodb.pending, unnest(photo_ids) waiting (id) JOIN geodb.photo p USING (id)
            WHERE p.geom IS NULL AND NOT EXISTS (
                SELECT FROM geodb.photo_mass
                WHERE photo_id = p.id AND model_id = (SELECT model_id FROM geodb.state)));
END $$;
COMMENT ON FUNCTION geodb.pending_count IS 'How many photos wait to be scored.';

-- Writers queue behind a waiting lock, so it gives way to them while one is slow to finish.
CREATE OR REPLACE FUNCTION geodb._hold_writers()
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET lock_timeout = 0 AS $$
DECLARE
    patience_ms integer := 500;
BEGIN
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', patience_ms::text, true);
            LOCK geodb.photo IN SHARE ROW EXCLUSIVE MODE;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            patience_ms := patience_ms + 250;
            PERFORM pg_sleep(0.5);
        END;
    END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE geodb.clear_estimates() LANGUAGE sql AS $$
    CALL geodb._require_admin('clear estimates');
    CALL geodb._not_on_a_router('clear estimates', 'Call this on each shard, then geodb score.');
    SELECT geodb._hold_writers();
    DELETE FROM geodb.photo_mass WHERE model_id = (SELECT model_id FROM geodb.state);
    DELETE FROM geodb.selection WHERE radius_m IS NOT NULL;
    UPDATE geodb.area_summary SET expected = 0;
    UPDATE geodb.density_cell SET expected = 0;
    DELETE FROM geodb.pending;
    INSERT INTO geodb.pending (photo_ids)
    SELECT array_agg(id) FROM geodb.photo WHERE geom IS NULL GROUP BY id / 10000;
$$;
COMMENT ON PROCEDURE geodb.clear_estimates IS
    'Remove every estimate and region. Photos and models stay, and scoring brings estimates back.';

CREATE OR REPLACE FUNCTION geodb._forget_files(uid uuid)
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE STRICT AS $$ BEGIN END $$;

CREATE OR REPLACE PROCEDURE geodb.drop_model(model integer) LANGUAGE plpgsql AS $$
DECLARE
    files uuid;
BEGIN
    CALL geodb._require_admin('drop models');
    IF NOT pg_try_advisory_xact_lock(hashtext('geodb.train')) THEN
        PERFORM geodb._refuse('A model is being trained.', 'Wait for it to finish.', '55006');
    ELSIF model = (SELECT model_id FROM geodb.state) THEN
        PERFORM geodb._refuse(format('Model %s is the current one.', model),
                              'Train another, or switch with geodb.use_model(), first.', '55006');
    END IF;
    DELETE FROM geodb.model m WHERE m.id = model RETURNING uid INTO files;
    IF NOT FOUND THEN
        PERFORM geodb._refuse(format('There is no model %s.', model), 'See the table geodb.model.');
    END IF;
    DELETE FROM geodb.photo_mass WHERE model_id = model;
    DELETE FROM geodb.area WHERE model_id = model;
    DELETE FROM geodb.area_summary WHERE model_id = model;
    DELETE FROM geodb.density_cell WHERE model_id = model;
    DELETE FROM geodb.term WHERE model_id = model;
    DELETE FROM geodb.calibration WHERE model_id = model;
    DELETE FROM geodb.parameter WHERE model_id = model;
    PERFORM geodb._forget_files(files);
END $$;
COMMENT ON PROCEDURE geodb.drop_model IS 'Delete a model that is not the current one.';
