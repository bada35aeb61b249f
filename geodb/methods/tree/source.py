"""What a source of evidence is. docs/architecture.md says how to add one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief.masses import Masses
from geodb.text.batch import Batch, Clue
from geodb.training.corpus import Corpus
from geodb.training.holdout import Fold
from geodb.training.model import Model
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
    # Adds what it learns from each split to that split's model, derived arrays included.
    fit: Callable[[list[Model], list[Split], Job], list[Model]] = lambda models, splits, job: models
    derive: Callable[[Model], dict[str, Array]] = lambda model: {}
    # Synthetic photos, with their longitudes and latitudes, to tune on beside the held-out ones.
    examples: Callable[[Fold, Job], list[tuple[Batch, Array, Array]]] = lambda fold, job: []


def feature_type(names: Sequence[str]) -> np.dtype:
    """Lets a kernel write a row of features by name. Each is scaled to lie around -2 to 2."""
    return np.dtype([(name, "f4") for name in names])


def as_matrix(features: Array) -> Array:
    return features.view(np.float32).reshape(len(features), features.itemsize // 4)
