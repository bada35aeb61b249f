"""How many voices used each term in each area."""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets
from geodb.errors import InputError
from geodb.hierarchy.areas import Hierarchy, Nesting
from geodb.text.terms import Vocabulary
from geodb.training.corpus import Corpus
from geodb.training.model import TermTable
from geodb.training.runs import Part

# Row 0 of the table is the empty term, which every photo has. It counts each area's voices.
EVERYONE = 0

_MOST_ENTRIES = 2_000_000_000


def count(
    corpus: Corpus, nesting: Nesting, hierarchy: Hierarchy, leaf: Array, wanted: Array, least: int
) -> tuple[TermTable, Array]:
    """The table, without weights, and each term's row in it or -1.

    It has the terms that are `wanted` or that `least` photos use. The corpus is in the nesting's
    order.
    """
    executor, photos = corpus.uses.executor, np.arange(corpus.size, dtype=np.int32)
    places = (leaf, corpus.voice, hierarchy.parent, hierarchy.level, nesting.begin)
    shared = executor.share(places), executor.share(np.array(wanted)), least
    kept, parts = [photos[:0]], [_entries(Part(photos, offsets([corpus.size])), places)]
    for terms, entries in corpus.uses.by_value("Counting terms", photos, _count_some, *shared):
        kept.append(terms)
        parts.append(entries)
        if sum(len(part[1]) for part in parts) > _MOST_ENTRIES:
            raise InputError(
                f"The model would have more than {_MOST_ENTRIES:,} counts of a term in an area.",
                "Train with the option least_term_uses, such as 10, or on fewer photos.",
            )
    sizes, area, voices = map(np.concatenate, zip(*parts, strict=True))
    row, terms = np.full(len(wanted), -1, np.int32), np.concatenate(kept)
    row[terms] = 1 + np.arange(len(terms))
    spelling = corpus.vocabulary.take(terms)
    vocabulary = Vocabulary(spelling.letters, np.concatenate([[0], spelling.bounds]))
    weights = np.zeros((len(area), 0), np.int16)
    return TermTable(vocabulary, offsets(sizes), area, voices, weights), row


def _count_some(terms: Array, users: Part, places: tuple, wanted: Array, least: int) -> tuple:
    kept = np.flatnonzero(wanted[terms] | (np.diff(users.starts) >= least))
    return terms[kept], _entries(users.take(kept), places)


def _entries(users: Part, places: tuple) -> tuple[Array, Array, Array]:
    """How many areas each term was used in, and all those areas with their voices."""
    given = users, places
    entries = np.zeros((_count(np.empty((0, 2), np.int32), *given)[-1], 2), np.int32)
    sizes = np.diff(_count(entries, *given))
    return sizes, entries[:, 0].copy(), entries[:, 1].copy()


@kernel
def _count(entries: Array, users: Part, places: tuple) -> Array:
    """Walk each term's photos depth-first. With no room in `entries`, only size the table.

    A photo adds a voice to the areas on its path that lie after the same voice's previous photo.
    """
    (photos, starts), (leaf, voice, parent, level, begin) = users, places
    bounds = np.zeros(len(starts), np.int64)
    path, entry = np.empty(level.max() + 1, np.int32), np.empty(level.max() + 1, np.int64)
    previous = np.full(voice.max() + 1, -1, np.int64)
    size = 0
    for term in range(len(starts) - 1):
        depth = 0
        for use in range(starts[term], starts[term + 1]):
            photo = photos[use]
            shared, depth = _extend(path, depth, leaf[photo], parent, level), level[leaf[photo]] + 1
            for step in range(shared, depth):
                entry[step] = size
                size += 1
            if len(entries):
                earlier = previous[voice[photo]]
                before = photos[earlier] if earlier >= starts[term] else -1
                previous[voice[photo]] = use
                for step in range(depth):
                    entries[entry[step], 0] = path[step]
                    entries[entry[step], 1] += begin[path[step]] > before
        bounds[term + 1] = size
    return bounds


@inline
def _extend(path: Array, depth: int, area: int, parent: Array, level: Array) -> int:
    """Turn `path` into the way to an area, and return how many of its steps stay."""
    step = level[area]
    while step >= 0 and (step >= depth or path[step] != area):
        path[step], area, step = area, parent[area], step - 1
    return step + 1
