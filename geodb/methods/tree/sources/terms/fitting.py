"""Growing a model's hierarchy and counts from photos, ready for its networks."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array, offsets
from geodb.belief import estimates, rescaling
from geodb.geometry import hulls, sphere
from geodb.hierarchy import areas, splits
from geodb.hierarchy.areas import Hierarchy
from geodb.methods.tree import derived
from geodb.methods.tree.sources.terms import contrasts, counts, weights
from geodb.methods.tree.sources.terms.contrasts import Examples
from geodb.methods.tree.sources.terms.forks import Forks
from geodb.methods.tree.sources.terms.weights import Evidence
from geodb.text import lexicon, terms
from geodb.text.terms import Terms, Vocabulary
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Model, Place, Setting, TermTable
from geodb.training.options import plain
from geodb.training.preparation import Preparation


@dataclass(frozen=True)
class Options(Preparation):
    home: str | None = None
    places: bool = True


class Trial(NamedTuple):
    """A model, the features of its terms, and photos that it has not seen."""

    model: Model
    evidence: Evidence
    terms: Terms
    photos: Photos


def trial(
    corpus: Corpus, unseen: Photos, options: Options, setting: Setting, wanted: bool | Array
) -> Trial:
    """A model without weights. Its table has at least the `wanted` terms of the vocabulary."""
    setting.report("Dividing the map")
    hierarchy, table, examples = _grow(
        corpus, np.broadcast_to(wanted, corpus.vocabulary.size), options
    )
    places = list(setting.places if options.places else [])
    places += [setting.place(options.home)] if options.home else []
    names = {hierarchy.size + i: place.name for i, place in enumerate(places)}
    hierarchy = _graft(hierarchy, places)
    parameters = _home(hierarchy, options.home, setting) if options.home else {}
    parameters["tilt"] = rescaling.NEUTRAL
    model = Model(
        "tree",
        plain(options),
        {"photos": corpus.size},
        hierarchy,
        table,
        estimates.PROMISED,
        parameters=parameters,
        area_names=names,
        gazetteer=setting.gazetteer,
    )
    model = dataclasses.replace(model, derived=derived.survey(model))
    name = lexicon.find(setting.gazetteer.slots, table.vocabulary.hashes())
    named = (name >= 0) & setting.gazetteer.notable[name]
    forks = cache.restore("forks", Forks, model.derived)
    contrast = contrasts.regress(hierarchy, table, forks, examples, options.seed, setting.executor)
    evidence = weights.gather(
        hierarchy, table, forks, model.derived["known.homes"], named, contrast
    )
    return Trial(model, evidence, terms.extract(unseen.documents), unseen)


def _grow(corpus: Corpus, wanted: Array, options: Options) -> tuple[Hierarchy, TermTable, Examples]:
    if not corpus.size:
        zero = np.zeros(1, np.int32)
        everyone = TermTable(Vocabulary.of([""]), offsets([1]), zero, zero + 1, np.zeros((1, 0)))
        return areas.earth(), everyone, Examples(corpus.uses, zero[:0], zero[:0], np.zeros(0))
    weight = corpus.weight
    vectors = sphere.to_vectors(corpus.photos.lon, corpus.photos.lat)
    order, nesting = splits.split(vectors, weight, max(8.0, weight.sum() / 5000), options.seed)
    corpus = corpus.take(order)
    hierarchy = areas.measure(nesting, corpus.photos.lon, corpus.photos.lat, weight[order])
    leaves = np.flatnonzero(hierarchy.is_leaf).astype(np.int32)
    leaf = np.repeat(leaves, (nesting.end - nesting.begin)[leaves])
    table, row = counts.count(corpus, nesting, hierarchy, leaf, wanted, contrasts.LEAST_VOICES)
    weight = np.minimum(weight[order] ** 0.7, 2.5 * weight[order])
    return hierarchy, table, Examples(corpus.uses, row, leaf, weight)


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
