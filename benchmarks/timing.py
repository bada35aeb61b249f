"""Clocks, and the table that every speed figure is printed in."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from geodb import sample

_CHUNK = 500_000
# getrusage would start a child's peak at its parent's size.
_MEASURED = """
import atexit, geodb.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
geodb.cli.main()"""


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def steady(work: Callable[[], object], span: float = 2.0) -> float:
    """The median wall time of short work, repeated for so many seconds after a first run."""
    return seconds(work, max(round(span / seconds(work)), 3))


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak gigabytes of one geodb command."""
    start = time.perf_counter()
    line = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    process = subprocess.run(line, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return time.perf_counter() - start, peak_gigabytes(process.stdout)


def peak_gigabytes(status: str) -> float:
    """From the text of /proc/PID/status. It includes the mapped files that were read."""
    return int(status.rpartition("VmHWM:")[2].split()[0]) / 2**20


def generate(path: Path, count: int, seed: int, *, located: bool) -> Path:
    """A CSV of synthetic photos. Unlocated ones come without bulk uploads."""
    with path.open("wb") as file:
        for part, start in enumerate(range(0, count, _CHUNK)):
            photos = sample.generate(min(_CHUNK, count - start), seed + part, bulk=0.3 * located)
            photos = photos.with_columns(pl.col("tags").list.join(",")).rename({"ref": "id"})
            photos = photos if located else photos.drop("lat", "lon")
            photos.write_csv(file, include_header=not part)
    return path


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Work | geodb | Baseline | Ratio |\n|---|---|---|---|", flush=True)


def report(work: str, ours: float, baseline: float | None = None, note: str = "") -> None:
    """One row, from times in seconds. The ratio is geodb's time over the baseline's."""
    against = f"{_span(baseline)} | {ours / baseline:.2f}×" if baseline else " | "
    print(f"| {work} | {_span(ours)}{note and ', ' + note} | {against} |", flush=True)


def state(work: str, figure: str) -> None:
    print(f"| {work} | {figure} | | |", flush=True)


def _span(value: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if value * scale >= 1:
            return f"{value * scale:,.{int(value * scale < 100)}f} {unit}"
    return f"{value * 1e6:.1f} µs"
