"""Synthetic photos from elsewhere, so that one city's do not teach that no name means another."""

import numpy as np

from geodb.arrays.kernels import Array, offsets, run_of, take_runs
from geodb.gazetteer.toponyms import COUNTRY, TOWN
from geodb.geometry import sphere
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.text import fields, lexicon
from geodb.text.batch import Batch
from geodb.text.terms import CLOSES, OCCURRENCE, TAG, TITLE, WHOLE, Terms
from geodb.training.holdout import Fold
from geodb.training.model import Model
from geodb.training.preparation import Job

_CITY, _METROPOLIS = 100_000, 2_000_000
_SHARE = 0.05


def examples(fold: Fold, job: Job) -> list[tuple[Batch, Array, Array]]:
    """Shortened real photos come too, or a photo with few tags would seem to be from elsewhere."""
    model, photos, batch = fold
    count = int(photos.size * _SHARE * _locality(model)) + 1
    local = job.random.integers(photos.size, size=3 * count)
    made = [
        _from_elsewhere(model, count, job.random),
        (_shortened(batch.terms, local, job.random), photos.lon[local], photos.lat[local]),
    ]
    return [(Batch([fields.document()] * terms.size, terms), lon, lat) for terms, lon, lat in made]


def _locality(model: Model) -> float:
    """1 for a collection from one country, and 0 once it has seen a third of the great cities."""
    rows = model.world.rows
    great = (rows["kind"] == TOWN) & (rows["population"] > _METROPOLIS)
    return max(1 - 3 * np.mean(model.derived["voices_around"][great] > 0), 0)


def _from_elsewhere(
    model: Model, count: int, random: np.random.Generator
) -> tuple[Terms, Array, Array]:
    """Photos from places that the collection has never visited, and their locations.

    Each has its place's name, perhaps its country's, some unknown terms and some generic ones.
    """
    names, countries, places = _far_places(model, count, random)
    titled = random.random(count) < 0.4
    starts = offsets(random.integers(1, 7, count) * (1 + titled) + (countries > 0))
    found = np.zeros(starts[-1], OCCURRENCE)
    found["hash"] = _generic_terms(model, len(found), random)
    unknown = random.random(len(found)) < random.random(count)[run_of(starts)]
    found["hash"][unknown] = random.integers(2**63, size=unknown.sum())
    found["hash"][starts[:-1]] = names
    found["hash"][starts[:-1][countries > 0] + 1] = countries[countries > 0]
    found["length"] = random.integers(4, 11, len(found))
    found["start"] = offsets(found["length"])[:-1]
    in_title = titled[run_of(starts)]
    found["words"], found["field"] = 1, np.where(in_title, TITLE, TAG)
    found["edges"] = np.where(in_title, CLOSES * (random.random(len(found)) < 0.3), WHOLE)
    width = np.where(places["kind"] == TOWN, random.lognormal(-0.4, 1.0, count), 0.3)
    away_m = random.normal(size=(2, count)) * width * places["radius_m"]
    lon, lat = sphere.displace(places["lon"], places["lat"], *away_m)
    return Terms(starts, found, np.zeros(found["length"].sum(dtype=int), np.uint8)), lon, lat


def _shortened(terms: Terms, photos: Array, random: np.random.Generator) -> Terms:
    """A few of each photo's terms, each as a tag."""
    starts, chosen = take_runs(terms.starts, photos)
    found = terms.found[chosen]
    found["field"], found["edges"], found["lower_case"] = TAG, WHOLE, False
    found["start"] = offsets(found["length"])[:-1]
    letters = terms.spell(chosen).letters
    kept = random.random(len(found)) < 3 / np.diff(starts)[run_of(starts)]
    return Terms(starts, found, letters).keep(kept & (found["words"] <= 2))


def _far_places(model: Model, count: int, random: np.random.Generator) -> tuple[Array, ...]:
    """The hashes of places' names and of their countries' (or 0), and the places' rows.

    Some are small towns, and some are great cities whose names a few training photos used anyway.
    """
    gazetteer, derived = model.world, model.derived
    slots = gazetteer.slots[gazetteer.slots["row"] >= 0]
    slots = slots[(gazetteer.zipf[slots["row"]] > 0) | (slots["hash"] % 32 == 0)]
    name, first = slots["row"], gazetteer.starts[slots["row"]]
    toponym, own = gazetteer.bearers[first], gazetteer.own_name[first]
    rows, row = gazetteer.rows[toponym], lexicon.find(derived["slots"], slots["hash"])
    voices = derived["term_voices"][row] * (row >= 0)
    large = rows["population"] > np.where(own, _CITY, _METROPOLIS)
    fame = large * np.maximum(gazetteer.zipf[name] - 2, 0) ** 2
    fame = fame * ((derived["voices_around"][toponym] == 0) + 1e-9)
    rare = voices <= max(5, derived["term_voices"][EVERYONE] / 500)
    used = fame * (voices > 0) * rare * gazetteer.notable[name] * (rows["population"] > _METROPOLIS)
    weight = fame * (voices == 0) / fame.sum() + used / max(used.sum(), 1)
    obscure = own * (gazetteer.zipf[name] < 3.5) * (voices == 0)
    towns = obscure * np.sqrt(rows["population"], dtype=float)
    weight += 0.6 * towns / towns.sum()
    chosen = random.choice(len(rows), count, p=weight / weight.sum())

    name_of = np.zeros(len(gazetteer.rows), np.uint64)
    name_of[toponym[own]] = slots["hash"][own]
    paired = gazetteer.everyday[name[chosen]] | (random.random(count) < 0.4)
    country = rows["within"][chosen, COUNTRY]
    return slots["hash"][chosen], name_of[country] * (paired & (country >= 0)), rows[chosen]


def _generic_terms(model: Model, count: int, random: np.random.Generator) -> Array:
    """Terms that are used all over the collection, and now and then a local one by chance."""
    gazetteer, hashes = model.world, model.terms.vocabulary.hashes()
    spread = 1 - np.sum(model.derived["term_means"] ** 2, axis=1)
    name = lexicon.find(gazetteer.slots, hashes)
    generic = (spread > spread[EVERYONE] / 2) & ~((name >= 0) & gazetteer.notable[name])
    use = model.derived["term_voices"].astype(float) * np.where(generic, 1, 0.15 * (name < 0))
    use[EVERYONE] = 1e-9
    return random.choice(hashes, count, p=use / use.sum())
