"""The Python behind the stored routines. It runs only inside PostgreSQL, which provides `plpy`."""
