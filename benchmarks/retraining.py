"""How readers and writers fare during a retrain: `python -m benchmarks.retraining PHOTOS`.

Also how soon a timeout stops training in the server. The photos are synthetic. Prints Markdown.
"""

import argparse
import statistics
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg

from benchmarks import scratch, timing
from geodb.store.client import Client

_TRAINING_PHOTOS = 30_000
_OTHERS = {
    "writer": "INSERT INTO geodb.photo (tags) VALUES ('{paris,night}')",
    "reader": "SELECT count(*) FROM geodb.photos_near(ST_Point(-73.98, 40.75, 4326), 2000)",
}
_UNSCORED = """SELECT (SELECT count(*) FROM geodb.photo WHERE geom IS NULL)
                      - (SELECT count(*) FROM geodb.estimate) AS count"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.retraining", description=__doc__)
    parser.add_argument("photos", type=int, nargs="?", default=1_000_000, help="to score again")
    count = parser.parse_args().photos
    with scratch.server() as url, tempfile.TemporaryDirectory() as name, Client(url) as client:
        known = timing.generate(Path(name, "known.csv"), _TRAINING_PHOTOS, 0, located=True)
        unknown = timing.generate(Path(name, "unknown.csv"), count, 100, located=False)
        timing.command("run", known, unknown, "--db", url)
        client.query("CALL geodb.train()")  # Compiles the server's kernels.
        timing.heading(f"Scoring {count:,} synthetic photos again")
        _beside(url, "`geodb train`", lambda: timing.command("train", "--db", url))
        alone = _beside(url, "`CALL geodb.train()`", lambda: client.query("CALL geodb.train()"))
        timing.state("Photos left without an estimate", str(client.query(_UNSCORED)[0]["count"]))
        delays = [_delay(client, alone * step / 40) for step in range(1, 11)]
        timing.report("Longest delay of ten timeouts in `CALL geodb.train()`", max(delays))


def _beside(url: str, name: str, train: Callable[[], object]) -> float:
    done, ready = threading.Event(), threading.Barrier(len(_OTHERS) + 1, timeout=600)

    def repeat(statement: str) -> list[float]:
        with Client(url) as other:
            other.query(statement)
            ready.wait()
            times = []
            while not done.wait(0.05):
                times.append(timing.seconds(lambda: other.query(statement)))
            return times

    with ThreadPoolExecutor() as pool:
        others = pool.map(repeat, _OTHERS.values())
        ready.wait()
        try:
            timing.report(name, taken := timing.seconds(train))
        finally:
            done.set()
        for who, times in zip(_OTHERS, others, strict=True):
            note = f"median {1000 * statistics.median(times):.0f} ms of {len(times)}"
            timing.report(f"{name}: a {who}'s longest statement", max(times), note=note)
    return taken


def _delay(client: Client, timeout: float) -> float:
    def train() -> None:
        with suppress(psycopg.errors.QueryCanceled), client.transaction():
            client.query(f"SET LOCAL statement_timeout = {round(1000 * timeout)}")
            client.query("CALL geodb.train()")

    return timing.seconds(train) - timeout


if __name__ == "__main__":
    main()
