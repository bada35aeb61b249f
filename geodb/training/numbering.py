"""From photos' documents to a vocabulary, and each photo's terms as numbers in it."""

import dataclasses
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel, offsets
from geodb.text import lexicon, terms
from geodb.text.terms import Vocabulary
from geodb.training import runs
from geodb.training.runs import Documents, Part, Runs

_STEP = "Reading terms"
_NEVER = np.iinfo(np.int64).max


class _Firsts(NamedTuple):
    """Of each term in a part: its row in the lexicon, when it was first used, and its spelling."""

    rows: Array
    when: Array
    spelling: Vocabulary


def number(
    documents: Documents, words: int, least_uses: int, ignore: Sequence[str]
) -> tuple[Runs, Vocabulary]:
    """Each photo's distinct terms. Terms are numbered in order of first use."""
    texts, executor = documents.map(_STEP, _folded), documents.executor
    hashes = _frequent_terms(texts, words, least_uses)
    hashes = hashes[~np.isin(hashes, Vocabulary.of([*map(terms.squeeze, ignore)]).hashes())]
    slots = executor.share(lexicon.build(hashes))
    photos = np.split(np.argsort(texts.index), np.cumsum(texts.sizes)[:-1])
    tasks = ((part, own, slots, len(hashes)) for part, own in zip(texts.parts, photos, strict=True))
    found = executor.keep(_STEP, _looked_up, tasks)
    numbers, vocabulary = _in_order_of_use(
        executor.each(_STEP, itemgetter(1), zip(found)), len(hashes)
    )
    parts = executor.keep(_STEP, _renumbered, zip(found, repeat(executor.share(numbers))))
    return dataclasses.replace(texts, parts=parts), vocabulary


def _frequent_terms(texts: Runs, words: int, least: int) -> Array:
    coined = texts.executor.keep(_STEP, _coined, ((part, words, least) for part in texts.parts))
    return np.concatenate(list(runs.regroup(texts.executor, _STEP, coined, 0, _frequent, least)))


def _in_order_of_use(parts: Iterable[_Firsts], count: int) -> tuple[Array, Vocabulary]:
    first, spelt, spellings = np.full(count, _NEVER), [], []
    for rows, when, spelling in parts:
        new = np.flatnonzero(first[rows] == _NEVER)
        first[rows] = np.minimum(first[rows], when)
        spelt.append(rows[new])
        spellings.append(spelling.take(new))
    order, numbers = np.argsort(first), np.empty(count, np.int32)
    numbers[order] = np.arange(count)
    vocabulary = Vocabulary(
        np.concatenate([spelling.letters for spelling in spellings]),
        offsets(np.concatenate([np.diff(spelling.bounds) for spelling in spellings])),
    )
    return numbers, vocabulary.take(np.argsort(np.concatenate(spelt))[order])


def _folded(documents: Part) -> Part:
    return Part(*terms.fold(Vocabulary(*documents).strings()))


def _coined(texts: Part, words: int, least: int) -> Array:
    """The sorted hashes of whole tags and short runs of words, each at most `least` times."""
    found = terms.scan(*texts).found
    whole_tag = (found["field"] == terms.TAG) & (found["edges"] == terms.WHOLE)
    short = found["words"] <= np.where(found["field"] == terms.CAPTION, 1, words)
    hashes = np.sort(found["hash"][whole_tag | short])
    return np.concatenate([hashes[:least], hashes[least:][hashes[least:] != hashes[:-least]]])


def _frequent(hashes: Array, least: int) -> Array:
    distinct, uses = np.unique(hashes, return_counts=True)
    return distinct[uses >= least]


def _looked_up(texts: Part, photos: Array, slots: Array, count: int) -> tuple[Part, _Firsts]:
    found = terms.scan(*texts)
    rows = lexicon.find(slots, found.found["hash"])
    uses, starts, firsts = _distinct(found.starts, rows, count)
    when = photos[np.searchsorted(found.starts, firsts, side="right") - 1] << 32 | firsts
    return Part(uses, starts), _Firsts(rows[firsts], when, found.spell(firsts))


def _renumbered(found: tuple[Part, _Firsts], numbers: Array) -> Part:
    return Part(numbers[found[0].values], found[0].starts)


@kernel
def _distinct(starts: Array, rows: Array, count: int) -> tuple[Array, Array, Array]:
    """List each photo's rows once, and the occurrences that are a row's first."""
    uses, bounds = np.empty(len(rows), np.int32), np.zeros(len(starts), np.int64)
    firsts, last_photo = np.empty(len(rows), np.int64), np.full(count, -1, np.int32)
    size = new = 0
    for photo in range(len(starts) - 1):
        for i in range(starts[photo], starts[photo + 1]):
            if rows[i] >= 0 and last_photo[rows[i]] != photo:
                firsts[new], uses[size] = i, rows[i]
                new, size = new + (last_photo[rows[i]] < 0), size + 1
                last_photo[rows[i]] = photo
        bounds[photo + 1] = size
    return uses[:size].copy(), bounds, firsts[:new].copy()
