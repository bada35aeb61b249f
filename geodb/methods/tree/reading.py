"""What a photo's terms say, down the hierarchy and through the gazetteer."""

from typing import NamedTuple

import numpy as np

from geodb import cache
from geodb.gazetteer.toponyms import Gazetteer
from geodb.kernels import Array
from geodb.methods.model import Model
from geodb.methods.tree import descent, hearing, mentions, mixture
from geodb.methods.tree.derived import world
from geodb.methods.tree.descent import Descent
from geodb.methods.tree.forks import Forks
from geodb.methods.tree.hearing import Lexicon, Names
from geodb.methods.tree.mentions import Shortlist
from geodb.methods.tree.mixture import Background, Choices
from geodb.methods.tree.routes import Routes
from geodb.terms import Terms


class Reading(NamedTuple):
    """Everything about a batch of photos that comes before the mixture's network."""

    terms: Terms
    names: Names
    descent: Descent
    named: Shortlist
    choices: Choices


def identify(model: Model, terms: Terms) -> Names:
    return hearing.identify(
        terms, Lexicon(*map(model.derived.__getitem__, Lexicon._fields)), world(model)
    )


def read(model: Model, terms: Terms) -> Reading:
    derived, names = model.derived, identify(model, terms)
    forks = cache.restore("forks", Forks, derived)
    routes = cache.restore("routes", Routes, derived)
    down = descent.descend(hearing.hear(terms, names.row), model.terms, forks, routes)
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
    name = hearing.lookup(own, hashes)
    # A name that the world's gazetteer has too is overruled or ignored as it was there.
    name[(names.name < 0) & (hearing.lookup(world(model), hashes) >= 0)] = -1
    name[np.isin(hashes, model.derived["ignored"])] = -1
    found = mentions.find(terms, Names(name, name, name < -1), own, np.zeros(0, bool))
    found["area"], found["at_home"] = model.derived["own.areas"][found["toponym"]], True
    return found
