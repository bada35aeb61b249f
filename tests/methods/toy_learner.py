"""A source that learns: a photo is where its source's located photos are."""

import numpy as np

from geodb.arrays.kernels import offsets
from geodb.belief import masses
from geodb.hierarchy.areas import SAMPLE_SIZE
from geodb.methods.tree.source import EXTENTS, Proposal, Source, with_areas
from geodb.text import fields, lexicon
from geodb.text.batch import Clue
from geodb.text.terms import Vocabulary
from geodb.training.model import Place


def fit(models, splits, job):
    return [
        with_areas(model, "source_areas", places(job.corpus.photos.take(split.kept)))
        for model, split in zip(models, splits, strict=True)
    ]


def places(photos):
    source = np.array([fields.value(document, "source") for document in photos.documents])
    points = np.column_stack([photos.lon, photos.lat]).astype(np.float32)
    own = {name: points[source == name] for name in sorted(set(source) - {""})}
    return [Place(name, some, np.resize(some, (SAMPLE_SIZE, 2))) for name, some in own.items()]


def derive(model):
    areas = model.parameters.get("source_areas", np.zeros(0)).astype(int)
    names = Vocabulary.of([model.area_names[area] for area in areas])
    return {"source_slots": lexicon.build(names.hashes(), areas)}


def propose(model, batch, earlier):
    names = Vocabulary.of(batch.column("source"))
    area = lexicon.find(model.derived["source_slots"], names.hashes())
    known = area[area >= 0]
    first_only, each = np.arange(EXTENTS * len(known)) % EXTENTS == 0, np.ones(len(known))
    extents = masses.of(offsets(first_only), known, each, each)
    return Proposal(offsets(area >= 0), extents, features=each[:, None])


def clues(model, batch, proposal):
    return [Clue("source", None if proposal.starts[1] else "has no located photos")]


SOURCE = Source(("source",), ("is_sources_area",), propose, clues, fit=fit, derive=derive)
