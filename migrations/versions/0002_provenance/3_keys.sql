-- Logical replication finds a row by its key.
ALTER TABLE geodb.calibration ADD PRIMARY KEY (model_id, level, area_id, score, probability);
DROP INDEX geodb.calibration_model;
ALTER TABLE geodb.word ADD PRIMARY KEY (term);

CREATE TABLE geodb.layer (name text COLLATE "C" PRIMARY KEY);
COMMENT ON TABLE geodb.layer IS 'The saved layers. Each has the view geodb.saved_NAME.';
INSERT INTO geodb.layer
SELECT substr(viewname, 7) FROM pg_views
WHERE schemaname = 'geodb' AND starts_with(viewname, 'saved_') AND definition LIKE '%selection s%';
