"""Refit the parameters that the method `tree` ships with: python tools/refit.py FOLDER

FOLDER holds NAME.train.csv.gz for the first five sets of docs/accuracy.md. No test file is read.
The networks learn from collections of several sizes, from none, and from the wrong one.
"""

import sys
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from geodb import formats, methods
from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.belief import estimates
from geodb.evaluation import frames
from geodb.gazetteer import installed
from geodb.methods.tree import Options, candidates, fitting, mixture, scoring, shipped
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.source import Split
from geodb.methods.tree.sources import SOURCES
from geodb.methods.tree.sources.terms import fitting as terms
from geodb.methods.tree.sources.terms import paths, weights
from geodb.text import fields
from geodb.text.batch import Batch
from geodb.training import holdout
from geodb.training.corpus import Photos
from geodb.training.model import Model, Setting
from geodb.training.preparation import Job

SETS = ("flickr_world", "wikivoyage", "nyc_listings", "flickr_manhattan", "flickr_lyon")


def read(path: Path, setting: Setting) -> Job:
    rows = pl.concat(batch.photos for batch in formats.read_photos(path))
    return Job.of(frames.located(rows), Options(), setting)


def travellers(job: Job, random: np.random.Generator) -> Photos:
    """A few photos by each voice, thinned in the cities that dominate a set."""
    held = np.concatenate([held for _, held in holdout.splits(job.corpus.voice, 10**6)])
    photos = job.corpus.photos.take(held)
    cell = np.unique(photos.lon.round() * 1000 + photos.lat.round(), return_inverse=True)[1]
    return photos.take(random.random(photos.size) < 600 / np.bincount(cell)[cell])


def shortened(photos: Photos, random: np.random.Generator) -> Photos:
    """The photos, and three copies of each that lack a random share of its tags."""
    copies = photos.take(np.tile(np.arange(photos.size), 4))
    for i in range(photos.size, copies.size):
        tags, title = (fields.value(copies.documents[i], name) for name in ("tags", "title"))
        kept = random.uniform(0.2, 1)
        some = [tag for tag in tags.split(fields.NEXT_ITEM) if random.random() < kept]
        copies.documents[i] = fields.document(some, title if random.random() < kept else "")
    return copies


def splits_of(job: Job, random: np.random.Generator) -> list[Split]:
    """Four that train on most of a set, and two that train on little."""
    voice = job.corpus.voice
    pairs = list(holdout.splits(voice, 20_000))[:4]
    kept, held = next(holdout.splits(voice, 3000, seed=1))
    for share in (0.004, 0.06):
        pairs.append((kept[(random.random(voice.max() + 1) < share)[voice[kept]]], held))
    return [Split.of(job.corpus, kept, held, False) for kept, held in pairs]


def untuned(job: Job, kept: Array) -> Model:
    return fitting.fit_sources([Split.of(job.corpus, kept, kept[:0], True)], job)[0]


def fit_paths(splits: list[tuple[Job, Split]], random: np.random.Generator) -> Array:
    decisions = [
        terms.observe(*terms.count(fitting.untrained(split, job), split, job), split, job)
        for job, split in splits
    ]
    return paths.fit(weights.NETWORK.initial(random), decisions, Schedule(15_000, 0.008, random))


def fit_mixture(
    jobs: dict[str, Job], splits: list[tuple[Job, Split]], random: np.random.Generator
) -> dict[str, Array]:
    world = jobs["flickr_world"]
    tagged = shortened(travellers(world, random), random)
    titled = travellers(jobs["wikivoyage"], random)
    cases = [(world, np.arange(0), photos) for photos in (tagged, titled)]
    cases += [(jobs[name], np.arange(jobs[name].corpus.size), tagged) for name in SETS[2:4]]
    cases += [(world, random.integers(world.corpus.size, size=n), tagged) for n in (1, 8, 60)]
    cases += [(job, split.kept, job.corpus.photos.take(split.held)) for job, split in splits]
    samples = []
    for job, kept, photos in cases:
        model = untuned(job, kept)
        found = scoring.evidence(model, Batch.of(photos.documents))
        samples.append(mixture.outcomes(model, found, photos.lon, photos.lat))
    samples += [samples[0]] * 10 + [samples[1]] * 4
    names = candidates.feature_names(SOURCES)
    start = mixture.network_for(len(names)).initial(random)
    fitted = mixture.fit(start, samples, Schedule(16_000, 0.006, random))
    return mixture.parameters_of(fitted, names)


def calibrate_untrained(world: Job, random: np.random.Generator) -> Array:
    photos = travellers(world, random)
    scored = methods.score(untuned(world, np.arange(0)), photos.documents)
    return estimates.calibrate(estimates.shortfalls(scored, photos.lon, photos.lat))


def main(folder: Path) -> None:
    """Each step's models use what the step before it saved."""
    random, nowhere = np.random.default_rng(0), cast(Any, None)
    setting = Setting(installed.gazetteer(cache.client_folder()), [], nowhere, nowhere)
    jobs = {name: read(folder / f"{name}.train.csv.gz", setting) for name in SETS}
    splits = [(job, split) for job in jobs.values() for split in splits_of(job, random)]
    learned = {"paths": fit_paths(splits, random)}
    shipped.save(shipped.load() | learned)
    learned |= fit_mixture(jobs, splits, random)
    shipped.save(shipped.load() | learned)
    shipped.save(learned | {"enough": calibrate_untrained(jobs["flickr_world"], random)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
