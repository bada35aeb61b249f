ALTER TABLE geodb.state ADD gazetteer_format smallint;
UPDATE geodb.state SET gazetteer_format = 1 WHERE gazetteer IS NOT NULL;
COMMENT ON COLUMN geodb.state.gazetteer_format IS 'The layout of the gazetteer''s rows.';

-- In format 2, the first 39 rows of 32 weights in a tree's mixture are each named for their feature.
INSERT INTO geodb.parameter
SELECT model_id, 'mixture.' || feature, '{32}', value[32 * n - 31:32 * n]
FROM geodb.parameter, unnest('{
    words, has_hierarchy, elsewhere, information, tightness, unknown, voices, extent, best_strength,
    is_hierarchy, population, is_country, is_territory, own_name, behind, zipf, strength, everyday,
    length, phrase, whole, in_text, at_end, state, country, neighbour, conflict, repeats, radius,
    score, partial, lower_case, fame, log_near, near, around, term_voices, term_distance, term_spread
}'::text[]) WITH ORDINALITY features (feature, n)
WHERE name = 'mixture';
UPDATE geodb.parameter SET value = value[32 * 39 + 1:], shape = ARRAY[shape[1] - 32 * 39]
WHERE name = 'mixture';
UPDATE geodb.parameter SET name = 'rescaling' WHERE name = 'tilt';

ALTER TABLE geodb.model ADD format smallint NOT NULL DEFAULT 2;
ALTER TABLE geodb.model ALTER format DROP DEFAULT;
COMMENT ON COLUMN geodb.model.format IS 'The layout of its rows. geodb db upgrade converts older ones.';
