"""What a source of evidence is. docs/architecture.md says how to add one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.belief.masses import Masses
from geodb.geometry import hulls
from geodb.hierarchy import areas
from geodb.text.batch import Batch, Clue
from geodb.training.corpus import Corpus
from geodb.training.holdout import Fold
from geodb.training.model import Model, Place
from geodb.training.preparation import Job

# The most extents that a candidate can have, such as a town's centre and its outskirts.
EXTENTS = 4
# How many times less likely an area is for being outside the collection's home.
ABROAD = 30.0


class Proposal(NamedTuple):
    """Where one source would put a batch. Photo i's candidates are `starts[i]:starts[i + 1]`.

    Extent k of candidate c is the mass function `EXTENTS * c + k` of `extents`, or is empty.
    Extents run from narrow to wide, and each lists its widest area last.
    """

    starts: Array
    extents: Masses
    # A row for each candidate, and one for each photo, in the order of the source's names.
    features: Array
    photo_features: Array | float = 0.0
    # Each candidate's log-odds by a rule of thumb, which the network learns to correct.
    prior: Array | float = 0.0
    # Taken off those when scoring, for what held-out photos cannot teach.
    penalty: Array | float = 0.0
    # Whether each candidate is a reason to place its photo; and whether all of each photo's are.
    sufficient: Array | bool = True
    confirms: Array | bool = False
    # For each photo, an area that this and earlier sources can say nothing finer than, or 0.
    limit: Array | None = None
    # For the source's own `clues`, and for later sources.
    details: Any = None


class Split(NamedTuple):
    """Which of the corpus to train on, and to test on. A `complete` model may score any photo."""

    kept: Array
    held: Array
    batch: Batch
    complete: bool

    @staticmethod
    def of(corpus: Corpus, kept: Array, held: Array, complete: bool) -> "Split":
        return Split(kept, held, Batch.of(corpus.photos.documents[held]), complete)


@dataclass(frozen=True)
class Source:
    """`inputs` are the fields that it reads. The features' names are unique among all sources."""

    inputs: tuple[str, ...]
    features: tuple[str, ...]
    # Given the proposals of the sources before it.
    propose: Callable[[Model, Batch, Sequence[Proposal]], Proposal]
    clues: Callable[[Model, Batch, Proposal], list[Clue]]
    # Every candidate of a photo has these, whichever source proposed it.
    photo_features: tuple[str, ...] = ()
    # Adds what it learns from each split to that split's model, as areas and parameters.
    fit: Callable[[list[Model], list[Split], Job], list[Model]] = lambda models, splits, job: models
    # Arrays for scoring, from the stored parts of a model and what earlier sources derived.
    derive: Callable[[Model], dict[str, Array]] = lambda model: {}
    # Synthetic photos, with their longitudes and latitudes, to tune on beside the held-out ones.
    examples: Callable[[Fold, Job], list[tuple[Batch, Array, Array]]] = lambda fold, job: []

    def ready(self, model: Model) -> Model:
        return replace(model, derived=model.derived | self.derive(model))


def with_areas(model: Model, parameter: str, places: Sequence[Place]) -> Model:
    """Add places to the hierarchy as named areas, and list their ids in a parameter."""
    ids = range(model.hierarchy.size, model.hierarchy.size + len(places))
    model = model.updated({parameter: np.array(ids, float)})
    if not places:
        return model
    starts = offsets([len(place.corners) for place in places])
    lon, lat = np.concatenate([place.corners for place in places]).T
    shapes = hulls.around(lon, lat, starts[:-1], starts[1:], np.full(len(places), 10))
    samples = np.array([place.sample for place in places])
    areas.set_centres(shapes, samples)
    names = model.area_names | {area: place.name for area, place in zip(ids, places, strict=True)}
    hierarchy = areas.extend(model.hierarchy, shapes, samples)
    return replace(model, hierarchy=hierarchy, area_names=names)


def feature_type(names: Sequence[str]) -> np.dtype:
    """Lets a kernel write a row of features by name. Each is scaled to lie around -2 to 2."""
    return np.dtype([(name, "f4") for name in names])


def as_matrix(features: Array) -> Array:
    return features.view(np.float32).reshape(len(features), features.itemsize // 4)
