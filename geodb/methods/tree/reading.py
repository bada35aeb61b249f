"""What a photo's terms say, down the hierarchy and through the gazetteer."""

from typing import NamedTuple

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.gazetteer.toponyms import Gazetteer
from geodb.methods.tree import mixture
from geodb.methods.tree.derived import world
from geodb.methods.tree.mixture import Background, Choices
from geodb.methods.tree.sources.places import mentions
from geodb.methods.tree.sources.places.mentions import Shortlist
from geodb.methods.tree.sources.terms import descent, matching
from geodb.methods.tree.sources.terms.descent import Descent
from geodb.methods.tree.sources.terms.forks import Forks
from geodb.methods.tree.sources.terms.matching import Lexicon, Names
from geodb.methods.tree.sources.terms.routes import Routes
from geodb.text.terms import Terms
from geodb.training.model import Model


class Reading(NamedTuple):
    """Everything about a batch of photos that comes before the mixture's network."""

    terms: Terms
    names: Names
    descent: Descent
    named: Shortlist
    choices: Choices


def identify(model: Model, terms: Terms) -> Names:
    return matching.identify(
        terms, Lexicon(*map(model.derived.__getitem__, Lexicon._fields)), world(model)
    )


def read(model: Model, terms: Terms) -> Reading:
    derived, names = model.derived, identify(model, terms)
    forks = cache.restore("forks", Forks, derived)
    routes = cache.restore("routes", Routes, derived)
    down = descent.descend(matching.hear(terms, names.row), model.terms, forks, routes)
    found = mentions.find(terms, names, world(model), derived["home"])
    if len(derived["own.rows"]):
        found = np.concatenate([found, _own_mentions(model, terms, names)], dtype=found.dtype)
        found = found[np.argsort(found["photo"], kind="stable")]
    named = mentions.shortlist(found, terms.size)
    known = cache.restore("known", Background, derived)
    choices = mixture.choices(terms, names.row, named, down, derived["places"], known)
    return Reading(terms, names, down, named, choices)


def heeded(model: Model, terms: Terms) -> Array:
    reading = read(model, terms)
    used = reading.names.row >= 0
    rows = np.delete(reading.choices.open[:, 0], reading.choices.starts[:-1])
    used[reading.named.mentions["occurrence"][rows]] = True
    return used


def _own_mentions(model: Model, terms: Terms, names: Names) -> Array:
    own = cache.restore("own", Gazetteer, model.derived)
    hashes = terms.found["hash"]
    name = matching.lookup(own, hashes)
    # A name that the world's gazetteer has too is overruled or ignored as it was there.
    name[(names.name < 0) & (matching.lookup(world(model), hashes) >= 0)] = -1
    name[np.isin(hashes, model.derived["ignored"])] = -1
    found = mentions.find(terms, Names(name, name, name < -1), own, np.zeros(0, bool))
    found["area"], found["at_home"] = model.derived["own.areas"][found["toponym"]], True
    return found
