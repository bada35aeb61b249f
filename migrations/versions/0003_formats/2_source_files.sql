ALTER TABLE geodb.source ADD files text[] NOT NULL DEFAULT '{}';
UPDATE geodb.source SET files = ARRAY[origin] WHERE origin LIKE '/%';
COMMENT ON COLUMN geodb.source.files IS 'Every file that it was loaded from. No export overwrites these.';
