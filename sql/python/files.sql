-- The server's cache of model arrays, in geodb_cache under its data directory.

CREATE OR REPLACE FUNCTION geodb._forget_files(uid uuid)
RETURNS void LANGUAGE plpython3u VOLATILE PARALLEL UNSAFE STRICT SET search_path FROM CURRENT AS $$
    from geodb.store import backend
    return backend.forget_files(uid)
$$;
