"""Refit the parameters that the method `tree` ships with: python tools/refit.py FOLDER

FOLDER holds NAME.train.csv.gz for the five public sets of docs/accuracy.md. No test file is read.
The networks learn from collections of several sizes, from none, and from the wrong one.
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl
from geodb.methods.tree.reading import read as read_terms

from geodb import formats
from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.belief import estimates
from geodb.gazetteer import installed
from geodb.methods.tree import fitting, mixture, outcomes, scoring, shipped
from geodb.methods.tree.mixture import Outcomes
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.sources.terms import fitting, paths, weights
from geodb.methods.tree.sources.terms.fitting import Options, Trial
from geodb.text import fields
from geodb.training import corpus
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Setting

SETS = ("flickr_world", "wikivoyage", "nyc_listings", "flickr_manhattan", "flickr_lyon")


def read(path: Path) -> Corpus:
    rows = pl.concat(batch.photos for batch in formats.read_photos(path)).drop_nulls("lon")
    documents = [fields.document(*text) for text in rows.select("tags", "title").iter_rows()]
    owner, unknown = rows["owner"].rank("dense").to_numpy().astype(np.int32), np.full(len(rows), -1)
    place = rows["lon"].to_numpy().copy(), rows["lat"].to_numpy().copy()
    photos = Photos(np.array(documents, object), *place, owner, unknown, unknown, unknown > 0)
    return corpus.without_bulk_uploads(corpus.read(photos))


def travellers(whole: Corpus, random: np.random.Generator) -> Photos:
    """A few photos by each voice, thinned in the cities that dominate a set."""
    held = np.concatenate([held for _, held in corpus.folds(whole, 10**6)])
    photos = whole.photos.take(held)
    cell = np.unique(photos.lon.round() * 1000 + photos.lat.round(), return_inverse=True)[1]
    return photos.take(random.random(photos.size) < 600 / np.bincount(cell)[cell])


def terser(photos: Photos, random: np.random.Generator) -> Photos:
    """The photos, and three copies of each that lack a random share of its tags."""
    copies = photos.take(np.tile(np.arange(photos.size), 4))
    for i in range(photos.size, copies.size):
        tags, title, _ = copies.documents[i].split("\x1e")
        kept = random.uniform(0.2, 1)
        some = [tag for tag in tags.split("\x1f") if random.random() < kept]
        copies.documents[i] = fields.document(some, title if random.random() < kept else "")
    return copies


def trials_of(
    sets: dict[str, Corpus], setting: Setting, random: np.random.Generator
) -> list[Trial]:
    trials = []
    for whole in sets.values():
        trials += fitting.hold_out(whole, Options(), setting)[:4]
        kept, held = next(corpus.folds(whole, 3000, seed=1))
        for share in (0.004, 0.06):
            chosen = (random.random(whole.voice.max() + 1) < share)[whole.voice[kept]]
            few = whole.take(kept[chosen])
            trials.append(fitting.trial(few, whole.photos.take(held), Options(), setting, True))
    return trials


def mixture_samples(
    sets: dict[str, Corpus], trials: list[Trial], learned: dict, setting: Setting
) -> list[Outcomes]:
    random = np.random.default_rng(1)
    tagged = terser(travellers(sets["flickr_world"], random), random)
    titled = travellers(sets["wikivoyage"], random)
    nothing = sets["flickr_world"].take(np.zeros(0, int))
    pairs = [(nothing, tagged), (nothing, titled), *((sets[name], tagged) for name in SETS[2:4])]
    world = sets["flickr_world"]
    pairs += [(world.take(random.integers(world.size, size=size)), tagged) for size in (1, 8, 60)]
    strange = [fitting.trial(known, photos, Options(), setting, True) for known, photos in pairs]
    samples = []
    for trial in strange + trials:
        model, photos = fitting.weigh(trial, learned, setting).model, trial.photos
        samples.append(outcomes.of(model, read_terms(model, trial.terms), photos.lon, photos.lat))
    return samples + [samples[0]] * 10 + [samples[1]] * 4


def cold_calibration(whole: Corpus, learned: dict, setting: Setting) -> Array:
    photos = travellers(whole, np.random.default_rng(2))
    trial = fitting.trial(whole.take(np.zeros(0, int)), photos, Options(), setting, True)
    trial = fitting.weigh(trial, learned, setting)
    reading = read_terms(trial.model, trial.terms)
    model = dataclasses.replace(trial.model, parameters=trial.model.parameters | learned)
    scored = scoring.conclude(model, reading)
    return estimates.calibrate(estimates.shortfalls(scored, photos.lon, photos.lat))


def main(folder: Path) -> None:
    random, nowhere = np.random.default_rng(0), cast(Any, None)
    setting = Setting(installed.gazetteer(cache.client_folder()), [], nowhere, nowhere)
    sets = {name: read(folder / f"{name}.train.csv.gz") for name in SETS}
    trials = trials_of(sets, setting, random)
    decisions = [fitting.observe(trial) for trial in trials]
    start = weights.NETWORK.initial(random)
    learned = {"paths": paths.fit(start, decisions, Schedule(15_000, 0.008, random))}
    samples, start = (
        mixture_samples(sets, trials, learned, setting),
        mixture.NETWORK.initial(random),
    )
    learned["mixture"] = mixture.fit(start, samples, Schedule(16_000, 0.006, random))
    learned["enough"] = cold_calibration(sets["flickr_world"], learned, setting)
    shipped.save(learned)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
