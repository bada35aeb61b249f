"""Holding out, correcting and scoring, for methods on a hierarchy of `strata`.

Their models keep each area's anchor as a parameter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import correction, masses, points
from geodb.belief.correction import Correction, Outcome
from geodb.belief.estimates import Scored
from geodb.belief.masses import Masses
from geodb.errors import NotReadyError
from geodb.geometry import sphere
from geodb.hierarchy import medoids
from geodb.hierarchy.areas import EARTH
from geodb.methods.papers import postings
from geodb.methods.papers.postings import Bags
from geodb.text.terms import Terms
from geodb.training import holdout
from geodb.training.corpus import Corpus, Photos
from geodb.training.holdout import Fold
from geodb.training.model import Model
from geodb.training.options import Between
from geodb.training.preparation import Job, Preparation

LEAST_PHOTOS = 20
# With fewer voices than this, single photos are held out.
_LEAST_VOICES = 10
_MOST_FOR_CORRECTION = 20_000
_PIECE = 1024


@dataclass(frozen=True)
class Stratified(Preparation):
    """About `held_out` photos are held out, at most one part in `folds` at a time."""

    count: Literal["voices", "photos"] = "voices"
    shortlist: Annotated[int, Between(32, 10**9)] = 512
    correct: bool = True
    held_out: Annotated[int, Between(30)] = 8000
    folds: Annotated[int, Between(3, 20)] = 5


class Uncorrected(NamedTuple):
    """A method's own masses for some photos, and the area that it decides on, if it decides."""

    masses: Masses
    decided: Array | None

    @staticmethod
    def of(masses: Masses, decided: Array | None) -> "Uncorrected":
        """A photo for which a method names only the universe has no evidence."""
        masses.area[masses.starts[:-1][np.diff(masses.starts) == 1]] = EARTH
        return Uncorrected(masses, decided)


def require_enough(job: Job) -> None:
    if job.corpus.size >= LEAST_PHOTOS:
        return
    losses = ", ".join(f"{step}: {count:,}" for step, count in job.removed.items() if count)
    raise NotReadyError(
        f"Training needs at least {LEAST_PHOTOS} located photos with different tags or titles, and "
        f"has {job.corpus.size:,} of {job.given:,}" + (f" (removed {losses})." if losses else "."),
        "Import more photos with coordinates, or relax the options that remove them.",
    )


def splits(job: Job) -> Iterator[tuple[Corpus, Photos]]:
    """What to train on and to test on: checked photos if there are any, else held-out voices."""
    found, options, voice = job.corpus, job.options, job.corpus.voice
    if job.checked.size:
        yield found, job.checked
        return
    if np.count_nonzero(np.bincount(voice)) < _LEAST_VOICES:
        voice = np.arange(found.size, dtype=np.int32)
    for kept, held in holdout.splits(voice, options.held_out, options.seed, options.folds):
        yield found.take(kept), found.photos.take(held)


def folds(tested: Sequence[tuple[Model, Photos]]) -> list[Fold]:
    """With no more photos than the correction needs."""
    most, found = _MOST_FOR_CORRECTION // len(tested), []
    for model, held in tested:
        chosen = np.linspace(0, held.size - 1, min(held.size, most)).round().astype(int)
        found.append(Fold.of(model, held.take(chosen)))
    return found


def pieces(model: Model, terms: Terms) -> Iterator[Bags]:
    """Photos' bags, few enough at a time to stay in the cache. No photos are one empty piece."""
    bags = postings.bags(model, terms)
    return (bags.slice(begin, begin + _PIECE) for begin in range(0, max(bags.size, 1), _PIECE))


def recalibrate(folds: Sequence[Fold], evidence: list, job: Job) -> dict[str, Array]:
    if not job.options.correct:
        return correction.none(int(folds[0].model.hierarchy.level.max()))._asdict()
    return correction.fit(list(map(_outcome, folds, evidence)), job.setting.report)._asdict()


def conclude(model: Model, evidence: list[Uncorrected]) -> Scored:
    fitted = Correction(*(np.array(model.parameters[name], float) for name in Correction._fields))
    parts, shapes, centres = zip(*(_scored(model, *one, fitted) for one in evidence), strict=True)
    return Scored(masses.join(parts), np.concatenate(shapes), np.concatenate(centres))


def anchors(model: Model) -> Array:
    """Each area's medoid or centroid, as a unit vector."""
    return model.parameters["anchors"]


def nearest_leaf(model: Model, lon: Array, lat: Array) -> Array:
    leaves = np.flatnonzero(model.hierarchy.is_leaf)
    return leaves[medoids.nearest(anchors(model)[leaves], sphere.to_vectors(lon, lat))]


def _outcome(fold: Fold, evidence: list[Uncorrected]) -> Outcome:
    found = masses.join([piece.masses for piece in evidence])
    placed = np.flatnonzero(found.placed)
    lon, lat = fold.photos.lon[placed], fold.photos.lat[placed]
    leaf = nearest_leaf(fold.model, lon, lat)
    return Outcome(fold.model.hierarchy, found.take(placed), lon, lat, leaf)


def _scored(model: Model, raw: Masses, decided: Array | None, fitted: Correction) -> Scored:
    corrected = correction.apply(model.hierarchy, raw, fitted)
    shapes = model.hierarchy.shapes.take(corrected.area)
    centres = points.best(corrected, shapes) if decided is None else anchors(model)[decided]
    return Scored(corrected, shapes, centres.astype(float, copy=False))
