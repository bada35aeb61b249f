"""Fitting every source, and tuning the shipped mixture on held-out voices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import rescaling
from geodb.hierarchy import areas
from geodb.methods.tree import candidates, mixture, scoring, shipped
from geodb.methods.tree.candidates import Candidates
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.source import Split
from geodb.methods.tree.sources import SOURCES
from geodb.training import holdout
from geodb.training.calibration import ENOUGH_PHOTOS
from geodb.training.holdout import Fold
from geodb.training.model import Model, TermTable
from geodb.training.options import plain
from geodb.training.preparation import Job, Preparation

_HELD_OUT, _HELD_OUT_OF_LARGE = 20_000, 8_000
# Past this many photos, holding some out costs so little that the model is not fitted again.
_LARGE = 150_000


@dataclass(frozen=True)
class Options(Preparation):
    """Described in docs/tree.md."""

    home: str | None = None
    places: bool = True

    def least_uses(self, photos: int) -> int:
        return 1 + (photos > _LARGE)


def fit(job: Job) -> tuple[Model, list[Fold]]:
    corpus, large = job.corpus, job.corpus.size > _LARGE
    size = _HELD_OUT_OF_LARGE if large else _HELD_OUT
    pairs = holdout.splits(corpus.voice, size, job.options.seed)
    splits = [Split.of(corpus, kept, held, large) for kept, held in pairs]
    if not (large and splits):
        splits.append(Split.of(corpus, np.arange(corpus.size), np.arange(0), True))
    fitted = list(zip(fit_sources(splits, job), splits, strict=True))
    model = next(model for model, split in fitted if split.complete)
    if job.checked.size:
        return model, [Fold.of(model, job.checked)]
    return model, [Fold(m, corpus.photos.take(s.held), s.batch) for m, s in fitted if len(s.held)]


def fit_sources(splits: list[Split], job: Job) -> list[Model]:
    models = [untrained(split, job) for split in splits]
    for source in SOURCES:
        models = list(map(source.ready, source.fit(models, splits, job)))
    return models


def untrained(split: Split, job: Job) -> Model:
    """With the shipped mixture and calibration, and nothing from any source."""
    known, facts = shipped.load(), {"photos": len(split.kept), "calibrated_on": shipped.FITTED_ON}
    given = plain(job.options), facts, areas.earth(), TermTable.empty(), known["enough"]
    model = Model("tree", *given, gazetteer=job.setting.gazetteer)
    mixed = {name: weights for name, weights in known.items() if name.startswith("mixture")}
    return model.updated(mixed | {"rescaling": rescaling.NEUTRAL})


def recalibrate(folds: Sequence[Fold], evidence: list[Candidates], job: Job) -> dict[str, Array]:
    if (count := sum(fold.photos.size for fold in folds)) < ENOUGH_PHOTOS:
        return {}
    step, names = "Weighing the evidence", candidates.feature_names(SOURCES)
    samples = []
    for fold, found in zip(folds, evidence, strict=True):
        job.setting.report(step)
        samples.append(_outcomes(fold, found, job))
    schedule = Schedule(min(count // 15, 800), 0.003, job.random, lambda: job.setting.report(step))
    tuned = mixture.fit(mixture.weights_of(folds[0].model.parameters, names), samples, schedule)
    fitted = mixture.parameters_of(tuned, names)
    # Where owners were guessed, held-out photos are too easy to sharpen by.
    if job.guessed_owners < 0.5:
        observed = []
        for (model, photos, _), found in zip(folds, evidence, strict=True):
            scored = scoring.conclude(model.updated(fitted), found)
            observed.append(rescaling.observe(scored, model.hierarchy.samples, *photos[1:3]))
        fitted["rescaling"] = rescaling.fit(observed)
    return fitted


def _outcomes(fold: Fold, found: Candidates, job: Job) -> mixture.Outcomes:
    model = fold.model
    parts = [mixture.outcomes(model, found, fold.photos.lon, fold.photos.lat)]
    for source in SOURCES:
        for batch, lon, lat in source.examples(fold, job):
            parts.append(mixture.outcomes(model, scoring.evidence(model, batch), lon, lat))
    return mixture.join(parts)
