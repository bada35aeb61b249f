"""What each of a photo's choices would have said about where it really was."""

import numpy as np

from geodb import hulls, lexicon, sphere
from geodb.gazetteer.toponyms import DISCS, TOWN
from geodb.kernels import Array, offsets, run_of
from geodb.methods.corpus import Photos
from geodb.methods.model import Model
from geodb.methods.tree import scoring
from geodb.methods.tree.derived import world
from geodb.methods.tree.mixture import HIERARCHY, NOWHERE, Choices, Outcomes
from geodb.methods.tree.scoring import Reading
from geodb.terms import OCCURRENCE, TAG, WHOLE, Terms

_STRANGERS = 0.05


def of(model: Model, reading: Reading, lon: Array, lat: Array) -> Outcomes:
    def density(area: Array, photo: Array) -> Array:
        shapes = model.shapes(area)
        return hulls.covering(shapes, np.arange(len(area)), lon[photo], lat[photo]) / shapes["km2"]

    choices, masses, found = reading.choices, reading.descent.masses, reading.named.mentions
    densities = np.zeros(choices.open.shape, np.float32)
    own = choices.starts[:-1]
    in_hierarchy = masses.mass * density(masses.area, masses.photo)
    densities[own, HIERARCHY] = np.bincount(masses.photo, in_hierarchy, masses.size)
    densities[own, NOWHERE] = 1 / sphere.SURFACE_KM2
    rows = np.delete(np.arange(len(densities)), own)
    for disc in range(len(DISCS)):
        area = found["area"] - disc * (found["kind"] == TOWN)
        densities[rows, disc] = density(area, found["photo"])
    return Outcomes(choices, densities)


def with_strangers(
    model: Model, reading: Reading, photos: Photos, random: np.random.Generator
) -> Outcomes:
    """Held-out photos, and a few made-up ones from places that the collection has never visited.

    Without these, a collection from one city would teach that no name ever means anywhere else.
    """
    terms, lon, lat = _strangers(model, int(photos.size * _STRANGERS) + 1, random)
    a, b = (
        of(model, reading, photos.lon, photos.lat),
        of(model, scoring.read(model, terms), lon, lat),
    )
    starts = np.concatenate([a.choices.starts, a.choices.starts[-1] + b.choices.starts[1:]])
    columns = map(np.concatenate, zip(a.choices[1:], b.choices[1:], strict=True))
    return Outcomes(Choices(starts, *columns), np.concatenate([a.density, b.density]))


def _far_places(model: Model, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Names and rows of unvisited places. Many are names that a few training photos used anyway."""
    gazetteer, derived = world(model), model.derived
    slots = gazetteer.slots[gazetteer.slots["row"] >= 0]
    slots = slots[gazetteer.zipf[slots["row"]] > 0]
    name, first = slots["row"], gazetteer.starts[slots["row"]]
    rows = gazetteer.rows[gazetteer.bearers[first]]
    large = gazetteer.notable[name] & (
        rows["population"] > np.where(gazetteer.own_name[first], 1e5, 2e6)
    )
    unvisited = derived["known.around"][gazetteer.bearers[first]] == 0
    row = lexicon.find(derived["slots"], slots["hash"])
    voices = derived["known.voices"][row] * (row >= 0)
    fame = large * (unvisited + 1e-9) * (gazetteer.zipf[name] - 2.0) ** 3
    used = fame * (voices > 0) * (voices <= max(5, derived["known.voices"][0] / 500))
    weight = (fame * (voices == 0) / fame.sum() + used / max(used.sum(), 1)).astype(float)
    chosen = random.choice(len(rows), count, p=weight / weight.sum())
    return slots["hash"][chosen], rows[chosen]


def _strangers(model: Model, count: int, random: np.random.Generator) -> tuple[Terms, Array, Array]:
    """Each is tagged with a place's name, some unknown tags and some that are used everywhere."""
    gazetteer, derived = world(model), model.derived
    names, places = _far_places(model, count, random)
    hashes, spread = (
        model.terms.vocabulary.hashes(),
        1 - np.sum(derived["known.homes"] ** 2, axis=1),
    )
    name = lexicon.find(gazetteer.slots, hashes)
    generic = (spread > spread[0] / 2) & ~((name >= 0) & gazetteer.notable[name])
    use = derived["known.voices"].astype(float) * generic
    use[0] = 1e-9
    starts = offsets(random.integers(1, 7, count))
    found = np.zeros(starts[-1], OCCURRENCE)
    found["hash"] = random.choice(hashes, len(found), p=use / use.sum())
    unknown = random.random(len(found)) < random.random(count)[run_of(starts)]
    found["hash"][unknown] = random.integers(2**63, size=unknown.sum())
    found["hash"][starts[:-1]] = names
    found["length"] = random.integers(4, 11, len(found))
    found["start"] = offsets(found["length"])[:-1]
    found["words"], found["field"], found["edges"] = 1, TAG, WHOLE
    width = np.where(places["kind"] == TOWN, random.lognormal(-0.4, 1.0, count), 0.3)
    away_m = random.normal(size=(2, count)) * width * places["radius_m"]
    lon, lat = sphere.displace(places["lon"], places["lat"], *away_m)
    return Terms(starts, found, np.zeros(0, np.uint8)), lon, lat
