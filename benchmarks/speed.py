"""Every speed figure, beside its baseline from the same run: `python -m benchmarks.speed`.

Needs `pip install ".[benchmark]"`, OPENBLAS_NUM_THREADS=1 and an idle machine. Prints Markdown.
"""

import argparse
import tempfile
from pathlib import Path

import shapely

from benchmarks import learning, scratch, searching, timing, writing
from geodb.gazetteer.outlines import outlines
from geodb.store.client import Client

SETS = ("flickr_world", "flickr_lyon", "flickr_manhattan", "nyc_listings", "wikivoyage")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--real", type=Path, help="the folder that benchmarks.accuracy takes")
    parser.add_argument("--sizes", type=int, nargs="*", default=[30_000, 300_000, 3_200_000])
    parser.add_argument("--estimates", type=int, default=1_000_000, help="to write and search")
    given = parser.parse_args()
    with scratch.server() as url, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _compile_kernels(url, folder)
        timing.heading("Training and scoring, beside fastText")
        for real in SETS if given.real else ():
            files = (given.real / "data" / f"{real}.{part}.csv.gz" for part in ("train", "test"))
            with scratch.fresh(url) as client:
                learning.measure(client, real, next(files), next(files), folder)
        for size in given.sizes:
            with scratch.fresh(url) as client:
                _synthetic(client, size, folder, largest=size == max(given.sizes))
        if given.estimates:
            with scratch.fresh(url) as client:
                _stored(client, given.estimates, folder)


def _compile_kernels(url: str, folder: Path) -> None:
    with scratch.fresh(url) as client:
        photos = timing.generate(folder / "few.csv", 3000, 0, located=True)
        timing.command("run", photos, "--db", client.url)
        client.query("INSERT INTO geodb.photo (tags) VALUES ('{paris}')")
        for method in ("levels", "tree"):
            timing.command("train", "--method", method, "--db", client.url)
        timing.command("locate", "paris", "--db", client.url)


def _synthetic(client: Client, size: int, folder: Path, largest: bool) -> None:
    name = f"{size:,} synthetic"
    train = timing.generate(folder / "train.csv", size, 0, located=True)
    test = timing.generate(folder / "test.csv", 50_000, 100, located=False)
    learning.measure(client, name, train, test, folder)
    if largest:
        timing.report(f"{name}: `geodb.locate` on a new connection", _first_call(client.url))
        searching.memory(client.url)
        learning.other_method(client, name, test, "--method", "levels", "--preset", "paper")


def _first_call(url: str) -> float:
    def call() -> None:
        with Client(url) as client:
            client.query("SELECT geodb.locate('{paris,night}')")

    return timing.seconds(call, 5)


def _stored(client: Client, estimates: int, folder: Path) -> None:
    for about, outline in outlines("boroughs"):
        insert = "INSERT INTO geodb.place (name, geom) VALUES ($1, ST_Multi($2::bytea::geometry))"
        client.query(insert, about["name"], shapely.to_wkb(outline))
    train = timing.generate(folder / "train.csv", 300_000, 0, located=True)
    timing.command("run", train, "--db", client.url)
    # The searches are timed on estimates alone, as their baseline is.
    client.query("TRUNCATE geodb.photo")
    client.query("SELECT geodb.locate('{paris}')")
    timing.heading("Writing synthetic photos, beside COPY into a bare table")
    writing.measure(client, estimates // 2)
    timing.heading(f"Searching {estimates:,} estimates, beside ST_Contains")
    searching.measure(client)


if __name__ == "__main__":
    main()
