"""Which of a photo's terms a model and the gazetteer know, and how much each counts."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.gazetteer.toponyms import Gazetteer
from geodb.methods.tree.sources.terms.descent import Bags
from geodb.methods.tree.sources.terms.forks import MOST_TERMS
from geodb.text import lexicon
from geodb.text.terms import CAPTION, TAG, WHOLE, Terms, hash_of
from geodb.training.model import Model

CAPTION_STRENGTH = 0.4
_OVERRULED = -2
# The shortest city name that is looked for inside a tag, and the least that the tag has besides.
_SHORTEST_NAME, _SHORTEST_REST = 4, 2
# In UTF-8, Chinese and Japanese characters start with one of these bytes, and take three.
_FIRST_CJK, _LAST_CJK = 0xE3, 0xE9


class Matches(NamedTuple):
    """For each occurrence of a term, its row in the term table and its name in the gazetteer.

    Either is negative if the term is unknown there, or if a longer phrase overrules it.
    A `partial` name only begins or ends a tag that was written without spaces: `hallesdelyon`.
    """

    row: Array
    name: Array
    partial: Array


def match(model: Model, terms: Terms) -> Matches:
    derived, gazetteer = model.derived, model.world
    hashes = np.ascontiguousarray(terms.found["hash"])
    row, name = lexicon.find(derived["slots"], hashes, derived["bloom"]), lookup(gazetteer, hashes)
    _overrule(terms.starts, terms.found, row, derived["shared"], name, gazetteer.notable)
    partial = _find_within(terms, row, derived["shared"], name, gazetteer)
    if len(derived["ignored"]):
        ignored = _ignored(terms, derived["ignored"])
        row[ignored] = name[ignored] = -1
    return Matches(row, name, partial)


def lookup(gazetteer: Gazetteer, hashes: Array) -> Array:
    return lexicon.find(gazetteer.slots, hashes, gazetteer.bloom)


def bags(terms: Terms, row: Array) -> Bags:
    return Bags(*_bags(terms.starts, terms.found, row))


def _ignored(terms: Terms, ignored: Array) -> Array:
    """The ignored terms, and the words within them."""
    found = terms.found
    end = found["start"] + found["length"]
    return end <= np.maximum.accumulate(np.where(np.isin(found["hash"], ignored), end, 0))


@kernel
def _find_within(terms: Terms, row: Array, shared: Array, name: Array, names: Gazetteer) -> Array:
    (_, found, letters), slots, notable = terms, names.slots, names.notable
    partial = np.zeros(len(found), np.bool_)
    for i in range(len(found)):
        if (found[i]["words"] > 1) | (name[i] >= 0) | (row[i] >= 0) & shared[max(row[i], 0)]:
            continue
        start, end = found[i]["start"], found[i]["start"] + found[i]["length"]
        if _FIRST_CJK <= letters[start] <= _LAST_CJK:
            for stop in range(start + 6, min(end, start + 19), 3):
                within = lexicon.row_of(slots, hash_of(letters, start, stop))
                if within >= 0 and notable[within]:
                    name[i], partial[i] = within, True
            continue
        if found[i]["field"] != TAG or found[i]["edges"] != WHOLE:
            continue
        name[i] = _city_at_an_end(letters, start, end, names.city_slots)
        partial[i] = name[i] >= 0
    return partial


@inline
def _city_at_an_end(letters: Array, start: int, end: int, slots: Array) -> int:
    """The longest name of a city that begins or ends a tag, or -1."""
    for length in range(min(end - start - _SHORTEST_REST, 16), _SHORTEST_NAME - 1, -1):
        first = lexicon.row_of(slots, hash_of(letters, start, start + length))
        last = lexicon.row_of(slots, hash_of(letters, end - length, end))
        if max(first, last) >= 0:
            return max(first, last)
    return -1


@kernel
def _overrule(
    starts: Array, found: Array, row: Array, shared: Array, name: Array, notable: Array
) -> None:
    """A known tag or a notable name overrules its words; any name overrules the names within it.

    Longer phrases come before those within them, so it is enough to know how far they reach.
    """
    for photo in range(len(starts) - 1):
        overruled_until = nameless_until = 0
        for i in range(starts[photo], starts[photo + 1]):
            end = found[i]["start"] + found[i]["length"]
            if end <= overruled_until:
                row[i] = _OVERRULED
            if end <= nameless_until:
                name[i] = -1
            whole_tag = found[i]["field"] == TAG and found[i]["edges"] == WHOLE
            if (name[i] >= 0 and notable[name[i]]) or (
                whole_tag and row[i] >= 0 and shared[row[i]]
            ):
                overruled_until = max(overruled_until, end)
            if name[i] >= 0 or end <= overruled_until:
                nameless_until = max(nameless_until, end)


@inline
def _is_new(rows: Array, first: int, size: int, row: int) -> bool:
    seen = False
    for i in range(first, size):
        seen |= rows[i] == row
    return not seen


@kernel
def _bags(starts: Array, found: Array, row: Array) -> tuple[Array, Array, Array]:
    out_starts = np.zeros(len(starts), np.int64)
    rows, strength = np.empty(len(row), np.int32), np.empty(len(row), np.float32)
    size = 0
    for photo in range(len(starts) - 1):
        first = size
        for i in range(starts[photo], starts[photo + 1]):
            if row[i] >= 0 and size - first < MOST_TERMS and _is_new(rows, first, size, row[i]):
                rows[size] = row[i]
                strength[size] = CAPTION_STRENGTH if found[i]["field"] == CAPTION else 1.0
                size += 1
        out_starts[photo + 1] = size
    return out_starts, rows[:size], strength[:size]
