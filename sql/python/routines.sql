-- Where the server has PL/Python, these replace the functions of the same names.

CREATE OR REPLACE FUNCTION geodb._python(routine text, arguments jsonb)
RETURNS jsonb LANGUAGE plpython3u VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
    from geodb.routines import models
    return models.change(routine, arguments)
$$;

CREATE OR REPLACE FUNCTION geodb._ask_python(routine text, model integer, document text)
RETURNS jsonb LANGUAGE plpython3u STABLE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
    from geodb.routines import models
    return models.ask(routine, model, document)
$$;

CREATE OR REPLACE FUNCTION geodb._score(model integer, photo_ids bigint[])
RETURNS integer LANGUAGE plpython3u VOLATILE PARALLEL UNSAFE SET search_path FROM CURRENT AS $$
    from geodb.routines import models
    return models.score(model, photo_ids)
$$;

CREATE OR REPLACE FUNCTION geodb._sum(photo_id bigint, ewkb bytea, snapshot bytea)
RETURNS bigint LANGUAGE plpython3u STABLE PARALLEL UNSAFE STRICT AS $$
    from geodb.routines import queries
    return queries.sum_one(photo_id, ewkb, snapshot)
$$;

CREATE OR REPLACE FUNCTION geodb._sums(
    model integer, ewkb bytea, key text, lane integer, threshold float8,
    OUT photo_ids bigint[], OUT sums bigint[]
) LANGUAGE plpython3u STABLE PARALLEL UNSAFE AS $$
    from geodb.routines import queries
    return queries.sum_many(model, ewkb, key, lane, threshold)
$$;
