"""Making any method's numbers honest, by what its models did on photos that they had not seen."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import estimates
from geodb.belief.estimates import Scored
from geodb.text.batch import Batch
from geodb.training.holdout import Fold
from geodb.training.model import Model
from geodb.training.preparation import Job

# Fewer held-out photos than this say too little to tune on, or to calibrate alone.
ENOUGH_PHOTOS = 300


class Method(Protocol):
    def evidence(self, model: Model, batch: Batch) -> Any:
        """All of scoring that `recalibrate` cannot change."""

    def conclude(self, model: Model, evidence: Any) -> Scored: ...

    def recalibrate(self, folds: Sequence[Fold], evidence: list, job: Job) -> dict[str, Array]:
        """The parameters under which `conclude` makes the held-out locations most likely."""


def calibrate(method: Method, model: Model, folds: Sequence[Fold], job: Job) -> Model:
    """Recalibrate the masses, and then find how much mass each region must hold."""
    evidence = []
    for fold in folds:
        job.setting.report("Scoring held-out photos")
        evidence.append(method.evidence(fold.model, fold.batch))
    fitted, shortfalls = method.recalibrate(folds, evidence, job), [np.zeros((0, 2))]
    for fold, found in zip(folds, evidence, strict=True):
        job.setting.report("Calibrating")
        scored = method.conclude(fold.model.updated(fitted), found)
        shortfalls.append(estimates.shortfalls(scored, fold.photos.lon, fold.photos.lat))
    enough = estimates.calibrate(np.concatenate(shortfalls), job.guessed_owners)
    count = sum(fold.photos.size for fold in folds)
    samples = [_describe(count, job)] if count else []
    if count < ENOUGH_PHOTOS and "calibrated_on" in model.facts:  # It came with a calibration.
        enough = model.enough + (enough - model.enough) * count / ENOUGH_PHOTOS
        samples.append(model.facts["calibrated_on"])
    facts = {
        "held_out": count,
        "calibrated_on": ", and ".join(samples),
        "removed": job.removed,
        "guessed_owners": job.guessed_owners,
    }
    return dataclasses.replace(model.updated(fitted), enough=enough, facts=model.facts | facts)


def _describe(count: int, job: Job) -> str:
    if job.checked.size:
        return f"{count:,} checked photos of {job.options.calibrate_on!r}"
    return f"{count:,} photos of held-out voices"
