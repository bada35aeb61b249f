"""From terms to mass functions: down the hierarchy, through the gazetteer, then both together."""

from typing import NamedTuple

import numpy as np

from geodb import cache, hulls, sphere
from geodb.evidence import focus, points
from geodb.evidence.estimates import Scored
from geodb.gazetteer.toponyms import TOWN, Gazetteer
from geodb.hierarchy.areas import EARTH
from geodb.kernels import Array, run_of, take_runs
from geodb.methods.model import Model
from geodb.methods.tree import blending, descent, hearing, mentions, mixture
from geodb.methods.tree.counts import EVERYONE
from geodb.methods.tree.derived import world
from geodb.methods.tree.descent import Descent, Routes
from geodb.methods.tree.forks import Forks
from geodb.methods.tree.hearing import Names
from geodb.methods.tree.mentions import Shortlist
from geodb.methods.tree.mixture import HIERARCHY, NOWHERE, Background, Choices
from geodb.terms import CAPTION, Terms

# Below these, a photo's terms say too little to place it.
_LEAST_INFORMATION, _LEAST_INFORMATION_WORLDWIDE = 0.08, 0.5
_LEAST_EVIDENCE = 0.2
_FEW_LEAVES = 4
_CREDIBLE = 3.0
# How many times less likely a place is for being outside the collection's home, or in a caption.
_ABROAD = 30.0
_IN_CAPTION = 2.0


class Reading(NamedTuple):
    """Everything about a batch of photos that comes before the mixture's network."""

    terms: Terms
    names: Names
    descent: Descent
    named: Shortlist
    choices: Choices


def identify(model: Model, terms: Terms) -> Names:
    derived = model.derived
    return hearing.identify(
        terms, derived["slots"], derived["shared"], world(model), derived["ignored"]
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


def conclude(model: Model, reading: Reading) -> Scored:
    _, _, down, named, choices = reading
    is_mention = np.ones(len(choices.rows), bool)
    is_mention[choices.starts[:-1]] = False
    in_caption = reading.terms.found["field"][named.mentions["occurrence"]] == CAPTION
    penalty = np.zeros(len(is_mention), np.float32)
    penalty[is_mention] = np.log(_IN_CAPTION) * in_caption
    if home := int(model.parameters.get("home", EARTH)):
        penalty[is_mention] += np.log(_ABROAD) * ~named.mentions["at_home"]
        down = _mostly_at_home(model, down)
    share = mixture.shares(choices, model.parameters["mixture"], penalty)
    _abstain(model, reading, share, is_mention)
    masses = blending.blend(choices, share, named, down, home)
    shapes = model.shapes(masses.area)
    scored = Scored(masses, shapes, points.best(masses, shapes))
    _move_to_territories(model, reading, scored)
    return focus.apply(scored, model.parameters["tilt"])


def score(model: Model, terms: Terms) -> Scored:
    return conclude(model, read(model, terms))


def heeded(model: Model, terms: Terms) -> Array:
    reading = read(model, terms)
    used = reading.names.row >= 0
    rows = np.delete(reading.choices.open[:, 0], reading.choices.starts[:-1])
    used[reading.named.mentions["occurrence"][rows]] = True
    return used


def _move_to_territories(model: Model, reading: Reading, scored: Scored) -> None:
    """A photo that names only territories is in the smallest: `japan` is not Tokyo.

    The hierarchy's mass moves there, in place. The point stays where it is, if that is inside.
    """
    terms, names, _, named, _ = reading
    found = named.mentions
    territory = (found["kind"] < TOWN) & (found["behind"] <= 0) & ~found["everyday"]
    territory &= ~found["partial"] & (found["strength"] > _CREDIBLE)
    also_a_city = found["occurrence"][(found["kind"] >= TOWN) & (found["behind"] < 1.5)]
    territory &= np.bincount(also_a_city, minlength=len(names.row))[found["occurrence"]] == 0
    other = names.row >= 0
    other[found["occurrence"][(found["kind"] >= TOWN) & ~found["everyday"]]] = True
    other[found["occurrence"][territory]] = False
    bare = np.bincount(run_of(terms.starts)[other], minlength=terms.size) == 0
    chosen = np.flatnonzero(territory & bare[found["photo"]])
    if not len(chosen):
        return
    chosen = chosen[np.argsort(found["radius"][chosen], kind="stable")]
    photos, smallest = np.unique(found["photo"][chosen], return_index=True)
    masses, shapes, centres = scored
    area = found["area"][chosen[smallest]]
    starts, focal = take_runs(masses.starts, photos)
    moved = focal[masses.area[focal] > EARTH]
    masses.area[moved] = area[run_of(starts)][masses.area[focal] > EARTH]
    masses.spread[moved], shapes[moved] = False, model.shapes(masses.area[moved])
    outlines = model.shapes(area)
    inside = hulls.covering(outlines, np.arange(len(area)), *sphere.to_degrees(centres[photos]))
    centres[photos[~inside]] = outlines["centre"][~inside]


def _abstain(model: Model, reading: Reading, share: Array, is_mention: Array) -> None:
    """Leave everything to the Earth where neither photos nor names say enough."""
    _, names, down, named, choices = reading
    own, found = choices.starts[:-1], named.mentions
    telling = (names.row >= 0) & ~model.derived["idle"].take(names.row, mode="clip")
    heard = np.bincount(run_of(reading.terms.starts)[telling], minlength=len(own)) > 0
    wide = (
        1 - np.sum(model.derived["known.homes"][EVERYONE] ** 2) > (500_000 / sphere.RADIUS_M) ** 2
    )
    least = _LEAST_INFORMATION_WORLDWIDE if wide else _LEAST_INFORMATION
    # Where all photos are in a few spots, no term can tell much more than that it is known.
    informed = heard & ((down.information > least) | (model.derived["leaves"] <= _FEW_LEAVES))
    borne_out = (choices.near[is_mention] > 0.3) & (found["strength"] > _CREDIBLE)
    informed[found["photo"][borne_out]] = True
    evidence = 1 - share[own, NOWHERE] - share[own, HIERARCHY] * ~informed
    silent = evidence < _LEAST_EVIDENCE
    share[silent[run_of(choices.starts)]] = 0
    share[own[silent], NOWHERE] = 1


def _mostly_at_home(model: Model, down: Descent) -> Descent:
    masses = down.masses
    at_home = np.isin(masses.area, model.parameters["home_areas"])
    mass = masses.mass * np.where(at_home, 1, 1 / _ABROAD)
    mass /= np.bincount(masses.photo, mass, masses.size)[masses.photo]
    return down._replace(masses=masses._replace(mass=mass.astype(np.float32)))


def _own_mentions(model: Model, terms: Terms, names: Names) -> Array:
    own = cache.restore("own", Gazetteer, model.derived)
    name = hearing.lookup(own, terms)
    # A name that the world's gazetteer has too is overruled or ignored as it was there.
    name[(names.name < 0) & (hearing.lookup(world(model), terms) >= 0)] = -1
    name[np.isin(terms.found["hash"], model.derived["ignored"])] = -1
    found = mentions.find(terms, Names(name, name, name < -1), own, np.zeros(0, bool))
    found["area"], found["at_home"] = model.derived["own.areas"][found["toponym"]], True
    return found
