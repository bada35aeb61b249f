"""Located photos as training data: their terms, their voices, and who is held out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from geodb import lexicon, terms
from geodb.kernels import Array, kernel, offsets, run_of, take_runs
from geodb.methods import voices
from geodb.terms import Terms, Vocabulary

_CHUNK = 100_000
_FOLDS = 5
_HELD_OUT_PER_VOICE = 20


class Photos(NamedTuple):
    """Located photos, a row each.

    `documents` holds strings from `terms.document`. Owners and days are numbered from 0, and are -1
    where unknown, as is Flickr's accuracy. `checked` photos calibrate a model and never train it.
    """

    documents: Array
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
    """Photo i has the distinct terms `term[starts[i]:starts[i + 1]]`, rows of `vocabulary`.

    `voice` numbers the owners, or what stands in for them (see `voices`).
    """

    photos: Photos
    voice: Array
    starts: Array
    term: Array
    vocabulary: Vocabulary

    @property
    def size(self) -> int:
        return len(self.voice)

    @property
    def weight(self) -> Array:
        """However many photos an owner has, they weigh no more than four by different owners."""
        count = np.bincount(self.voice)[self.voice]
        return np.minimum(count**0.3, 4) / count

    def take(self, which: Array) -> "Corpus":
        starts, index = take_runs(self.starts, which)
        photos, voice = self.photos.take(which), self.voice[which]
        return Corpus(photos, voice, starts, self.term[index], self.vocabulary)

    def keep_terms(self, wanted: Array) -> "Corpus":
        """Drop the uses of terms that are not `wanted`; rows of the vocabulary stay as they are."""
        kept = wanted[self.term]
        return self._replace(starts=offsets(kept)[self.starts], term=self.term[kept])


def read(
    photos: Photos, *, words: int = 2, least_uses: int = 1, ignore: Sequence[str] = ()
) -> Corpus:
    """Terms are whole tags and runs of up to `words` words. A longer run counts if it is a tag."""
    chunks = [
        terms.extract(photos.documents[start : start + _CHUNK])
        for start in range(0, max(photos.size, 1), _CHUNK)
    ]
    coined = np.concatenate([chunk.found["hash"][_coins(chunk, words)] for chunk in chunks])
    hashes, uses = np.unique(coined, return_counts=True)
    ignored = Vocabulary.of([terms.squeeze(term) for term in ignore]).hashes()
    hashes = hashes[(uses >= least_uses) & ~np.isin(hashes, ignored)]
    slots = lexicon.build(hashes)
    number = np.full(len(hashes), -1, np.int32)
    lengths, term, spellings, known = [], [], [], 0
    for chunk in chunks:
        rows = lexicon.find(slots, chunk.found["hash"])
        counts, numbered, first_uses = _number(chunk.starts, rows, number, known)
        known += len(first_uses)
        lengths.append(counts)
        term.append(numbered)
        spellings.append(chunk.spell(first_uses))
    vocabulary = Vocabulary(
        np.concatenate([spelling.letters for spelling in spellings]),
        offsets(np.concatenate([np.diff(spelling.bounds) for spelling in spellings])),
    )
    starts, flat = offsets(np.concatenate(lengths)), np.concatenate(term)
    voice = voices.assign(photos.owner, photos.day, starts, flat)
    return Corpus(photos, voice, starts, flat, vocabulary)


def without_bulk_uploads(corpus: Corpus) -> Corpus:
    """Keep one photo of each set of terms by one voice (Van Laere et al., section 2)."""
    mixed = voices.signatures(corpus.starts, corpus.term) + corpus.voice.astype(np.uint64)
    first = np.unique(mixed, return_index=True)[1]
    first = first[np.diff(corpus.starts)[first] > 0]
    return corpus.take(np.sort(first))


def folds(
    corpus: Corpus, wanted: int, seed: int = 0, parts: int = _FOLDS
) -> Iterator[tuple[Array, Array]]:
    """Training and held-out photos that share no voice, until about `wanted` were held out.

    A small corpus is held out one of `parts` at a time. A large one gives a single, smaller fold.
    No voice has more than 20 held-out photos, so that none decides what the model promises.
    """
    random = np.random.default_rng(seed)
    shuffled = random.permutation(corpus.size)
    order = shuffled[np.argsort(corpus.voice[shuffled], kind="stable")]
    counts = np.bincount(corpus.voice)
    starts = offsets(counts)
    eligible = np.zeros(corpus.size, bool)
    eligible[order] = np.arange(corpus.size) - starts[run_of(starts)] < _HELD_OUT_PER_VOICE
    turn = random.permutation(len(counts))
    if np.sum(counts[counts <= 5 * _HELD_OUT_PER_VOICE]) > 2 * parts * wanted:
        # Prolific voices come last, as most of their photos would serve neither side.
        turn = turn[np.argsort(counts[turn] > 5 * _HELD_OUT_PER_VOICE, kind="stable")]
    sizes = np.minimum(counts, _HELD_OUT_PER_VOICE)[turn]
    fold_size = max(min(wanted, sizes.sum() / parts), 1)
    fold = np.empty(len(counts), int)
    fold[turn] = offsets(sizes)[:-1] // fold_size
    for number in range(min(parts, round(wanted / fold_size))):
        held = fold[corpus.voice] == number
        if held.any() and not held.all():
            yield np.flatnonzero(~held), np.flatnonzero(held & eligible)


def guessed_share(photos: Photos) -> float:
    """The share of held-out photos whose owner's other photos may have been trained on."""
    if photos.checked.any() or not photos.size:
        return 0.0
    return round(float(voices.guessed(photos.owner).mean()), 3)


def _coins(chunk: Terms, words: int) -> Array:
    found = chunk.found
    whole_tag = (found["field"] == terms.TAG) & (found["edges"] == terms.WHOLE)
    return whole_tag | (found["words"] <= np.where(found["field"] == terms.CAPTION, 1, words))


@kernel
def _number(starts: Array, rows: Array, number: Array, known: int) -> tuple[Array, Array, Array]:
    """Number terms in order of first use, and list each photo's once."""
    counts = np.zeros(len(starts) - 1, np.int32)
    term, first_uses = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
    last_photo = np.full(len(number), -1, np.int32)
    size = new = 0
    for photo in range(len(counts)):
        for i in range(starts[photo], starts[photo + 1]):
            row = rows[i]
            if row < 0 or last_photo[row] == photo:
                continue
            if number[row] < 0:
                number[row], first_uses[new] = known + new, i
                new += 1
            last_photo[row], term[size] = photo, number[row]
            size += 1
            counts[photo] += 1
    return counts, term[:size].copy(), first_uses[:new].copy()
