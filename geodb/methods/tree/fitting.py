"""Tuning the shipped networks, and calibrating the result, on held-out voices."""

import dataclasses

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import estimates, rescaling
from geodb.methods.tree import mixture, outcomes, scoring, shipped
from geodb.methods.tree.derived import derive
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.reading import Reading, identify, read
from geodb.methods.tree.sources.terms import fitting, matching, paths, weights
from geodb.methods.tree.sources.terms.fitting import Options, Trial
from geodb.text import terms
from geodb.training import corpus as corpora
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Model, Setting
from geodb.training.preparation import prepare

_HELD_OUT, _HELD_OUT_OF_LARGE = 20_000, 8_000
# Fewer held-out photos than this say too little to tune on, or to calibrate alone.
_ENOUGH = 300
# Past this many photos, holding some out costs so little that the model is not grown again.
_LARGE = 150_000


def fit(photos: Photos, options: Options, setting: Setting) -> Model:
    corpus, removed = prepare(photos, options, setting, least_uses=1 + (photos.size > _LARGE))
    random, learned = np.random.default_rng(options.seed), shipped.load()
    trials = hold_out(corpus, options, setting)
    if _count(trials) >= _ENOUGH:
        learned["paths"] = _tune_paths(learned["paths"], trials, setting, random)
    # In two passes, so that the features' memory is free before the routes take theirs.
    trials = [_with_weights(trial, learned, setting) for trial in trials]
    trials = [_with_routes(trial) for trial in trials]

    checked = photos.take(photos.checked)
    if corpus.size > _LARGE and trials:
        final = trials[0]
    else:
        final = weigh(fitting.trial(corpus, checked, options, setting, True), learned, setting)
    if checked.size:
        trials = [final._replace(terms=terms.extract(checked.documents), photos=checked)]

    readings = [read(trial.model, trial.terms) for trial in trials]
    if _count(trials) >= _ENOUGH:
        learned["mixture"] = _tune_mixture(learned["mixture"], trials, readings, setting, random)
    setting.report("Calibrating")
    guessed = corpora.guessed_share(photos)
    tilt, own = _calibrate(trials, readings, learned["mixture"], guessed)
    trust = min(_count(trials) / _ENOUGH, 1)
    return dataclasses.replace(
        final.model,
        parameters=final.model.parameters | {"mixture": learned["mixture"], "tilt": tilt},
        enough=trust * own + (1 - trust) * learned["enough"],
        facts={
            "photos": final.model.facts["photos"],
            "held_out": _count(trials),
            "calibrated_on": _calibrated_on(_count(trials), options),
            "removed": removed,
            "guessed_owners": guessed,
        },
    )


def hold_out(corpus: Corpus, options: Options, setting: Setting) -> list[Trial]:
    large, trials = corpus.size > _LARGE, []
    size = _HELD_OUT_OF_LARGE if large else _HELD_OUT
    for kept, held in corpora.folds(corpus, size, options.seed):
        unseen = corpus.take(held)
        wanted = np.full(corpus.vocabulary.size, large)
        wanted[unseen.uses.fetch("Holding photos out").values] = True
        trials.append(fitting.trial(corpus.take(kept), unseen.photos, options, setting, wanted))
    return trials


def observe(trial: Trial) -> paths.Decisions:
    heard = matching.hear(trial.terms, identify(trial.model, trial.terms).row)
    photos = trial.photos
    return paths.observe(trial.model.hierarchy, trial.evidence, heard, photos.lon, photos.lat)


def weigh(trial: Trial, learned: dict[str, Array], setting: Setting) -> Trial:
    return _with_routes(_with_weights(trial, learned, setting))


def _with_weights(trial: Trial, learned: dict[str, Array], setting: Setting) -> Trial:
    table = weights.weigh(trial.evidence, learned["paths"], setting)
    spent = trial.evidence._replace(contrasts=np.empty(0))
    return trial._replace(model=dataclasses.replace(trial.model, terms=table), evidence=spent)


def _with_routes(trial: Trial) -> Trial:
    return trial._replace(model=dataclasses.replace(trial.model, derived=derive(trial.model)))


def _count(trials: list[Trial]) -> int:
    return sum(trial.photos.size for trial in trials)


def _tune_paths(
    start: Array, trials: list[Trial], setting: Setting, random: np.random.Generator
) -> Array:
    step = "Learning what terms say"
    decisions = list(setting.executor.each(step, observe, zip(trials)))
    steps = min(sum(len(some.choice) for some in decisions) // 100, 1500)
    return paths.fit(start, decisions, Schedule(steps, 0.004, random, lambda: setting.report(step)))


def _tune_mixture(
    start: Array,
    trials: list[Trial],
    readings: list[Reading],
    setting: Setting,
    random: np.random.Generator,
) -> Array:
    step, samples = "Weighing place names", []
    for trial, reading in zip(trials, readings, strict=True):
        setting.report(step)
        samples.append(outcomes.with_strangers(trial.model, reading, trial.photos, random))
    steps = min(_count(trials) // 15, 800)
    return mixture.fit(start, samples, Schedule(steps, 0.003, random, lambda: setting.report(step)))


def _calibrate(
    trials: list[Trial], readings: list[Reading], network: Array, guessed: float
) -> tuple[Array, Array]:
    """The tilt, and then the mass that keeps each promise, under this mixture network."""
    found = []
    for trial, reading in zip(trials, readings, strict=True):
        model = trial.model
        model = dataclasses.replace(model, parameters=model.parameters | {"mixture": network})
        scored = scoring.conclude(model, reading)
        found.append((scored, model.hierarchy.samples, trial.photos.lon, trial.photos.lat))
    tilt = rescaling.NEUTRAL
    # Where owners were guessed, held-out photos are too easy to sharpen by.
    if _count(trials) >= _ENOUGH and guessed < 0.5:
        tilt = rescaling.fit([rescaling.observe(*one) for one in found])
    shortfalls = [estimates.shortfalls(rescaling.apply(s, tilt), lon, lat) for s, _, lon, lat in found]
    return tilt, estimates.calibrate(np.concatenate([np.zeros((0, 2)), *shortfalls]), guessed)


def _calibrated_on(count: int, options: Options) -> str:
    public = "public Flickr photos and Wikivoyage places"
    if not count:
        return public
    own = f"{count:,} photos of held-out voices"
    own = f"{count:,} checked photos of {options.calibrate_on!r}" if options.calibrate_on else own
    return own if count >= _ENOUGH else f"{own}, and {public}"
