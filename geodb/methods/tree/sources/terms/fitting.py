"""Dividing the map, counting terms in its areas, and weighing them at each fork."""

from dataclasses import replace

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.geometry import sphere
from geodb.hierarchy import areas, splits
from geodb.methods.tree import shipped
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.source import Split
from geodb.methods.tree.sources.terms import contrasts, counts, matching, paths, routes, weights
from geodb.methods.tree.sources.terms.contrasts import Examples
from geodb.methods.tree.sources.terms.forks import Forks, link
from geodb.methods.tree.sources.terms.weights import Statistics
from geodb.text import lexicon, wordlists
from geodb.text.terms import Vocabulary, squeeze
from geodb.training.calibration import ENOUGH_PHOTOS
from geodb.training.corpus import Corpus
from geodb.training.model import Model
from geodb.training.preparation import Job

# Words that may change an estimate, but are no reason to place a photo.
_GENERIC = (*wordlists.STOP_WORDS, *wordlists.PHOTO_WORDS)
_TUNING = "Learning what terms say"


def fit(models: list[Model], parts: list[Split], job: Job) -> list[Model]:
    counted = [count(model, part, job) for model, part in zip(models, parts, strict=True)]
    network = shipped.load()["paths"]
    if sum(len(part.held) for part in parts) >= ENOUGH_PHOTOS:
        tasks = (
            (*one, part, job) for one, part in zip(counted, parts, strict=True) if len(part.held)
        )
        decisions = list(job.setting.executor.each(_TUNING, observe, tasks))
        steps = min(sum(len(some.choice) for some in decisions) // 100, 1500)
        schedule = Schedule(steps, 0.004, job.random, lambda: job.setting.report(_TUNING))
        network = paths.fit(network, decisions, schedule)
    return [replace(m, terms=weights.weigh(found, network, job.setting)) for m, found in counted]


def count(model: Model, part: Split, job: Job) -> tuple[Model, Statistics]:
    """A model whose terms have no weights yet, and what those are made from."""
    job.setting.report("Dividing the map")
    corpus, names = job.corpus.take(part.kept), job.setting.gazetteer
    wanted = np.full(corpus.vocabulary.size, part.complete)
    wanted[job.corpus.uses[part.held].fetch("Holding photos out").values] = True
    examples = Examples(corpus.uses, part.kept[:0], part.kept[:0], np.zeros(0))
    if corpus.size:
        model, examples = _divide(model, corpus, wanted, job.options.seed)
    model = replace(model, derived=model.derived | _from_counts(model))
    name = lexicon.find(names.slots, model.terms.vocabulary.hashes())
    forks = cache.restore("forks", Forks, model.derived)
    contrast = contrasts.regress(model, forks, examples, job)
    return model, weights.gather(model, forks, (name >= 0) & names.notable[name], contrast)


def observe(model: Model, statistics: Statistics, part: Split, job: Job) -> paths.Decisions:
    terms, photos = part.batch.terms, job.corpus.photos
    bags = matching.bags(terms, matching.match(model, terms).row)
    return paths.observe(
        model.hierarchy, statistics, bags, photos.lon[part.held], photos.lat[part.held]
    )


def derive(model: Model) -> cache.Arrays:
    """A model that was just counted has all but its routes."""
    derived = model.derived if "slots" in model.derived else _from_counts(model)
    laid = routes.lay_out(model.terms, cache.restore("forks", Forks, derived))
    return derived | cache.flatten("routes", laid)


def _divide(model: Model, corpus: Corpus, wanted: Array, seed: int) -> tuple[Model, Examples]:
    weight = corpus.weight
    vectors = sphere.to_vectors(corpus.photos.lon, corpus.photos.lat)
    order, nesting = splits.split(vectors, weight, max(8.0, weight.sum() / 5000), seed)
    corpus, weight = corpus.take(order), weight[order]
    hierarchy = areas.measure(nesting, corpus.photos.lon, corpus.photos.lat, weight)
    leaves = np.flatnonzero(hierarchy.is_leaf).astype(np.int32)
    leaf = np.repeat(leaves, (nesting.end - nesting.begin)[leaves])
    table, row = counts.count(corpus, nesting, hierarchy, leaf, wanted, contrasts.LEAST_VOICES)
    examples = Examples(corpus.uses, row, leaf, np.minimum(weight**0.7, 2.5 * weight))
    return replace(model, hierarchy=hierarchy, terms=table), examples


def _from_counts(model: Model) -> cache.Arrays:
    hierarchy, table = model.hierarchy, model.terms
    voices, hashes = table.count[table.starts[:-1]], table.vocabulary.hashes()
    shapes = hierarchy.shapes[: table.starts[1]]
    return cache.flatten("forks", link(hierarchy, table)) | {
        "slots": lexicon.build(hashes),
        "bloom": lexicon.bloom(hashes),
        "shared": voices > 1,
        "generic": np.isin(hashes, Vocabulary.of([*map(squeeze, _GENERIC)]).hashes()),
        "ignored": Vocabulary.of([*map(squeeze, model.options["ignore"])]).hashes(),
        "term_voices": voices.astype(np.float32),
        "term_means": weights.means(hierarchy, table),
        "leaves": np.array([np.sum(hierarchy.is_leaf & (hierarchy.weight > 0))]),
        "centres": np.column_stack([shapes["centre"], shapes["scatter"]]),
    }
