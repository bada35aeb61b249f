"""From terms to mass functions: down the hierarchy, through the gazetteer, then both together."""

from typing import NamedTuple

import numpy as np

from geodb import cache, hulls, lexicon, sphere
from geodb.evidence import points
from geodb.evidence.estimates import Scored
from geodb.evidence.masses import Masses
from geodb.gazetteer import toponyms
from geodb.gazetteer.toponyms import TOPONYM, TOWN, Gazetteer, Toponyms
from geodb.hierarchy.areas import EARTH
from geodb.kernels import Array, run_of
from geodb.methods.model import Model
from geodb.methods.tree import descent, hearing, mentions, mixture, weights
from geodb.methods.tree.counts import EVERYONE
from geodb.methods.tree.descent import Descent, Routes
from geodb.methods.tree.forks import Forks, link
from geodb.methods.tree.hearing import Names
from geodb.methods.tree.mentions import OWN, Shortlist
from geodb.methods.tree.mixture import HIERARCHY, NOWHERE, Background, Choices
from geodb.terms import CAPTION, Terms, Vocabulary, squeeze

# Below these, a photo's terms say too little to place it.
_LEAST_INFORMATION, _LEAST_INFORMATION_WORLDWIDE = 0.08, 0.5
_LEAST_EVIDENCE = 0.15
# The most that photos may say when the only terms are territories: "japan" is not Tokyo.
_MOST_WITHIN_TERRITORY = 0.25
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


def derive(model: Model) -> cache.Arrays:
    derived = model.derived or survey(model)
    routes = descent.lay_out(model.terms, cache.restore("forks", Forks, derived))
    return derived | cache.flatten("routes", routes)


def survey(model: Model) -> cache.Arrays:
    """The derived arrays that need counts alone, and no weights."""
    hierarchy, table, gazetteer = model.hierarchy, model.terms, world(model)
    voices = table.count[table.starts[:-1]]
    hashes = table.vocabulary.hashes()
    home = np.zeros(len(gazetteer.rows) if "home" in model.parameters else 0, bool)
    home[model.parameters.get("home_toponyms", np.zeros(0)).astype(int)] = True
    shapes = hierarchy.shapes
    derived = {
        "slots": lexicon.build(hashes),
        "shared": voices > 1,
        "home": home,
        "ignored": Vocabulary.of([squeeze(t) for t in model.options["ignore"]]).hashes(),
        "places": np.column_stack([shapes["centre"], shapes["scatter"]]),
    }
    known = Background(
        voices.astype(np.float32), weights.homes(hierarchy, table), _voices_around(model)
    )
    parts = {"forks": link(hierarchy, table), "known": known, "own": _own_places(model)}
    return derived | {name.lstrip("."): v for name, v in cache.flatten("", parts).items()}


def world(model: Model) -> Gazetteer:
    assert model.gazetteer is not None
    return model.gazetteer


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


def conclude(model: Model, reading: Reading) -> Masses:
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
    _respect_territories(reading, share, is_mention)
    _abstain(model, reading, share, is_mention)
    return mixture.blend(choices, share, named, down, home)


def score(model: Model, terms: Terms) -> Scored:
    return locate(model, conclude(model, read(model, terms)))


def locate(model: Model, masses: Masses) -> Scored:
    shapes = model.shapes(masses.area)
    return Scored(masses, shapes, points.best(masses, shapes))


def heeded(model: Model, terms: Terms) -> Array:
    reading = read(model, terms)
    used = reading.names.row >= 0
    rows = np.delete(reading.choices.open[:, 0], reading.choices.starts[:-1])
    used[reading.named.mentions["occurrence"][rows]] = True
    return used


def _respect_territories(reading: Reading, share: Array, is_mention: Array) -> None:
    """Where a photo names nothing but territories, give them what the hierarchy would claim."""
    terms, names, _, named, choices = reading
    found = named.mentions
    territory = (found["kind"] < TOWN) & (found["behind"] <= 0) & ~found["everyday"]
    territory &= ~found["partial"]
    also_a_city = found["occurrence"][(found["kind"] >= TOWN) & (found["behind"] < 1.5)]
    territory &= np.bincount(also_a_city, minlength=len(names.row))[found["occurrence"]] == 0
    other = names.row >= 0
    other[found["occurrence"][territory]] = False
    bare = np.bincount(run_of(terms.starts)[other], minlength=terms.size) == 0
    chosen = np.flatnonzero(territory & bare[found["photo"]])
    chosen = chosen[np.argsort(found["radius"][chosen], kind="stable")]
    photos, smallest = np.unique(found["photo"][chosen], return_index=True)
    own = choices.starts[photos]
    excess = np.maximum(share[own, HIERARCHY] - _MOST_WITHIN_TERRITORY, 0)
    share[own, HIERARCHY] -= excess
    share[np.flatnonzero(is_mention)[chosen[smallest]], 0] += excess


def _abstain(model: Model, reading: Reading, share: Array, is_mention: Array) -> None:
    """Leave everything to the Earth where neither photos nor names say enough."""
    _, names, down, named, choices = reading
    own, found = choices.starts[:-1], named.mentions
    heard = np.bincount(run_of(reading.terms.starts)[names.row >= 0], minlength=len(own)) > 0
    wide = (
        1 - np.sum(model.derived["known.homes"][EVERYONE] ** 2) > (500_000 / sphere.RADIUS_M) ** 2
    )
    least = _LEAST_INFORMATION_WORLDWIDE if wide else _LEAST_INFORMATION
    informed = heard & (down.information > least)
    borne_out = (choices.near[is_mention] > 0.3) & (found["strength"] > 3)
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


def _voices_around(model: Model) -> Array:
    """Training voices within a degree or so of each town, and inside each territory."""
    hierarchy, rows = model.hierarchy, world(model).rows
    leaves = np.flatnonzero(hierarchy.is_leaf & (hierarchy.weight > 0))
    lon, lat = sphere.to_degrees(hierarchy.shapes["centre"][leaves])
    grid = np.bincount(_cell(lon, lat), hierarchy.weight[leaves], 720 * 362).reshape(362, 720)
    cell = _cell(rows["lon"], rows["lat"])
    own = (grid.ravel() / np.maximum(np.bincount(cell, minlength=grid.size), 1))[cell]
    for axis in (0, 1):
        grid = grid + np.roll(grid, 1, axis) + np.roll(grid, -1, axis)
    around, territories = grid.ravel()[cell], len(world(model).shapes)
    within = rows["within"].ravel() + 1
    around[:territories] = np.bincount(within, np.repeat(own, 3), territories + 1)[1:]
    return around.astype(np.float32)


def _cell(lon: Array, lat: Array) -> Array:
    return (2 * (lat + 90)).astype(int) * 720 + (2 * (lon + 180)).astype(int) % 720


def _own_places(model: Model) -> dict:
    """The user's places as a second gazetteer, taken to be as well known as towns of their size."""
    named = {area: squeeze(name) for area, name in model.area_names.items() if squeeze(name)}
    areas = np.array([area for area in named if area != model.parameters.get("home")], np.int32)
    shapes, names = model.hierarchy.shapes[areas], Vocabulary.of([named[a] for a in areas])
    rows = np.zeros(len(areas), TOPONYM)
    rows["kind"], rows["within"] = OWN, -1
    rows["lon"], rows["lat"] = sphere.to_degrees(shapes["centre"])
    rows["radius_m"] = np.sqrt(shapes["km2"] / np.pi) * 1000
    rows["population"] = np.clip(shapes["km2"] * 3000, 1e5, 3e6)
    nothing = np.zeros(0, hulls.SHAPE), np.zeros(0), Vocabulary.of([]), np.zeros(0, np.float32)
    own = toponyms.index(Toponyms(rows, names, names, np.arange(len(areas) + 1), *nothing))
    return {**own._asdict(), "areas": areas}


def _own_mentions(model: Model, terms: Terms, names: Names) -> Array:
    own = cache.restore("own", Gazetteer, model.derived)
    name = hearing.lookup(own, terms)
    # A name that the world's gazetteer has too is overruled or ignored as it was there.
    name[(names.name < 0) & (hearing.lookup(world(model), terms) >= 0)] = -1
    name[np.isin(terms.found["hash"], model.derived["ignored"])] = -1
    found = mentions.find(terms, Names(name, name, name < -1), own, np.zeros(0, bool))
    found["area"], found["at_home"] = model.derived["own.areas"][found["toponym"]], True
    return found
