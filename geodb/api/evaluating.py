"""Trying methods on located photos that they have not seen."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely

from geodb.api import warming
from geodb.api.connection import connect, say
from geodb.api.origins import label
from geodb.api.outputs import refuse_inputs, refuse_overwriting
from geodb.errors import InputError
from geodb.evaluation import cells as error_cells
from geodb.evaluation import comparison, frames, runs, splits
from geodb.evaluation import tables as tables
from geodb.evaluation.comparison import Evaluation
from geodb.evaluation.outcomes import Places
from geodb.evaluation.report import page
from geodb.evaluation.runs import Context, Variant
from geodb.evaluation.scorecards import PRECISION
from geodb.formats import read_photos
from geodb.formats.read.batch import PHOTO_SCHEMA
from geodb.formats.read.layout import Layout
from geodb.formats.write import layers
from geodb.formats.write.atomic import replacing
from geodb.methods import DEFAULT
from geodb.store import state
from geodb.store.client import Client
from geodb.store.estimation import corpus, gazetteer
from geodb.store.estimation.deployment import SINGLE
from geodb.store.loading import sources
from geodb.store.session import Progress, quiet
from geodb.training.corpus import Photos

_SYNTHETIC = " They include the demo's synthetic photos."


def evaluate(
    methods: str | Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    split: str | Sequence[str] | None = None,
    hold_out: float | None = None,
    seed: int = 0,
    test: Any = None,
    layout: Layout | None = None,
    precision: float = PRECISION,
    report: Path | str | None = None,
    cells: Path | str | None = None,
    cell_km: float | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> Evaluation:
    """Train in memory on some located photos, and test on the rest. No model or estimate changes.

    A method is a name, or one with its own options as in "tfidf:cell_km=5"; `options` are for all.
    With neither, the current model's are used. `hold_out` is a share of the owners (0.2), or with
    `split="photo"` of the photos. `test` is a file or data frame to test on instead.
    `report` names an HTML page to write, and `cells` a GIS layer of the median error per cell.
    """
    variants = [runs.variant(text, options) for text in _listed(methods) or [DEFAULT]]
    kinds, share = _listed(split) or ["owner"], 0.2 if hold_out is None else hold_out
    if test is not None and (split or hold_out is not None):
        raise InputError("A test file leaves nothing to hold out.", "Give the file or a split.")
    for kind in kinds:
        splits.check(kind, share, seed)
    if not 0 < precision <= 1:
        hint = "Give a number above 0 and up to 1, such as 0.9."
        raise InputError(f"The precision cannot be {precision}.", hint)
    _check_outputs(test, report, cells, cell_km)
    tested = None if test is None else _read(test, layout or Layout())
    warming.announce_compiling()
    with connect(db) as client:
        for path in filter(None, [report, cells]):
            refuse_overwriting(client, path)
        for model in () if methods or options else state.list_models(client):
            if model["current"]:
                variants = [Variant(model["method"], model["method"], model["options"])]
        photos = corpus.located_photos(client, SINGLE, _checked_source(variants), progress)
        photos = photos._replace(documents=np.array(list(photos.documents), object))
        if tested is None:
            progress("Holding photos out", 0, 0)
            parts = [splits.hold_out(photos, kind, share, seed) for kind in kinds]
        else:
            parts = [splits.against(photos, tested)]
        if sources.has_demo(client):
            parts = [part._replace(how=part.how + _SYNTHETIC) for part in parts]
        found = comparison.compare(parts, variants, _context(client, progress), precision)
    if report:
        with replacing(Path(report)) as draft:
            draft.write_text(page(found), "utf-8")
    if cells:
        layers.write_polygons(found.cells(cell_km), Path(cells), "cells")
    return found


def _listed(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given or []))


def _check_outputs(
    test: Any, report: Path | str | None, cells: Path | str | None, cell_km: float | None
) -> None:
    """Catch a slip before the training, which is the long part."""
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report cannot be called {label(report)}.", "End its name in .html.")
    if cells:
        layers.check_name(Path(cells))
    if cell_km is not None:
        error_cells.check(cell_km)
    for path in (Path(given).resolve() for given in (report, cells) if given):
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"Cannot write {path}.", "Name a file in a folder that you can write.")
        refuse_inputs(path, [test])


def _read(test: Any, layout: Layout) -> Photos:
    try:
        batches = list(read_photos(test, layout))
    except InputError as error:
        raise InputError(f"{label(test)}: {error.message}", error.hint) from None
    rows = pl.concat([PHOTO_SCHEMA.to_frame(), *(batch.photos for batch in batches)])
    photos, rejected = frames.located(rows), sum(batch.rejects.height for batch in batches)
    if left_out := rows.height - photos.size + rejected:
        say(f"Rows of {label(test)} left out as unreadable or without a location: {left_out:,}.")
    return photos


def _checked_source(variants: Sequence[Variant]) -> str | None:
    named = {variant.options.get("calibrate_on") or None for variant in variants} - {None}
    if len(named) > 1:
        raise InputError("The methods calibrate on different sources.", "Evaluate them apart.")
    return next(iter(named), None)


def _context(client: Client, progress: Progress) -> Context:
    gazetteer.ensure(client)
    places = {"countries": runs.countries()}
    if rows := corpus.loaded_places(client):
        polygons = shapely.from_wkb(np.array([row["wkb"] for row in rows], object))
        places[runs.LOADED] = Places([row["name"] for row in rows], polygons)
    return Context(corpus.setting(client, progress), gazetteer.names(client), places)
