"""A router with two shards, beside one database: `python -m benchmarks.sharding PHOTOS`.

All share one server, so this shows what routing costs, and not what more machines would gain.
The photos are synthetic. Prints Markdown.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import scratch, timing
from geodb.store.client import Client

_NEW_YORK = "ST_Point(-73.98, 40.75, 4326)"
_BOX = f"ST_Expand({_NEW_YORK}, 0.02)"
_ITALY = "SELECT * FROM geodb.photos_in(geodb.place('Italy'))"
_QUERIES = {
    "Belief ≥ 0.9 within 5 km in New York": f"SELECT * FROM geodb.photos_near({_NEW_YORK}, 5000)",
    "Belief ≥ 0.9 in Italy": _ITALY,
    "Estimates in a box": f"SELECT * FROM geodb.estimate WHERE geom && {_BOX}",
    "`geodb.belief` of 10,000 photos": """
        SELECT geodb.belief(id, (SELECT geodb.place('Italy')))
        FROM generate_series(40001, 50000) id""",
    "The tile of the world": "SELECT geodb.tile(0, 0, 0)",
    "A one-row `INSERT`": "INSERT INTO geodb.photo (tags) VALUES ('{paris,night}')",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sharding", description=__doc__)
    parser.add_argument("photos", type=int, nargs="?", default=500_000, help="to import and search")
    count = parser.parse_args().photos
    with scratch.server() as url, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        names = ("single", "router", "one", "two")
        single, router, *shards = (stack.enter_context(scratch.fresh(url, name)) for name in names)
        known = timing.generate(Path(folder, "known.csv"), 30_000, 0, located=True)
        new = timing.generate(Path(folder, "new.csv"), count, 100, located=False)
        timing.command("shards", "create", *(shard.url for shard in shards), "--db", router.url)
        for client in (single, router):
            timing.command("run", known, "--db", client.url)
            client.query("SELECT geodb.locate('{paris}')")
        timing.heading(f"{count:,} synthetic photos through a router, beside one database")
        took = [timing.command("import", new, "--db", one.url)[0] for one in (router, single)]
        timing.report("`geodb import`", took[0], took[1])
        for client in (single, *shards):
            client.query("VACUUM ANALYZE geodb.photo, geodb.photo_mass")
        for name, sql in _QUERIES.items():
            timing.report(name, _time(router, sql), _time(single, sql))
        router.query("SET default_transaction_read_only = on")
        timing.report("Italy, read-only", _time(router, _ITALY), _time(single, _ITALY))


def _time(client: Client, sql: str) -> float:
    return timing.steady(lambda: client.query(sql), 1.0)


if __name__ == "__main__":
    main()
