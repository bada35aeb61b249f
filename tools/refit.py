"""Refit the parameters that the method `tree` ships with: python tools/refit.py FOLDER

FOLDER holds NAME.train.csv.gz for the five public sets of docs/accuracy.md. No test file is read.
The networks learn from collections of several sizes, from none, and from the wrong one.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from geodb import cache, formats, terms
from geodb.evidence import estimates
from geodb.gazetteer import installed
from geodb.methods import corpus
from geodb.methods.corpus import Corpus, Photos
from geodb.methods.model import Setting
from geodb.methods.tree import mixture, outcomes, paths, scoring, shipped, training, weights
from geodb.methods.tree.training import Options, Trial

SETS = ("flickr_world", "wikivoyage", "nyc_listings", "flickr_manhattan", "flickr_lyon")


def read(path: Path) -> Corpus:
    rows = pl.concat(batch.photos for batch in formats.read_photos(path)).drop_nulls("lon")
    documents = [terms.document(*text) for text in rows.select("tags", "title").iter_rows()]
    owner, unknown = rows["owner"].rank("dense").to_numpy().astype(np.int32), np.full(len(rows), -1)
    place = rows["lon"].to_numpy().copy(), rows["lat"].to_numpy().copy()
    photos = Photos(np.array(documents, object), *place, owner, unknown, unknown, unknown > 0)
    return corpus.without_bulk_uploads(corpus.read(photos))


def travellers(whole: Corpus, random: np.random.Generator) -> Photos:
    """A few photos by each voice, thinned in the cities that dominate a set."""
    held = np.concatenate([held for _, held in corpus.folds(whole, 30_000)])
    photos = whole.photos.take(held)
    cell = np.unique(photos.lon.round() * 1000 + photos.lat.round(), return_inverse=True)[1]
    return photos.take(random.random(photos.size) < 400 / np.bincount(cell)[cell])


def trials_of(
    sets: dict[str, Corpus], setting: Setting, random: np.random.Generator
) -> list[Trial]:
    trials = []
    for whole in sets.values():
        trials += training.hold_out(whole, Options(), setting, every_term=False)[:4]
        kept, held = next(corpus.folds(whole, 3000, seed=1))
        for share in (0.004, 0.06):
            chosen = (random.random(whole.voice.max() + 1) < share)[whole.voice[kept]]
            few = whole.take(kept[chosen])
            trials.append(training.trial(few, whole.photos.take(held), Options(), setting, True))
    return trials


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    setting = Setting(installed.gazetteer(cache.client_folder()), [], None, None)  # type: ignore[arg-type]
    sets = {name: read(folder / f"{name}.train.csv.gz") for name in SETS}
    trials = trials_of(sets, setting, random)
    decisions = [training.observe(trial) for trial in trials]
    learned = {
        "paths": paths.fit(weights.NETWORK.initial(random), decisions, 15_000, 0.008, random)
    }

    roaming = [travellers(sets[name], random) for name in SETS[:2]]
    nothing = sets["flickr_world"].take(np.zeros(0, int))
    cold = [training.trial(nothing, photos, Options(), setting, True) for photos in roaming]
    astray = [training.trial(sets[n], roaming[0], Options(), setting, True) for n in SETS[2:4]]
    weighed = [t._replace(model=training.weigh(t, learned)) for t in [*cold, *trials, *astray]]
    readings = [scoring.read(trial.model, trial.terms) for trial in weighed]
    samples = [
        outcomes.of(trial.model, reading, trial.photos.lon, trial.photos.lat)
        for trial, reading in zip(weighed, readings, strict=True)
    ]
    samples += [samples[0]] * 7 + [samples[1]] * 3
    learned["mixture"] = mixture.fit(
        mixture.NETWORK.initial(random), samples, 15_000, 0.006, random
    )

    weighed[0].model.parameters.update(learned)
    learned["enough"] = estimates.calibrate(training.shortfalls(weighed[0], readings[0]))
    shipped.save(learned)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
