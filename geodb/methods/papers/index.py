"""Summing terms' gains over a shortlist of areas, in time that hardly grows with the model.

Each term's areas are listed best first, so that their head can start a shortlist. A term that is
used almost everywhere also has a dense row, so that its list is never walked.
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, offsets
from geodb.methods.papers.postings import Postings

_DENSE_SHARE, _LEAST_DENSE = 1 / 16, 64


class Index(NamedTuple):
    """Term t gains `gain[i]` in `area[i]` for i in `starts[t]:starts[t + 1]`.

    Unless `row[t]` is -1, `dense[row[t]]` has the same gains for every area.
    """

    starts: Array
    area: Array
    gain: Array
    row: Array
    dense: Array


def build(known: Postings, gain: Array, merit: Array, areas: int) -> Index:
    term, common = known.term, np.diff(known.starts) > max(areas * _DENSE_SHARE, _LEAST_DENSE)
    row = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)
    dense, listed = np.zeros((common.sum(), areas), np.float32), common[term]
    dense[row[term[listed]], known.area[listed]] = gain[listed]
    order = best_first(term, merit)
    area = known.area[order].astype(np.uint32)
    return Index(known.starts, area, gain[order].astype(np.float32), row, dense)


def best_first(group: Array, value: Array) -> Array:
    """The order by group and then by falling value. Floats sort as their own bits do."""
    bits = (-value).astype(np.float32).view(np.int32)
    return np.argsort((group.astype(np.int64) << 32) + np.where(bits < 0, bits ^ 0x7FFFFFFF, bits))


def rank_within(group: Array, value: Array) -> Array:
    """Each value's place in its group, from 0 for the highest."""
    order = best_first(group, value)
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - offsets(np.bincount(group))[group[order]]
    return rank


@inline
def shortlist(areas: Array, place: Array, listed: Array, size: int) -> int:
    """Add areas to the `size` in `listed`. `place` counts from 1, and is 0 for other areas."""
    for area in areas:
        new = place[area] == 0
        listed[np.uint64(size)] = area
        size += new
        place[area] += new * size
    return size


@inline
def add_gains(index: Index, term: int, place: Array, listed: Array, total: Array) -> None:
    """`total[j + 1]` belongs to `listed[j]`, and `total[0]` to no area."""
    begin, end = np.uint64(index.starts[term]), np.uint64(index.starts[term + 1])
    if index.row[term] >= 0 and end - begin > len(listed):
        gains = index.dense[index.row[term]]
        for j in range(len(listed)):
            total[j + 1] += gains[listed[j]]
    else:
        for i in range(begin, end):
            if place[index.area[i]]:
                total[place[index.area[i]]] += index.gain[i]


@inline
def insert(area: Array, score: Array, size: int, new: int, value: float) -> int:
    """Add to a list kept in falling order of score, pushing out its last when it is full."""
    if size == len(area) and value <= score[size - 1]:
        return size
    at = min(size, len(area) - 1)
    while at > 0 and score[at - 1] < value:
        area[at], score[at] = area[at - 1], score[at - 1]
        at -= 1
    area[at], score[at] = new, value
    return min(size + 1, len(area))
