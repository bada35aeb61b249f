"""Trying a method on photos that it has not seen, and scoring by what that showed.

For methods on a hierarchy of `strata`. Their models keep each area's anchor as a parameter.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets, take_runs
from geodb.belief import correction, estimates, points
from geodb.belief.correction import Correction, Outcome
from geodb.belief.estimates import Scored
from geodb.belief.masses import Masses
from geodb.errors import NotReadyError
from geodb.geometry import sphere
from geodb.hierarchy import medoids
from geodb.hierarchy.areas import EARTH
from geodb.methods.papers import postings
from geodb.methods.papers.postings import Bags
from geodb.text import terms
from geodb.training import corpus
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Model, Setting
from geodb.training.options import Between
from geodb.training.preparation import Preparation

LEAST_PHOTOS = 20
# With fewer voices than this, single photos are held out.
_LEAST_VOICES = 10
_MOST_FOR_CORRECTION = 20_000
_BATCH, _READ = 1024, 50_000

# A method's own masses for some photos, and the area that it decides on for each, if it decides.
Evidence = Callable[[Model, Bags], tuple[Masses, Array | None]]


@dataclass(frozen=True)
class Testing(Preparation):
    """What is counted, and how it is tried.

    About `held_out` photos are held out, at most one part in `folds` at a time.
    """

    count: Literal["voices", "photos"] = "voices"
    shortlist: Annotated[int, Between(32, 10**9)] = 512
    correct: bool = True
    held_out: Annotated[int, Between(30)] = 8000
    folds: Annotated[int, Between(3, 20)] = 5


class Trial(NamedTuple):
    """A model, and photos that it was not trained on."""

    model: Model
    bags: Bags
    lon: Array
    lat: Array


def require_enough(photos: Photos, found: Corpus, removed: dict[str, int]) -> None:
    if found.size >= LEAST_PHOTOS:
        return
    losses = ", ".join(f"{step}: {count:,}" for step, count in removed.items() if count)
    raise NotReadyError(
        f"Training needs at least {LEAST_PHOTOS} located photos with different tags or titles, "
        f"and has {found.size:,} of {photos.size:,}" + (f" (removed {losses})." if losses else "."),
        "Import more photos with coordinates, or relax the options that remove them.",
    )


def splits(photos: Photos, found: Corpus, options: Testing) -> Iterator[tuple[Corpus, Photos]]:
    """What to train on and what to try: checked photos if there are any, else held-out voices."""
    if photos.checked.any():
        yield found, photos.take(photos.checked)
        return
    voiced = found
    if np.count_nonzero(np.bincount(found.voice)) < _LEAST_VOICES:
        voiced = found._replace(voice=np.arange(found.size, dtype=np.int32))
    for kept, held in corpus.folds(voiced, options.held_out, options.seed, options.folds):
        yield found.take(kept), found.photos.take(held)


def trial(model: Model, held: Photos, setting: Setting) -> Trial:
    parts = []
    for begin in range(0, held.size, _READ):
        setting.report("Reading held-out photos")
        documents = held.documents[begin : begin + _READ]
        parts.append(postings.bags(model, terms.extract(documents)))
    starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    bags = Bags(starts, np.concatenate([part.row for part in parts]))
    return Trial(model, bags, held.lon, held.lat)


def finish(model: Model, tried: Sequence[Trial], evidence: Evidence, setting: Setting) -> Model:
    """Fit the correction, then find the mass that keeps each promise."""
    tried = [_thinned(one, _MOST_FOR_CORRECTION // len(tried)) for one in tried]
    found = [_gather(one, evidence, setting) for one in tried]
    fitted = correction.none(int(model.hierarchy.level.max()))
    if model.options["correct"]:
        outcomes = [_outcome(one, masses) for one, (masses, _) in zip(tried, found, strict=True)]
        fitted = correction.fit(outcomes, setting.report)
    shortfalls = [
        estimates.shortfalls(_scored(one.model, *raw, fitted), one.lon, one.lat)
        for one, raw in zip(tried, found, strict=True)
    ]
    return dataclasses.replace(
        model,
        enough=estimates.calibrate(np.concatenate(shortfalls), model.facts["guessed_owners"]),
        parameters=model.parameters | fitted._asdict(),
    )


def facts(photos: Photos, found: Corpus, tried: Sequence[Trial], removed: dict[str, int]) -> dict:
    count = sum(one.bags.size for one in tried)
    sample = "checked photos" if photos.checked.any() else "photos by held-out owners or outings"
    return {
        "photos": found.size,
        "held_out": count,
        "calibrated_on": f"{count:,} {sample}",
        "removed": removed,
        "guessed_owners": corpus.guessed_share(photos),
    }


def score(model: Model, bags: Bags, evidence: Evidence) -> Scored:
    fitted = Correction(*(np.array(model.parameters[name], float) for name in Correction._fields))
    parts = [_scored(model, *_evidence(model, part, evidence), fitted) for part in batches(bags)]
    if len(parts) == 1:
        return parts[0]
    masses, shapes, centres = zip(*parts, strict=True)
    return Scored(_join(masses), np.concatenate(shapes), np.concatenate(centres))


def batches(bags: Bags) -> Iterator[Bags]:
    """Pieces small enough to stay in the cache. No photos are one empty piece."""
    return (bags.slice(begin, begin + _BATCH) for begin in range(0, max(bags.size, 1), _BATCH))


def anchors(model: Model) -> Array:
    """Each area's medoid or centroid, as a unit vector."""
    return model.parameters["anchors"]


def nearest_leaf(model: Model, lon: Array, lat: Array) -> Array:
    leaves = np.flatnonzero(model.hierarchy.is_leaf)
    return leaves[medoids.nearest(anchors(model)[leaves], sphere.to_vectors(lon, lat))]


def _thinned(one: Trial, most: int) -> Trial:
    if one.bags.size <= most:
        return one
    chosen = np.linspace(0, one.bags.size - 1, most).astype(int)
    starts, index = take_runs(one.bags.starts, chosen)
    return Trial(one.model, Bags(starts, one.bags.row[index]), one.lon[chosen], one.lat[chosen])


def _evidence(model: Model, bags: Bags, evidence: Evidence) -> tuple[Masses, Array | None]:
    """A photo for which a method names only the universe has no evidence."""
    masses, decided = evidence(model, bags)
    masses.area[masses.starts[:-1][np.diff(masses.starts) == 1]] = EARTH
    return masses, decided


def _gather(one: Trial, evidence: Evidence, setting: Setting) -> tuple[Masses, Array | None]:
    masses, decided = [], []
    for part in batches(one.bags):
        setting.report("Scoring held-out photos")
        found, choice = _evidence(one.model, part, evidence)
        masses.append(found)
        decided += [] if choice is None else [choice]
    return _join(masses), np.concatenate(decided) if decided else None


def _outcome(one: Trial, masses: Masses) -> Outcome:
    placed = np.flatnonzero(masses.placed)
    lon, lat = one.lon[placed], one.lat[placed]
    leaf = nearest_leaf(one.model, lon, lat)
    return Outcome(one.model.hierarchy, masses.take(placed), lon, lat, leaf)


def _scored(model: Model, raw: Masses, decided: Array | None, fitted: Correction) -> Scored:
    masses = correction.apply(model.hierarchy, raw, fitted)
    shapes = model.hierarchy.shapes.take(masses.area)
    centres = points.best(masses, shapes) if decided is None else anchors(model)[decided]
    return Scored(masses, shapes, centres.astype(float, copy=False))


def _join(parts: Sequence[Masses]) -> Masses:
    starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    return Masses(starts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))
