WITH schema AS (
    SELECT * FROM pg_namespace WHERE starts_with(nspname, 'geodb')
), relation AS (
    SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM schema)
), object (line, owner, grants) AS (
    SELECT 'schema ' || nspname, nspowner, nspacl FROM schema
    UNION ALL
    SELECT concat_ws(' ', 'relation', oid::regclass, relkind, relreplident, reloptions,
                     obj_description(oid, 'pg_class'), pg_get_viewdef(oid), pg_get_indexdef(oid)),
           relowner, relacl
    FROM relation
    UNION ALL
    SELECT concat_ws(' ', 'column', attrelid::regclass, rank() OVER (PARTITION BY attrelid ORDER BY attnum),
                     attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
                     attidentity, attstorage, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum)),
           relowner, attacl
    FROM pg_attribute JOIN relation r ON r.oid = attrelid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', 'routine', oid::regprocedure, obj_description(oid, 'pg_proc'),
                     CASE WHEN prokind <> 'a' THEN md5(pg_get_functiondef(oid)) END),
           proowner, proacl
    FROM pg_proc WHERE pronamespace = 'geodb'::regnamespace
)
-- An owner's own rights are the same whether or not they are spelt out.
SELECT concat_ws(' ', line, ARRAY(SELECT grantee::regrole || ' ' || privilege_type FROM aclexplode(grants)
                                  WHERE grantee <> owner ORDER BY 1))
FROM object
UNION ALL
SELECT concat_ws(' ', 'constraint', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE conrelid IN (SELECT oid FROM relation)
UNION ALL
SELECT concat_ws(' ', pg_get_triggerdef(oid), tgenabled)
FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relation) AND NOT tgisinternal
UNION ALL
SELECT 'extension has ' || pg_describe_object(classid, objid, 0) FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'geodb')
UNION ALL
SELECT 'revision ' || version_num FROM geodb.alembic_version
