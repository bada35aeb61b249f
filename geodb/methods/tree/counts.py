"""How many voices used each term in each area."""

import numpy as np

from geodb.hierarchy.areas import Hierarchy, Nesting
from geodb.kernels import Array, inline, kernel, offsets
from geodb.methods.corpus import Corpus
from geodb.methods.model import TermTable
from geodb.terms import Vocabulary

# Row 0 of the table is the empty term, which every photo has. It counts each area's voices.
EVERYONE = 0


def count(
    corpus: Corpus, nesting: Nesting, hierarchy: Hierarchy, leaf: Array, wanted: Array
) -> tuple[TermTable, Array]:
    """The table of the `wanted` terms, without weights. The corpus is in the nesting's order."""
    uses = np.bincount(corpus.term, minlength=len(wanted)) * wanted
    kept = np.flatnonzero(uses)
    row = np.full(len(wanted), -1, np.int32)
    row[kept] = 1 + np.arange(len(kept))
    starts = offsets(np.concatenate([[corpus.size], uses[kept]]))
    photos = _transpose(corpus.starts, corpus.term, row, starts)
    given = (starts, photos, leaf, corpus.voice, hierarchy.parent, hierarchy.level, nesting.begin)
    size = _count(*given, np.empty((0, 2), np.int32))[-1]
    entries = np.zeros((size, 2), np.int32)
    bounds = _count(*given, entries)
    spelling = corpus.vocabulary.take(kept)
    vocabulary = Vocabulary(spelling.letters, np.concatenate([[0], spelling.bounds]))
    area, voices = entries.T.copy()
    return TermTable(vocabulary, bounds, area, voices, np.zeros((size, 0), np.int16)), row


@kernel
def _transpose(starts: Array, term: Array, row: Array, out_starts: Array) -> Array:
    photos, at = np.empty(out_starts[-1], np.int32), out_starts.copy()
    for photo in range(len(starts) - 1):
        photos[photo] = photo
        for i in range(starts[photo], starts[photo + 1]):
            if row[term[i]] >= 0:
                photos[at[row[term[i]]]] = photo
                at[row[term[i]]] += 1
    return photos


@kernel
def _count(
    starts: Array,
    photos: Array,
    leaf: Array,
    voice: Array,
    parent: Array,
    level: Array,
    begin: Array,
    entries: Array,
) -> Array:
    """Walk each term's photos depth-first. With no room in `entries`, only size the table.

    A photo adds a voice to the areas on its path that lie after the same voice's previous photo.
    """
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
                heard = photos[earlier] if earlier >= starts[term] else -1
                previous[voice[photo]] = use
                for step in range(depth):
                    entries[entry[step], 0] = path[step]
                    entries[entry[step], 1] += begin[path[step]] > heard
        bounds[term + 1] = size
    return bounds


@inline
def _extend(path: Array, depth: int, area: int, parent: Array, level: Array) -> int:
    """Turn `path` into the way to an area, and return how many of its steps stay."""
    step = level[area]
    while step >= 0 and (step >= depth or path[step] != area):
        path[step], area, step = area, parent[area], step - 1
    return step + 1
