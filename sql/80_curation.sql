-- Locations that people set by hand, and keeping each with its photo when a file or table changes.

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

CREATE OR REPLACE FUNCTION geodb._by_hand(geom geometry, accepted boolean, imported_geom bytea)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT geom IS NOT NULL AND (accepted OR imported_geom IS NULL OR geom::bytea <> imported_geom)
$$;

-- Words by their first letters, so that another spelling or ending is still the same word.
CREATE OR REPLACE FUNCTION geodb._stems(words text, left_out text[] DEFAULT '{}')
RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT CASE WHEN word ~ '\d' THEN word ELSE left(word, greatest(3, least(length(word) - 2, 4))) END
                 FROM regexp_split_to_table(lower(words), '[\s[:punct:]]+') word WHERE word <> ''
                 EXCEPT SELECT unnest(left_out))
$$;

-- Words that many of a source's photos have, such as "Untitled", tell none of them apart.
CREATE OR REPLACE FUNCTION geodb._common_stems(source text)
RETURNS text[] LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH sample AS (
        SELECT concat_ws(' ', array_to_string(tags, ' '), title, caption) AS words
        FROM geodb.photo p WHERE p.source = $1 LIMIT 200
    )
    SELECT ARRAY(SELECT stem FROM sample, unnest(geodb._stems(words)) stem
                 GROUP BY stem HAVING count(*) > (SELECT greatest(2, count(*) / 5) FROM sample))
$$;

-- Whether most words of the shorter text are in the other. NULL if either has none.
CREATE OR REPLACE FUNCTION geodb._alike(one text, other text, left_out text[])
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 2 * (SELECT count(*) FROM unnest(a) stem WHERE stem = ANY (b))
           > nullif(least(cardinality(a), cardinality(b)), 0)
    FROM geodb._stems(one, left_out) a, geodb._stems(other, left_out) b
$$;

-- Whether a photo was only edited. `old` and `new` are its tags, title and caption.
CREATE OR REPLACE FUNCTION geodb._same_photo(
    old text[], old_taken timestamp, new text[], new_taken timestamp, common text[]
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        CASE WHEN old_taken = new_taken AND old_taken::time <> '00:00' THEN true END,
        (SELECT bool_or(geodb._alike(a, b, common)) FROM unnest(old || was, new || is_now) field (a, b)),
        CASE WHEN old_taken::date <> new_taken::date THEN false END,
        geodb._alike(was, is_now, '{}'),
        true)
    FROM array_to_string(old, ' ') was, array_to_string(new, ' ') is_now
$$;

-- Before a photo is rewritten or deleted, copy a location that was set by hand.
CREATE OR REPLACE FUNCTION geodb._set_aside(photo record)
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    INSERT INTO geodb.unmatched_location (source, ref, tags, title, caption, taken, geom, accuracy, accepted)
    VALUES (photo.source, photo.ref, photo.tags, photo.title, photo.caption, photo.taken,
            photo.geom, photo.accuracy, photo.accepted);
END $$;

-- After these refs are written, give each location back to its photo, or take it off another.
CREATE OR REPLACE FUNCTION geodb._match_locations(source text, refs text[])
RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    same   bigint[];
    other  bigint[];
    reused text[];
BEGIN
    IF refs = '{}' THEN
        RETURN;
    END IF;
    SELECT array_agg(id) FILTER (WHERE is_same), array_agg(id) FILTER (WHERE NOT (is_same OR ref_reused)),
           array_agg(quote_literal(ref) ORDER BY id) FILTER (WHERE NOT (is_same OR ref_reused))
    INTO same, other, reused FROM (
        SELECT k.id, k.ref, k.ref_reused,
               (k.tags, k.title, k.caption, k.taken) IS NOT DISTINCT FROM (p.tags, p.title, p.caption, p.taken)
               OR (NOT k.accepted AND k.geom::bytea = p.imported_geom) IS TRUE
               OR geodb._same_photo(ARRAY[array_to_string(k.tags, ' '), k.title, k.caption], k.taken,
                                    ARRAY[array_to_string(p.tags, ' '), p.title, p.caption], p.taken,
                                    (SELECT geodb._common_stems($1))) AS is_same
        FROM geodb.unmatched_location k JOIN geodb.photo p ON p.ref = k.ref AND p.source = $1
        WHERE k.source = $1 AND k.ref = ANY (refs) OFFSET 0) judged;

    IF other IS NOT NULL THEN
        UPDATE geodb.unmatched_location SET ref_reused = true WHERE id = ANY (other);
        WITH cleared AS (
            UPDATE geodb.photo p
            SET geom = nullif(imported_geom, '')::geometry, accuracy = NULL, accepted = false
            FROM geodb.unmatched_location k
            WHERE k.id = ANY (other) AND (p.ref, p.source) = (k.ref, $1) AND p.geom::bytea = k.geom::bytea
            RETURNING p.id)
        DELETE FROM geodb.selection WHERE photo_id IN (SELECT id FROM cleared);
        RAISE WARNING 'In %, these ids now name other photos than those that were placed by hand: %.',
            quote_literal(source),
            array_to_string(reused[:5], ', ') || coalesce(' and ' || nullif(greatest(cardinality(reused) - 5, 0), 0) || ' more', '')
            USING HINT = 'Their locations are set aside in geodb.unmatched_location. Accept again any that is still right.';
    END IF;
    IF same IS NOT NULL THEN
        UPDATE geodb.photo p SET geom = k.geom, accuracy = k.accuracy, accepted = k.accepted
        FROM (SELECT DISTINCT ON (ref) * FROM geodb.unmatched_location WHERE id = ANY (same) ORDER BY ref, id DESC) k
        WHERE (p.ref, p.source) = (k.ref, $1) AND NOT geodb._by_hand(p.geom, p.accepted, p.imported_geom);
        DELETE FROM geodb.unmatched_location k USING geodb.photo p
        WHERE k.id = ANY (same) AND (p.ref, p.source) = (k.ref, $1) AND p.geom::bytea = k.geom::bytea;
    END IF;
END $$;
