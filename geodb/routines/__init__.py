"""The Python behind the stored routines. It runs only inside PostgreSQL, which provides `plpy`."""

import gc

# Looking for garbage among the libraries as they load would slow a connection's first call.
gc.set_threshold(50_000)
