"""Work on more than one machine: Dask's workers, and a router's shards."""
