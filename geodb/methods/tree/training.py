"""Growing a model from photos, and tuning and calibrating it on held-out voices."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geodb import cache, hulls, lexicon, sphere, terms
from geodb.evidence import estimates
from geodb.hierarchy import areas, splits
from geodb.hierarchy.areas import Hierarchy
from geodb.kernels import Array, offsets
from geodb.methods import corpus as corpora
from geodb.methods import voices
from geodb.methods.corpus import Corpus, Photos
from geodb.methods.model import Model, Place, Setting, TermTable
from geodb.methods.preparation import Preparation, prepare
from geodb.methods.tree import (
    contrasts,
    counts,
    hearing,
    mixture,
    outcomes,
    paths,
    scoring,
    shipped,
    weights,
)
from geodb.methods.tree.contrasts import Examples
from geodb.methods.tree.forks import Forks
from geodb.methods.tree.weights import Evidence
from geodb.terms import Terms, Vocabulary

_HELD_OUT = 20_000
# Fewer held-out photos than this say too little to tune on, or to calibrate alone.
_ENOUGH_TO_TUNE = 300
# Past this many photos, holding some out costs so little that the model is not grown again.
_LARGE = 200_000


@dataclass(frozen=True)
class Options(Preparation):
    home: str | None = None
    places: bool = True


class Trial(NamedTuple):
    """A model without weights, and photos that it has not seen."""

    model: Model
    evidence: Evidence
    terms: Terms
    photos: Photos


def fit(photos: Photos, options: Options, setting: Setting) -> Model:
    setting.report("Reading terms")
    corpus, removed = prepare(photos, options, setting, least_uses=1 + (photos.size > _LARGE))
    random, learned = np.random.default_rng(options.seed), shipped.load()
    large = corpus.size > _LARGE
    trials = hold_out(corpus, options, setting, every_term=large)
    held_out = sum(each.photos.size for each in trials)
    if held_out >= _ENOUGH_TO_TUNE:
        setting.report("Learning what terms say")
        decisions = [observe(each) for each in trials]
        steps = min(sum(len(some.choice) for some in decisions) // 100, 1500)
        learned["paths"] = paths.fit(learned["paths"], decisions, steps, 0.004, random)
        del decisions

    setting.report("Weighing terms")
    trials = [each._replace(model=weigh(each, learned)) for each in trials]
    if large:
        final = trials[0]
    else:
        final = trial(corpus, photos.take(photos.checked), options, setting, every_term=True)
        final = final._replace(model=weigh(final, learned))
    if photos.checked.any():
        checked = photos.take(photos.checked)
        trials = [final._replace(terms=terms.extract(checked.documents), photos=checked)]
        held_out = checked.size

    setting.report("Weighing place names")
    readings = [scoring.read(each.model, each.terms) for each in trials]
    if held_out >= _ENOUGH_TO_TUNE:
        samples = [
            outcomes.with_strangers(each.model, reading, each.photos, random)
            for each, reading in zip(trials, readings, strict=True)
        ]
        steps = min(held_out // 15, 800)
        learned["mixture"] = mixture.fit(learned["mixture"], samples, steps, 0.003, random)

    setting.report("Calibrating")
    for each in [*trials, final]:
        each.model.parameters.update(mixture=learned["mixture"], paths=learned["paths"])
    shortfall = [shortfalls(each, reading) for each, reading in zip(trials, readings, strict=True)]
    guessed = voices.guessed(corpus.photos.owner).sum() / max(corpus.size, 1)
    guessed *= not photos.checked.any()
    own = estimates.calibrate(np.concatenate([np.zeros((0, 2)), *shortfall]), guessed)
    trust = min(sum(map(len, shortfall)) / _ENOUGH_TO_TUNE, 1)
    facts = {
        "photos": corpus.size - (trials[0].photos.size if large else 0),
        "held_out": held_out,
        "calibrated_on": _calibrated_on(held_out, options),
        "removed": removed,
    }
    enough = trust * own + (1 - trust) * learned["enough"]
    return dataclasses.replace(final.model, facts=facts, enough=enough)


def hold_out(corpus: Corpus, options: Options, setting: Setting, every_term: bool) -> list[Trial]:
    trials = []
    for kept, held in corpora.folds(corpus, _HELD_OUT, options.seed):
        setting.report("Dividing the map")
        unseen = corpus.take(held)
        wanted = every_term or np.bincount(unseen.term, minlength=corpus.vocabulary.size) > 0
        trials.append(trial(corpus.take(kept), unseen.photos, options, setting, wanted))
    return trials


def observe(trial: Trial) -> paths.Decisions:
    heard = hearing.hear(trial.terms, scoring.identify(trial.model, trial.terms).row)
    photos = trial.photos
    return paths.observe(trial.model.hierarchy, trial.evidence, heard, photos.lon, photos.lat)


def weigh(trial: Trial, learned: dict[str, Array]) -> Model:
    model = dataclasses.replace(trial.model, terms=weights.weigh(trial.evidence, learned["paths"]))
    return dataclasses.replace(model, derived=scoring.derive(model))


def shortfalls(trial: Trial, reading: scoring.Reading) -> Array:
    scored = scoring.locate(trial.model, scoring.conclude(trial.model, reading))
    return estimates.shortfalls(scored, trial.photos.lon, trial.photos.lat)


def trial(
    corpus: Corpus, unseen: Photos, options: Options, setting: Setting, every_term: bool | Array
) -> Trial:
    hierarchy, table, examples = _grow(
        corpus, np.broadcast_to(every_term, corpus.vocabulary.size), options
    )
    places = list(setting.places if options.places else [])
    places += [setting.place(options.home)] if options.home else []
    names = {hierarchy.size + i: place.name for i, place in enumerate(places)}
    hierarchy = _graft(hierarchy, places)
    parameters = _home(hierarchy, options.home, setting) if options.home else {}
    model = Model(
        "tree",
        dataclasses.asdict(options),
        {},
        hierarchy,
        table,
        estimates.PROMISED,
        parameters=parameters,
        area_names=names,
        gazetteer=setting.gazetteer,
    )
    model = dataclasses.replace(model, derived=scoring.survey(model))
    name = lexicon.find(setting.gazetteer.slots, table.vocabulary.hashes())
    named = (name >= 0) & setting.gazetteer.notable[name]
    forks = cache.restore("forks", Forks, model.derived)
    contrast = contrasts.regress(hierarchy, table, forks, examples, options.seed)
    evidence = weights.gather(
        hierarchy, table, forks, model.derived["known.homes"], named, contrast
    )
    return Trial(model, evidence, terms.extract(unseen.documents), unseen)


def _grow(corpus: Corpus, wanted: Array, options: Options) -> tuple[Hierarchy, TermTable, Examples]:
    if not corpus.size:
        zero = np.zeros(1, np.int32)
        everyone = TermTable(Vocabulary.of([""]), offsets([1]), zero, zero + 1, np.zeros((1, 0)))
        return areas.earth(), everyone, Examples(offsets([]), zero[:0], zero[:0], np.zeros(0))
    weight = corpus.weight
    vectors = sphere.to_vectors(corpus.photos.lon, corpus.photos.lat)
    order, nesting = splits.split(vectors, weight, max(8.0, weight.sum() / 5000), options.seed)
    corpus = corpus.take(order)
    hierarchy = areas.measure(nesting, corpus.photos.lon, corpus.photos.lat, weight[order])
    leaves = np.flatnonzero(hierarchy.is_leaf).astype(np.int32)
    leaf = np.repeat(leaves, (nesting.end - nesting.begin)[leaves])
    wanted = wanted | (np.bincount(corpus.term, minlength=len(wanted)) >= contrasts.LEAST_VOICES)
    table, row = counts.count(corpus, nesting, hierarchy, leaf, wanted)
    return hierarchy, table, Examples(corpus.starts, row[corpus.term], leaf, weight[order] ** 0.7)


def _graft(hierarchy: Hierarchy, places: list[Place]) -> Hierarchy:
    if not places:
        return hierarchy
    starts = offsets([len(place.corners) for place in places])
    lon, lat = np.concatenate([place.corners for place in places]).T
    shapes = hulls.around(lon, lat, starts[:-1], starts[1:], np.full(len(places), 10))
    samples = np.array([place.sample for place in places])
    areas.set_centres(shapes, samples)
    return areas.graft(hierarchy, np.full(len(places), -1), shapes, samples)


def _home(hierarchy: Hierarchy, home: str, setting: Setting) -> dict[str, Array]:
    """The home's own area, which is the last, and the toponyms and areas that lie in it."""
    rows, shape = setting.gazetteer.rows, hierarchy.shapes[-1:]

    def inside(lon: Array, lat: Array) -> Array:
        near = np.flatnonzero(hulls.covering(shape, np.zeros(len(lon), np.int32), lon, lat))
        return near[setting.inside(home, lon[near], lat[near], 2000.0)].astype(float)

    return {
        "home": np.array(hierarchy.size - 1.0),
        "home_toponyms": inside(rows["lon"].copy(), rows["lat"].copy()),
        "home_areas": inside(*sphere.to_degrees(hierarchy.shapes["centre"])),
    }


def _calibrated_on(count: int, options: Options) -> str:
    public = "public Flickr photos and Wikivoyage places"
    if not count:
        return public
    own = f"{count:,} photos of held-out voices"
    own = f"{count:,} checked photos of {options.calibrate_on!r}" if options.calibrate_on else own
    return own if count >= _ENOUGH_TO_TUNE else f"{own}, and {public}"
