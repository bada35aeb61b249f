"""Training and scoring on two Dask workers of 4 GB each: `python -m benchmarks.cluster PHOTOS`.

The photos are synthetic. The workers start without the model, as on a machine of their own.
Needs Linux and `pip install ".[dask]"`. Prints Markdown.
"""

import argparse
import itertools
import os
import shutil
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import distributed

import geodb
from benchmarks import scratch, timing
from geodb import resources
from geodb.store.client import Client
from geodb.store.estimation import models

_AT_A_TIME = 1_000_000
_TABLES = {"Photos": ["photo"], "Estimates": ["photo_mass"], "The model": ["area", "term"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("photos", type=int, nargs="?", default=20_000_000, help="to train on")
    parser.add_argument("--unlocated", type=int, default=1_000_000, help="photos to score")
    parser.add_argument("--db", help="a database to keep the photos in for another run")
    given = parser.parse_args()
    with nullcontext(given.db) if given.db else scratch.server() as url, Client(url) as client:
        if not client.query("SELECT 1 FROM geodb.photo LIMIT 1"):
            load(client, given.photos, given.unlocated)
        with tempfile.TemporaryDirectory() as folder:
            _measure(client, Path(folder))


def load(client: Client, known: int, unlocated: int) -> None:
    """Not timed, so the index of points is built afterwards, which is quicker."""
    index = client.query("SELECT pg_get_indexdef('geodb.photo_geom'::regclass) AS sql")[0]["sql"]
    client.query("DROP INDEX geodb.photo_geom")
    seeds = itertools.count(0, 10)
    with tempfile.TemporaryDirectory() as folder:
        for total, located in ((known, True), (unlocated, False)):
            for done, seed in zip(range(0, total, _AT_A_TIME), seeds, strict=False):
                file, count = Path(folder, f"{seed}.csv"), min(_AT_A_TIME, total - done)
                timing.generate(file, count, seed, located=located)
                timing.command("import", file, "--db", client.url)
                file.unlink()
    client.query(index)
    client.query("VACUUM ANALYZE geodb.photo")
    client.query("CHECKPOINT")


def _measure(client: Client, cache: Path) -> None:
    own = cache / f"user-{os.getuid()}"
    shutil.copytree(resources.user_cache() / "kernels", own / "kernels")
    for gazetteer in client.cache.glob("toponyms-*"):
        shutil.copytree(gazetteer, own / "arrays" / gazetteer.name)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="4GB",
            dashboard_address="127.0.0.1:0",
            env={"GEODB_CACHE": str(cache)},
        ) as workers,
        distributed.Client(workers) as dask,
    ):
        before, steps = set(dask.nthreads()), _Steps()
        summary = geodb.train(scheduler=workers.scheduler_address, db=client.url, progress=steps)
        steps("", 0, 0)
        peaks, lost = dask.run(_peak).values(), len(before - set(dask.nthreads()))

    scored = summary.placed + summary.unplaced
    timing.heading(f"Training on {summary.known:,} synthetic photos, and scoring {scored:,}")
    for step, took in steps.seconds.items():
        timing.report(step, took)
    timing.report("In all", sum(steps.seconds.values()))
    timing.state("Peak memory of the client", f"{_peak():.1f} GB")
    timing.state("Peak memory of a worker", f"{max(peaks):.1f} GB, {lost} restarted")
    stored = models.current(client)
    terms, kept = stored.model.terms, stored.model.facts["photos"]
    counts = f"{kept:,} photos, {terms.vocabulary.size:,} terms, {len(terms.area):,} counts"
    timing.state("After bulk uploads are dropped", counts)
    for name, tables in _TABLES.items():
        size = "SELECT sum(pg_total_relation_size('geodb.' || t)) FROM unnest($1::text[]) t"
        timing.state(f"{name} on disk", f"{client.query(size, tables)[0]['sum'] / 2**30:.1f} GB")
    arrays = sum(file.stat().st_size for file in stored.entry.iterdir()) if stored.entry else 0
    timing.state("The model's arrays, on each machine that scores", f"{arrays / 2**30:.1f} GB")


class _Steps:
    """A progress report that adds up the time of each step."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.step, self.since = "Connecting", time.perf_counter()

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.perf_counter()
        self.seconds[self.step] += now - self.since
        self.step, self.since = step, now


def _peak() -> float:
    return timing.peak_gigabytes(Path("/proc/self/status").read_text())


if __name__ == "__main__":
    main()
