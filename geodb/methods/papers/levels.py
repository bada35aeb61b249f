"""Calibrated language models at several levels, combined as belief functions.

Van Laere, Schockaert and Dhoedt (2012), sections 2 to 5.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import estimates, rules
from geodb.belief.packing import MEASURES
from geodb.belief.rules import Combined, Rule, Sources
from geodb.errors import InputError
from geodb.geometry import sphere
from geodb.hierarchy import medoids, strata
from geodb.hierarchy.strata import COARSEST, Stratum
from geodb.methods.papers import isotonic, language, postings, stratified
from geodb.methods.papers.language import Ranking, Smoothing
from geodb.methods.papers.postings import Bags
from geodb.methods.papers.stratified import Stratified, Uncorrected
from geodb.text.batch import Batch
from geodb.text.terms import extract
from geodb.training.corpus import Corpus, Photos
from geodb.training.holdout import Fold
from geodb.training.model import Calibration, Model, Setting
from geodb.training.options import Between, plain
from geodb.training.preparation import Job

_MOST_LEVELS = 10
_READ = 50_000


@dataclass(frozen=True)
class Options(Smoothing, Stratified):
    """Described in docs/levels.md. Those left out follow from the number of photos."""

    levels: list[Annotated[int, Between(1, 20_000)]] | None = None
    balance: Annotated[float, Between(0, 4)] = 2.0
    terms_per_area: list[Annotated[int, Between(1)]] | None = None
    least_bin: Annotated[int, Between(1)] | None = None
    theta: Annotated[float, Between(0.01, 1)] = 0.95
    delta: Annotated[float, Between(0.01, 1)] = 0.99
    rule: Rule = "dempster"
    decision: Literal["distance", "belief", "plausibility", "probability"] = "distance"

    def __post_init__(self) -> None:
        levels = self.levels
        if levels is not None and (
            levels != sorted(set(levels)) or not 0 < len(levels) <= _MOST_LEVELS
        ):
            hint = f"Give 1 to {_MOST_LEVELS} rising numbers of areas, such as [50, 250, 2000]."
            raise InputError(f"Option 'levels' cannot be {levels}.", hint)
        terms = self.terms_per_area
        if terms is not None and len(terms) not in (1, len(levels or [0])):
            hint = "Give one number for all levels, or one for each number in 'levels'."
            raise InputError(f"Option 'terms_per_area' cannot be {terms}.", hint)


PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "levels": [50, 250, 500, 1000, 2000],
        "balance": 0,
        "terms_per_area": [62_500, 12_500, 2500, 500, 100],
        "count": "photos",
        "mu": 1750,
        "least_bin": 100,
        "held_out": 1_100_000,
        "folds": 3,
        "decision": "probability",
        "correct": False,
    }
}


class Choice(NamedTuple):
    """The area chosen at each level and the confidence in it, as `[photo, level]`."""

    area: Array
    confidence: Array


def fit(job: Job) -> tuple[Model, list[Fold]]:
    stratified.require_enough(job)
    found, options, setting = job.corpus, _scaled(job.options, job.corpus.size), job.setting
    tested, divisions = [], []
    for kept, held in stratified.splits(job):
        divisions.append(_divide(kept, options, setting))
        tested.append((_count(kept, divisions[-1], options, setting), held))
    curves = _curves(tested, options.least_bin or 1, setting)
    pooled = Calibration(*(column[curves.area == 0] for column in curves))
    tested = [
        (_with_curves(model, pooled if number else curves), held)
        for number, (model, held) in enumerate(tested)
    ]
    # The first fold's areas are kept, so that their own curves still apply.
    model = _with_curves(_count(found, divisions[0], options, setting), curves)
    return model, stratified.folds(tested)


def derive(model: Model) -> dict[str, Array]:
    derived = postings.derive(model) | isotonic.derive(model)
    for level in _levels(model):
        derived |= language.derive(model, level)
    return derived


def evidence(model: Model, batch: Batch) -> list[Uncorrected]:
    return [_evidence(model, bags) for bags in stratified.pieces(model, batch.terms)]


clues, conclude, recalibrate = postings.clues, stratified.conclude, stratified.recalibrate


def choices(model: Model, photos: Photos, setting: Setting) -> dict[tuple[str, str], Choice]:
    """The rows of the paper's tables 4 to 13, by rule and decision, before any correction.

    The language models alone are ("raw", "probability") and ("calibrated", "probability").
    Levels run from coarse to fine. `stratified.anchors` has each area's medoid.
    """
    parts = [_choices(model, bags) for bags in _pieces(model, photos, setting)]
    return {
        key: Choice(*map(np.concatenate, zip(*(part[key] for part in parts), strict=True)))
        for key in parts[0]
    }


def areas_at(model: Model, lon: Array, lat: Array) -> Array:
    """The area of each location at each level, as `[photo, level]`."""
    return strata.lineage(model.hierarchy, stratified.nearest_leaf(model, lon, lat))[COARSEST:].T


def sources(rankings: Sequence[Ranking], theta: float) -> Sources:
    """Equation 7: each level's likeliest areas until they reach θ, scaled down if they pass 1."""
    mass = np.stack([ranking.score for ranking in rankings], axis=1)
    mass *= mass.cumsum(axis=2) - mass < theta
    mass /= np.maximum(mass.sum(axis=2, keepdims=True), 1)
    return Sources(np.stack([ranking.area for ranking in rankings], axis=1), mass)


def _scaled(options: Options, photos: int) -> Options:
    finest = int(np.clip(photos / 6, 8, 8000))
    steps = np.geomspace(3, finest, min(int(np.log2(finest / 3)) + 1, _MOST_LEVELS))
    levels = options.levels or [round(step) for step in steps]
    return dataclasses.replace(
        options,
        levels=levels,
        terms_per_area=options.terms_per_area or [round(30 * (photos / k) ** 0.25) for k in levels],
        least_bin=options.least_bin or int(np.clip(photos / 50, 10, 100)),
    )


def _levels(model: Model) -> range:
    return range(COARSEST, COARSEST + len(model.options["levels"]))


def _divide(found: Corpus, options: Options, setting: Setting) -> list[Stratum]:
    *coarser, finest = options.levels or []
    points = sphere.to_vectors(found.photos.lon, found.photos.lat)
    weight = found.weight if options.count == "voices" else np.ones(found.size)
    centres = medoids.cluster(points, weight, finest, options.seed, setting.report)
    weight = np.bincount(medoids.nearest(centres, points), weight)
    setting.report("Merging areas into levels")
    return medoids.merge(centres, weight, coarser, options.balance)


def _count(found: Corpus, division: list[Stratum], options: Options, setting: Setting) -> Model:
    """The language models of these photos, not yet calibrated."""
    setting.report("Measuring areas")
    lon, lat = found.photos.lon, found.photos.lat
    finest = medoids.nearest(division[-1].anchor, sphere.to_vectors(lon, lat))
    hierarchy, anchors, leaf = strata.stack(division, finest, lon, lat, found.voice, found.weight)
    voice = postings.voices(found, options.count)
    uses, parts, sizes = postings.uses(found, leaf), [], np.zeros(hierarchy.size)
    most = np.broadcast_to(options.terms_per_area or found.vocabulary.size, len(division))
    for area, terms in zip(strata.lineage(hierarchy, leaf)[COARSEST:], most, strict=True):
        setting.report("Counting terms")
        size = postings.voices_in(area, voice, hierarchy.size)
        parts.append(language.select(uses.tally(area, voice), size, terms))
        sizes += size
    setting.report("Building language models")
    model = Model(
        "levels",
        plain(options),
        {"photos": found.size},
        hierarchy,
        postings.table(found.vocabulary, parts),
        estimates.PROMISED,
        parameters={"anchors": anchors, "sizes": sizes},
    )
    return dataclasses.replace(model, derived=derive(model))


def _curves(tested: list[tuple[Model, Photos]], least_bin: int, setting: Setting) -> Calibration:
    truths = [areas_at(model, held.lon, held.lat) for model, held in tested]
    pieces = [list(_pieces(model, held, setting)) for model, held in tested]
    curves = []
    for level in _levels(tested[0][0]):
        ranked = []
        for (model, _), own, truth in zip(tested, pieces, truths, strict=True):
            parts = []
            for bags in own:
                setting.report("Calibrating language models")
                parts.append(language.rank(model, level, bags))
            ranking = Ranking(*map(np.concatenate, zip(*parts, strict=True)))
            ranked.append((ranking, truth[:, level - COARSEST]))
        curves.append(isotonic.fit(level, ranked, least_bin))
    return Calibration(*map(np.concatenate, zip(*curves, strict=True)))


def _pieces(model: Model, held: Photos, setting: Setting) -> Iterator[Bags]:
    for begin in range(0, held.size, _READ):
        setting.report("Reading held-out photos")
        yield from stratified.pieces(model, extract(held.documents[begin : begin + _READ]))


def _with_curves(model: Model, curves: Calibration) -> Model:
    model = dataclasses.replace(model, calibration=curves)
    return dataclasses.replace(model, derived=model.derived | isotonic.derive(model))


def _combine(model: Model, calibrated: Sequence[Ranking], rule: Rule) -> Combined:
    found = sources(calibrated, model.options["theta"])
    if rule == "dempster":
        found = rules.discount(found, model.options["delta"])
    return rules.combine(model.hierarchy, found, rule)


def _evidence(model: Model, bags: Bags) -> Uncorrected:
    ranked = [isotonic.apply(model, language.rank(model, level, bags)) for level in _levels(model)]
    combined = _combine(model, ranked, model.options["rule"])
    masses, decision = rules.on_areas(model.hierarchy, combined), model.options["decision"]
    if decision == "distance":
        return Uncorrected.of(masses, None)
    decided = rules.choose(model.hierarchy, combined)[0][:, -1, MEASURES.index(decision)]
    return Uncorrected.of(masses, decided)


def _choices(model: Model, bags: Bags) -> dict[tuple[str, str], Choice]:
    raw = [language.rank(model, level, bags) for level in _levels(model)]
    calibrated = [isotonic.apply(model, ranking) for ranking in raw]
    found = {
        (name, "probability"): Choice(
            *(np.stack(part, 1)[..., 0] for part in zip(*ranked, strict=True))
        )
        for name, ranked in (("raw", raw), ("calibrated", calibrated))
    }
    for rule in rules.RULES:
        area, value = rules.choose(model.hierarchy, _combine(model, calibrated, rule))
        found |= {
            (rule, name): Choice(area[..., i], value[..., i]) for i, name in enumerate(MEASURES)
        }
    return found
