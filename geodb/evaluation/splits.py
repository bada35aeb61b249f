"""Which located photos train a method, and which test it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.errors import InputError, NotReadyError
from geodb.text import fields
from geodb.training import corpus, holdout, options
from geodb.training.corpus import Photos
from geodb.training.preparation import Preparation

KINDS = ("owner", "photo")
MOST_PER_OWNER = 20


class Split(NamedTuple):
    """`voice` numbers the test photos' owners, or what stands in for them. `how` is a sentence."""

    kind: str
    train: Photos
    test: Photos
    voice: Array
    how: str


def check(kind: str, share: float, seed: int) -> None:
    if kind not in KINDS:
        raise InputError(f"There is no split by {kind!r}.", options.suggest(kind, KINDS))
    if not 0 < share < 1:
        hint = "Give a number between 0 and 1, such as 0.2."
        raise InputError(f"The share to hold out cannot be {share}.", hint)
    if seed < 0:
        raise InputError(f"The seed cannot be {seed}.", "Give a whole number of at least 0.")


def hold_out(photos: Photos, kind: str = "owner", share: float = 0.2, seed: int = 0) -> Split:
    """Hold out a share of the owners, or of the photos.

    A bulk upload stays on one side, and is tested once. A location too coarse to train on is too
    coarse to be the truth.
    """
    check(kind, share, seed)
    random, found = np.random.default_rng(seed), corpus.read(photos)
    signature = found.signature
    upload = np.unique(signature, return_inverse=True)[1]
    held = _draw(found.voice if kind == "owner" else upload, share, random)
    exact = (photos.accuracy < 0) | (photos.accuracy >= Preparation.least_accuracy)
    tested = holdout.at_most(1, random.permutation(np.flatnonzero(held & exact)), upload)
    if kind == "owner":
        tested = holdout.at_most(MOST_PER_OWNER, tested, found.voice)
    if held.all() or not len(tested):
        raise NotReadyError(
            f"There are too few located photos ({photos.size:,}) to hold some out by {kind}.",
            "Import more photos with coordinates, or give a test file.",
        )
    tested.sort()
    how = _describe(kind, share, photos.owner, found.voice)
    return Split(kind, photos.take(~held), photos.take(tested), found.voice[tested], how)


def against(train: Photos, test: Photos) -> Split:
    """Test on every given photo. One with the same text and location does not also train."""
    if not test.size:
        raise InputError("No test photo has a location.", "Give photos with their coordinates.")
    tested = set(_identities(test))
    leaked = np.array([row in tested for row in _identities(train)], bool)
    how = "Tested on a separate file."
    if leaked.any():
        how += f" Training left out {leaked.sum():,} photos that are also in it."
    return Split("file", train.take(~leaked), test, corpus.read(test).voice, how)


def _identities(photos: Photos) -> Iterator[tuple[str, float, float]]:
    texts = map(fields.text_of, photos.documents)
    return zip(texts, photos.lon.tolist(), photos.lat.tolist(), strict=True)


def _draw(group: Array, share: float, random: np.random.Generator) -> Array:
    count = int(group.max(initial=0)) + 1
    return (random.permutation(count) < max(min(round(share * count), count - 1), 1))[group]


def _describe(kind: str, share: float, owner: Array, voice: Array) -> str:
    held = f"Held out {100 * share:g}% of"
    if kind == "photo":
        return f"{held} the photos. Their owners also train, which flatters every method."
    if owner.min() >= 0 and len(np.unique(owner)) == voice.max() + 1 > 1:
        return f"{held} the owners, and tested at most {MOST_PER_OWNER} photos by each."
    return (
        f"{held} the owners or outings, and tested at most {MOST_PER_OWNER} photos of each. Where"
        " owners are few or unknown, an outing is one day's photos, or those with the same terms."
    )
