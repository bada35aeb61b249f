"""Photos in: from files and data frames, and a curator's locations."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from geodb.api.connection import connect, explained, say
from geodb.api.origins import label, origin_of
from geodb.api.outputs import refuse_inputs, refuse_overwriting
from geodb.api.rejects import Rejected, RejectLog, Undated
from geodb.api.training import recount_layers, score_pending
from geodb.errors import GeodbError, InputError
from geodb.formats import read_photos
from geodb.formats.read.layout import Layout
from geodb.store import state
from geodb.store.client import Client
from geodb.store.loading import curation, importing
from geodb.store.loading.importing import Loaded, Rows
from geodb.store.session import Progress, quiet

# A path, "-" for standard input, a Polars or pandas data frame, or a list of these.
Files = Any

_CLASH = "an earlier row has this id, with other values"


@dataclass(frozen=True)
class Imported:
    """`scored` is None if there is no model, or scoring was left for later."""

    sources: list[Loaded]
    rejected: list[Rejected]
    rejects_file: Path | None
    scored: int | None
    undated: list[Undated]


def import_photos(
    files: Files,
    *,
    source: str | None = None,
    layout: Layout | None = None,
    rejects: Path | str | None = None,
    score: bool = True,
    db: str | None = None,
    progress: Progress = quiet,
) -> Imported:
    """Add or update photos, from all the files or none, and score them if there is a model.

    Each file is a source of its own, unless `source` names one for all. Rows that cannot be
    used are counted in the result, and written to the CSV file `rejects`. A photo whose date
    cannot be read loads without one, and is counted too.
    """
    files = list(files) if isinstance(files, list | tuple) else [files]
    _check_paths(files, rejects)
    with connect(db, create=True) as client:
        if rejects:
            refuse_overwriting(client, rejects)
        with client.transaction(), ExitStack() as stack:
            log = RejectLog(Path(rejects) if rejects else None, stack)
            loads = _load(client, files, source, layout or Layout(), log, progress)
        try:
            with explained():
                scored = _follow_up(client, loads, score, progress)
        except GeodbError as error:
            message = f"The photos were imported, but may not be scored. {error.message}"
            raise type(error)(message, f"{error.hint} Then run geodb score.") from error
    written = log.path if log.found else None
    return Imported(loads, list(log.found.values()), written, scored, list(log.undated.values()))


def _follow_up(client: Client, loads: list[Loaded], score: bool, progress: Progress) -> int | None:
    importing.analyze(client, loads)
    if not score:
        return None
    has_model = state.model_id(client) is not None
    scored = score_pending(client, progress) if has_model else None
    if (changed := sum(one.added + one.updated for one in loads)) or scored:
        recount_layers(client, progress, changed)
    return scored


def accept(
    photo: int | str, *, lat: float, lon: float, source: str | None = None, db: str | None = None
) -> int:
    """Record a curator's location for a photo, given its ref (text) or id; return its id."""
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"{lat:g}, {lon:g} is not on Earth.", "Give latitude, then longitude.")
    with connect(db) as client:
        return curation.accept(client, photo, source, lon, lat)


def _check_paths(files: Sequence[Any], rejects: Path | str | None) -> None:
    """Catch a slip before any server is installed or any file is read."""
    if not files:
        raise InputError("There is nothing to import.", "Give a file, a folder or a data frame.")
    for file in files:
        if (
            isinstance(file, str | os.PathLike)
            and str(file) != "-"
            and not os.access(file, os.F_OK)
        ):
            raise InputError(f"There is no file {label(file)}.", "Check the path.")
    if rejects:
        refuse_inputs(rejects, files)


def _load(
    client: Client,
    files: Sequence[Any],
    source: str | None,
    layout: Layout,
    log: RejectLog,
    progress: Progress,
) -> list[Loaded]:
    labels = pl.Series("file", [label(file) for file in files])

    def clashed(rows: pl.DataFrame) -> None:
        log.add(rows.with_columns(labels.gather(rows["file"]), reason=pl.lit(_CLASH)))

    used, loads, numbers = importing.begin(client), [], range(len(files))
    for group in [list(numbers)] if source is not None else [[n] for n in numbers]:
        origin = origin_of(files[group[0]], source, [files[n] for n in group[1:]])
        batches = (rows for n in group for rows in _read(n, files[n], layout, log, progress))
        taken = set(used)
        loads.append(importing.load(client, origin, batches, used, clashed))
        if origin.name != loads[-1].source not in taken and origin.name in taken:
            say(
                f"The source {origin.name!r} holds other photos, so {labels[group[0]]} becomes"
                f" {loads[-1].source!r}. To update that source instead, name it as the source."
            )
    return loads


def _read(
    number: int, file: Any, layout: Layout, log: RejectLog, progress: Progress
) -> Iterator[Rows]:
    name, done = label(file), 0
    step = f"Importing {name}" if isinstance(file, str | os.PathLike) else "Importing"
    progress(step, 0, 0)
    try:
        for batch in read_photos(file, layout):
            log.add(batch.rejects.with_columns(file=pl.lit(name)))
            log.add_undated(name, batch.undated)
            yield Rows(number, batch.photos, batch.fields)
            done += batch.photos.height
            progress(step, done, round(done / batch.progress) if batch.progress else 0)
    except InputError as error:
        raise InputError(f"{name}: {error.message} Nothing was imported.", error.hint) from None
