-- Keeping the summary layers fresh, and saving a search as a layer.

CREATE OR REPLACE PROCEDURE geodb.refresh_layers() LANGUAGE sql AS $$
    SELECT geodb._python('summarise', '[]')
$$;
COMMENT ON PROCEDURE geodb.refresh_layers IS
    'Count the photos again for geodb.density and geodb.area_layer. Training does so too.';

CREATE OR REPLACE FUNCTION geodb._layer_view(name text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pg_catalog.format('geodb.%I', 'saved_' || name)
$$;

-- Only its owner can drop a view, so a layer belongs to geodb_admin where that role is in use.
CREATE OR REPLACE PROCEDURE geodb._share_layer(name text) LANGUAGE plpgsql AS $$
BEGIN
    IF has_table_privilege(to_regrole('geodb_admin'), 'geodb.layer', 'DELETE')
       AND pg_has_role(to_regrole('geodb_admin'), 'USAGE') THEN
        EXECUTE format('ALTER VIEW %s OWNER TO geodb_admin', geodb._layer_view(name));
    END IF;
END $$;

-- Whoever reads photos may read a layer.
CREATE OR REPLACE PROCEDURE geodb._create_layer(name text)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    view   text := geodb._layer_view(name);
    reader text;
BEGIN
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
    CALL geodb._share_layer(name);
END $$;

-- Give geodb_admin the layers that have another owner, as after a restore.
CREATE OR REPLACE PROCEDURE geodb._share_layers() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    layer text;
BEGIN
    FOR layer IN SELECT name FROM geodb.layer JOIN pg_class ON oid = to_regclass(geodb._layer_view(name))
                 WHERE relowner <> to_regrole('geodb_admin') LOOP
        BEGIN
            CALL geodb._share_layer(layer);
        EXCEPTION WHEN insufficient_privilege THEN
            -- The schema's owner cannot give away another's view, but can drop it.
            BEGIN
                EXECUTE format('DROP VIEW %s', geodb._layer_view(layer));
                CALL geodb._create_layer(layer);
            EXCEPTION WHEN insufficient_privilege OR dependent_objects_still_exist THEN
                RAISE WARNING 'The layer % stays its owner''s alone: %.', layer, SQLERRM
                USING HINT = 'Have that role save it again.';
            END;
        END;
    END LOOP;
END $$;

-- Views are not replicated, so they follow the rows of geodb.layer, which are.
CREATE OR REPLACE FUNCTION geodb._follow_layers()
RETURNS trigger LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        EXECUTE format('DROP VIEW IF EXISTS %s', geodb._layer_view(OLD.name));
    ELSE
        CALL geodb._create_layer(NEW.name);
    END IF;
    RETURN NULL;
EXCEPTION WHEN dependent_objects_still_exist THEN
    IF NOT geodb._is_replicating() THEN
        RAISE;
    END IF;
    RETURN NULL;  -- An empty view does less harm than a subscription that has stopped.
END $$;

-- Empty the saved layer of this name, making it if need be.
CREATE OR REPLACE FUNCTION geodb._open_layer(name text)
RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 57 THEN
        PERFORM geodb._refuse(format('A layer cannot be called %L.', name),
                              'Give a name of 1 to 57 bytes.');
    END IF;
    INSERT INTO geodb.layer VALUES (name) ON CONFLICT ON CONSTRAINT layer_pkey
    DO UPDATE SET name = excluded.name;  -- Which locks the row, and renews the view.
    DELETE FROM geodb.selection WHERE layer = name;
    RETURN geodb._layer_view(name);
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
BEGIN
    DELETE FROM geodb.layer l WHERE l.name = drop_layer.name;
    IF NOT FOUND THEN
        PERFORM geodb._refuse(format('No saved layer is called %L.', name),
                              'See geodb layers list, and leave out the prefix saved_.');
    END IF;
    DELETE FROM geodb.selection WHERE layer = name;
END $$;
COMMENT ON PROCEDURE geodb.drop_layer IS 'Remove a saved layer. Its photos stay.';
