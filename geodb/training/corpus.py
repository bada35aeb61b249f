"""Located photos as training data: their terms and their voices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.text.terms import Vocabulary
from geodb.training import numbering, voices
from geodb.training.executor import SERIAL, Executor
from geodb.training.runs import Documents, Part, Runs

CLEANING = "Cleaning photos"


class Photos(NamedTuple):
    """Located photos, a row each.

    `documents` holds strings from `fields.document`, as an array or as `runs.Documents`. Owners and
    days are numbered from 0, and are -1 where unknown, as is Flickr's accuracy. `checked` photos
    calibrate a model and never train it.
    """

    documents: Any
    lon: Array
    lat: Array
    owner: Array
    day: Array
    accuracy: Array
    checked: Array

    @property
    def size(self) -> int:
        return len(self.lon)

    def take(self, which: Array) -> "Photos":
        return Photos(*(column[which] for column in self))


class Corpus(NamedTuple):
    """Each photo `uses` some distinct terms, which are rows of `vocabulary`.

    `voice` numbers the owners, or what stands in for them (see `voices`).
    """

    photos: Photos
    voice: Array
    uses: Runs
    vocabulary: Vocabulary

    @property
    def size(self) -> int:
        return len(self.voice)

    @property
    def weight(self) -> Array:
        """However many photos an owner has, they weigh no more than four by different owners."""
        count = np.bincount(self.voice)[self.voice]
        return np.minimum(count**0.3, 4) / count

    @property
    def has_terms(self) -> Array:
        """Which photos have any term."""
        return self.uses.measure(CLEANING, _has_any)

    @property
    def signature(self) -> Array:
        """A number that is equal for photos with the same voice and terms."""
        return self.uses.measure(CLEANING, voices.signatures) + self.voice.astype(np.uint64)

    def take(self, which: Array) -> "Corpus":
        return Corpus(self.photos.take(which), self.voice[which], self.uses[which], self.vocabulary)

    def keep_terms(self, wanted: Array) -> "Corpus":
        """Drop the uses of terms that are not `wanted`; rows of the vocabulary stay as they are."""
        return self._replace(uses=self.uses.map(CLEANING, _only, self.uses.executor.share(wanted)))


def read(
    photos: Photos,
    executor: Executor = SERIAL,
    *,
    words: int = 2,
    least_uses: int = 1,
    ignore: Sequence[str] = (),
) -> Corpus:
    """Terms are whole tags and runs of up to `words` words. A longer run counts if it is a tag.

    Documents that some executor keeps already are read by that one.
    """
    documents = photos.documents
    if not isinstance(documents, Documents):
        documents = Documents.spread(executor, documents)
    uses, vocabulary = numbering.number(documents, words, least_uses, ignore)
    voice = voices.assign(photos.owner, photos.day, uses.measure(CLEANING, voices.signatures))
    return Corpus(photos, voice, uses, vocabulary)


def without_bulk_uploads(corpus: Corpus) -> Corpus:
    """Keep one photo of each set of terms by one voice (Van Laere et al., section 2)."""
    first = np.unique(corpus.signature, return_index=True)[1]
    return corpus.take(np.sort(first[corpus.has_terms[first]]))


def _has_any(uses: Part) -> Array:
    return np.diff(uses.starts) > 0


def _only(uses: Part, wanted: Array) -> Part:
    kept = wanted[uses.values]
    return Part(uses.values[kept], offsets(kept)[uses.starts])
