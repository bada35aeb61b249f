"""Which photos a model is tested on, and never trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets, run_of
from geodb.text.batch import Batch
from geodb.training.corpus import Photos
from geodb.training.model import Model

_HELD_OUT_PER_VOICE = 20


class Fold(NamedTuple):
    """A model, and photos that it was not trained on."""

    model: Model
    photos: Photos
    batch: Batch

    @staticmethod
    def of(model: Model, photos: Photos) -> "Fold":
        return Fold(model, photos, Batch.of(photos.documents))


def splits(
    voice: Array, wanted: int, seed: int = 0, parts: int = 5
) -> Iterator[tuple[Array, Array]]:
    """Training and held-out photos that share no voice, until about `wanted` were held out.

    A small corpus is held out one of `parts` at a time. A large one gives a single, smaller fold.
    No voice has more than 20 held-out photos, so that none decides what the model promises.
    """
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(voice))
    order = shuffled[np.argsort(voice[shuffled], kind="stable")]
    counts = np.bincount(voice)
    starts = offsets(counts)
    eligible = np.zeros(len(voice), bool)
    eligible[order] = np.arange(len(voice)) - starts[run_of(starts)] < _HELD_OUT_PER_VOICE
    turn = random.permutation(len(counts))
    if np.sum(counts[counts <= 5 * _HELD_OUT_PER_VOICE]) > 2 * parts * wanted:
        # Prolific voices come last, as most of their photos would serve neither side.
        turn = turn[np.argsort(counts[turn] > 5 * _HELD_OUT_PER_VOICE, kind="stable")]
    sizes = np.minimum(counts, _HELD_OUT_PER_VOICE)[turn]
    fold_size = max(min(wanted, sizes.sum() / parts), 1)
    fold = np.empty(len(counts), int)
    fold[turn] = offsets(sizes)[:-1] // fold_size
    for number in range(min(parts, round(wanted / fold_size))):
        held = fold[voice] == number
        if held.any() and not held.all():
            yield np.flatnonzero(~held), np.flatnonzero(held & eligible)
