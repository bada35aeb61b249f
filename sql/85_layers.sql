-- Keeping the summary layers fresh, and saving a search as a layer.

CREATE OR REPLACE PROCEDURE geodb.refresh_layers() LANGUAGE sql AS $$
    SELECT geodb._python('summarise', '[]')
$$;
COMMENT ON PROCEDURE geodb.refresh_layers IS
    'Count the photos again for geodb.density and geodb.area_layer. Training does so too.';

-- Empty the saved layer of this name, making its view if need be. Whoever reads photos may read it.
CREATE OR REPLACE FUNCTION geodb._open_layer(name text)
RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    view   text := format('geodb.%I', 'saved_' || name);
    reader text;
BEGIN
    IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 57 THEN
        PERFORM geodb._refuse(format('A layer cannot be called %L.', name),
                              'Give a name of 1 to 57 bytes.');
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext(view));
    DELETE FROM geodb.selection WHERE layer = name;
    EXECUTE format(
        $view$CREATE OR REPLACE VIEW %s AS
        SELECT photo_id, ref, CASE WHEN radius_m IS NULL THEN 'known' ELSE 'estimated' END AS located,
               belief, plausibility, probability, radius_m, title, tags, url, source, s.geom
        FROM geodb.selection s JOIN geodb.photo ON id = photo_id WHERE layer = %L$view$,
        view, name);
    FOR reader IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl)
        WHERE oid = 'geodb.photo_location'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO %s', view, reader);
    END LOOP;
    RETURN view;
END $$;

CREATE OR REPLACE FUNCTION geodb.save_layer(
    name text, region geometry, threshold float8 DEFAULT 0.9, measure text DEFAULT 'belief'
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
DECLARE
    view text := geodb._open_layer(name);
BEGIN
    INSERT INTO geodb.selection
    SELECT name, photo_id, belief, plausibility, probability, radius_m, coalesce(p.geom, e.geom)
    FROM geodb.photos_in(region, threshold, measure) JOIN geodb.photo p ON p.id = photo_id
    LEFT JOIN geodb.estimate e USING (photo_id);
    RETURN view;
END $$;
COMMENT ON FUNCTION geodb.save_layer IS
    'Save what photos_in finds now as the layer geodb.saved_NAME, in place of any of that name.';

CREATE OR REPLACE PROCEDURE geodb.drop_layer(name text) LANGUAGE plpgsql AS $$
DECLARE
    view regclass := to_regclass(format('geodb.%I', concat('saved_', name)));
BEGIN
    IF view IS NULL OR octet_length(name) > 57 THEN
        PERFORM geodb._refuse(format('No saved layer is called %L.', name),
                              'See geodb layers list, and leave out the prefix saved_.');
    END IF;
    EXECUTE format('DROP VIEW %s', view);
    DELETE FROM geodb.selection WHERE layer = name;
END $$;
COMMENT ON PROCEDURE geodb.drop_layer IS 'Remove a saved layer. Its photos stay.';
