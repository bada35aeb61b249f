"""Which photos a model is tested on, and never trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets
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
    eligible, counts = np.zeros(len(voice), bool), np.bincount(voice)
    eligible[at_most(_HELD_OUT_PER_VOICE, random.permutation(len(voice)), voice)] = True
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


def at_most(most: int, photos: Array, group: Array) -> Array:
    """The first few of these photos in each group, in their order."""
    own, kept = group[photos], np.empty(len(photos), bool)
    order = np.argsort(own, kind="stable")
    kept[order] = np.arange(len(own)) - offsets(np.bincount(own))[own[order]] < most
    return photos[kept]
