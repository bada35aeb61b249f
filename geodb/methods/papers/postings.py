"""The areas in which each term was used, and the terms of a photo that count."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from geodb.arrays.kernels import Array, kernel, offsets, run_of, take_runs
from geodb.text import lexicon
from geodb.text.batch import Batch, Clue
from geodb.text.terms import Terms, Vocabulary
from geodb.training.corpus import Corpus
from geodb.training.model import Model, TermTable

MOST_TERMS = 127
# A phrase overrides its words once this many voices or photos have used it.
_ESTABLISHED = 5


class Postings(NamedTuple):
    """Term t was used in the areas `area[starts[t]:starts[t + 1]]`, `counts` times in each."""

    starts: Array
    area: Array
    counts: Array

    @property
    def term(self) -> Array:
        return run_of(self.starts)

    def keep(self, mask: Array) -> "Postings":
        return Postings(offsets(mask)[self.starts], self.area[mask], self.counts[mask])


class Uses(NamedTuple):
    """Term t was used by the photos `photo[starts[t]:starts[t + 1]]`, in order of their leaves."""

    starts: Array
    photo: Array

    def tally(self, area: Array, voice: Array) -> Postings:
        """Distinct voices for each term and area, given each photo's area at some level."""
        area, voice = area.astype(np.int32), voice.astype(np.int32)
        return Postings(*_count(*self, area, voice, np.full(voice.max() + 1, -1)))


class Bags(NamedTuple):
    """Photo i's distinct known terms are the rows `row[starts[i]:starts[i + 1]]`."""

    starts: Array
    row: Array

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def slice(self, begin: int, end: int) -> "Bags":
        starts = self.starts[begin : end + 1]
        return Bags(starts - starts[0], self.row[starts[0] : starts[-1]])


def uses(corpus: Corpus, leaf: Array) -> Uses:
    order = np.argsort(leaf, kind="stable").astype(np.int32)
    shape = corpus.size, corpus.vocabulary.size
    term, starts = corpus.uses[order].fetch("Counting terms")
    by_term = sparse.csr_array((np.ones(len(term), bool), term, starts), shape).tocsc()
    return Uses(by_term.indptr.astype(np.int64), order[by_term.indices])


def voices(corpus: Corpus, count: str) -> Array:
    """Who is counted for each photo: its voice, or the photo itself."""
    return corpus.voice if count == "voices" else np.arange(corpus.size)


def voices_in(area: Array, voice: Array, areas: int) -> Array:
    pairs = np.sort(area.astype(np.int64) << 32 | voice)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=areas)


def table(vocabulary: Vocabulary, parts: list[Postings], weights: Array | None = None) -> TermTable:
    """The terms that are in any part, with all their postings."""
    runs = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    lengths = np.diff(runs).reshape(len(parts), -1).sum(axis=0)
    used = np.flatnonzero(lengths)
    index = take_runs(runs, (used[:, None] + vocabulary.size * np.arange(len(parts))).ravel())[1]
    return TermTable(
        vocabulary.take(used),
        offsets(lengths[used]),
        np.concatenate([part.area for part in parts])[index],
        np.concatenate([part.counts for part in parts])[index],
        np.zeros((len(index), 0), np.int16) if weights is None else weights[index],
    )


def stored(model: Model) -> Postings:
    starts, area, count = model.terms[1:4]
    return Postings(starts.astype(np.int64), area.astype(np.int32), count)


def derive(model: Model) -> dict[str, Array]:
    known = stored(model)
    level = model.hierarchy.level[known.area]
    shape = model.terms.vocabulary.size, int(level.max()) + 1
    totals = sparse.csr_array((known.counts, level, known.starts), shape, copy=True)
    totals.sum_duplicates()
    most = np.maximum.reduceat(totals.data, totals.indptr[:-1])
    return {
        "slots": lexicon.build(model.terms.vocabulary.hashes()),
        "established": most >= _ESTABLISHED,
    }


def clues(model: Model, batch: Batch) -> list[Clue]:
    return list(map(Clue, np.flatnonzero(_match(model, batch.terms)[1]).tolist()))


def bags(model: Model, terms: Terms) -> Bags:
    rows, wanted = _match(model, terms)
    return Bags(offsets(wanted)[terms.starts], rows[wanted])


def _match(model: Model, terms: Terms) -> tuple[Array, Array]:
    """Each occurrence's row, and whether it is a first one outside any established phrase."""
    rows = model.rows(terms)
    ends = terms.found["start"] + terms.found["length"]
    return rows, _first_uses(terms.starts, rows, ends, model.derived["established"])


@kernel
def _first_uses(starts: Array, rows: Array, ends: Array, established: Array) -> Array:
    wanted, taken = np.zeros(len(rows), np.bool_), np.empty(MOST_TERMS, np.int32)
    for photo in range(len(starts) - 1):
        size = covered = 0
        for i in range(starts[photo], starts[photo + 1]):
            if rows[i] < 0 or ends[i] <= covered or size == MOST_TERMS:
                continue
            if established[rows[i]]:
                covered = ends[i]
            repeats = 0
            for j in range(size):
                repeats += taken[j] == rows[i]
            if not repeats:
                wanted[i], taken[size] = True, rows[i]
                size += 1
    return wanted


@kernel
def _count(starts: Array, photo: Array, area: Array, voice: Array, counted: Array) -> tuple:
    bounds = np.zeros(len(starts), np.int64)
    where, count = np.empty(len(photo), np.int32), np.zeros(len(photo), np.int32)
    size = 0
    for term in range(len(starts) - 1):
        for one in photo[starts[term] : starts[term + 1]]:
            if size == bounds[term] or where[size - 1] != area[one]:
                where[size] = area[one]
                size += 1
            count[size - 1] += counted[voice[one]] != size
            counted[voice[one]] = size
        bounds[term + 1] = size
    return bounds, where[:size].copy(), count[:size].copy()
