"""Photos out: as data frames, files and XMP sidecars."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from geodb import formats
from geodb.api.connection import connect, say
from geodb.api.outputs import refuse_overwriting
from geodb.errors import InputError
from geodb.store import state
from geodb.store.client import Client
from geodb.store.loading import sources
from geodb.store.search import results
from geodb.store.search.results import MEASURES, Circle, Selection
from geodb.store.session import Progress, quiet

if TYPE_CHECKING:
    from geodb.formats.write.sidecars import SidecarReport

# A place's name, the Path of a polygon file, a Shapely polygon in WGS84, or a Circle.
Region = str | Path | Circle | Any


def find(
    region: Region,
    *,
    belief: float | None = None,
    plausibility: float | None = None,
    probability: float | None = None,
    estimated_only: bool = False,
    source: str | None = None,
    limit: int | None = None,
    regions: bool = False,
    db: str | None = None,
) -> pl.DataFrame:
    """The photos in a region, most certain first. Give one threshold; the default is belief 0.9.

    With `regions`, each photo has its four regions as WKB.
    """
    chosen = select(region, (belief, plausibility, probability), estimated_only, source, limit)
    with stream(chosen, regions, db) as batches:
        return pl.concat(batches)


def estimates(
    *, source: str | None = None, regions: bool = False, db: str | None = None
) -> pl.DataFrame:
    """Every photo without a known location. `lon` and `lat` are null where there is no evidence."""
    with stream(Selection(estimated_only=True, source=source), regions, db) as batches:
        return pl.concat(batches)


def export(
    path: Path | str,
    region: Region | None = None,
    *,
    belief: float | None = None,
    plausibility: float | None = None,
    probability: float | None = None,
    estimated_only: bool = False,
    source: str | None = None,
    darwin_core: bool = False,
    db: str | None = None,
    progress: Progress = quiet,
) -> int:
    """Write every photo, or those that `find` gives, in the format that `path` ends in."""
    chosen = select(region, (belief, plausibility, probability), estimated_only, source, None)
    return write(chosen, path, darwin_core, db, progress)


def export_xmp(
    max_radius_m: float,
    *,
    estimated_only: bool = False,
    source: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> "SidecarReport":
    """Write a sidecar for each photo of a folder that is accepted or placed within the radius."""
    chosen = Selection(estimated_only=estimated_only, source=source)
    with _stream(chosen, results.for_sidecars, db, progress) as batches:
        return formats.write_sidecars(batches, max_radius_m)


def select(
    region: Region | None,
    thresholds: tuple[float | None, float | None, float | None],
    estimated_only: bool,
    source: str | None,
    limit: int | None,
) -> Selection:
    given = [(m, least) for m, least in zip(MEASURES, thresholds, strict=True) if least is not None]
    if len(given) > 1:
        raise InputError(f"Both {given[0][0]} and {given[1][0]} are given.", "Give one of them.")
    if given and region is None:
        raise InputError(f"A {given[0][0]} is given, but no region.", "Name a place.")
    measure, threshold = given[0] if given else ("belief", 0.9)
    file = region if isinstance(region, Path) else None
    return Selection(_searchable(region), measure, threshold, estimated_only, source, limit, file)


def _searchable(region: Region | None) -> str | bytes | Circle | None:
    if isinstance(region, str | Circle | None):
        return region
    shape = formats.read_region(region) if isinstance(region, Path) else region
    if not hasattr(shape, "wkb"):
        hint = "Give a place's name, a Path, a Shapely polygon or a geodb.Circle."
        raise InputError(f"A region cannot be a {type(region).__name__}.", hint)
    return shape.wkb


def check_name(path: Path) -> None:
    """Refuse a file that results cannot be written as, before any long work."""
    from geodb.formats.write.results import format_of

    format_of(path)


def count(chosen: Selection, db: str | None) -> int:
    with connect(db) as client:
        return results.count(client, chosen)


def write(
    chosen: Selection, path: Path | str, darwin_core: bool, db: str | None, progress: Progress
) -> int:
    with connect(db) as client:
        refuse_overwriting(client, path, chosen.file)
    with stream(chosen, True, db, progress) as batches:
        return formats.write_results(batches, path, darwin_core)


def stream(
    chosen: Selection, regions: bool, db: str | None, progress: Progress = quiet
) -> AbstractContextManager[Iterator[pl.DataFrame]]:
    """The photos in batches, from one snapshot."""
    return _stream(chosen, partial(results.batches, regions=regions), db, progress)


@contextmanager
def _stream(
    chosen: Selection,
    fetch: Callable[[Client, Selection], Iterator[pl.DataFrame]],
    db: str | None,
    progress: Progress,
) -> Iterator[Iterator[pl.DataFrame]]:
    with connect(db) as client, client.transaction():
        _check(client, chosen)

        def counted() -> Any:
            done, total = 0, results.count(client, chosen) if chosen.region is None else 0
            for batch in fetch(client, chosen):
                yield batch
                done += batch.height
                progress("Writing", done, total)

        with closing(counted()) as batches:
            yield batches


def _check(client: Client, chosen: Selection) -> None:
    if chosen.source is not None and chosen.source not in (used := sources.in_use(client, "photo")):
        hint = f"The sources are: {', '.join(sorted(used)[:20]) or 'none'}."
        raise InputError(f"No photo has the source {chosen.source!r}.", hint)
    # A search warns of these itself.
    if chosen.region is None and (n := state.pending_count(client)):
        say(f"{n:,} photos are not scored yet. Run geodb score.")
