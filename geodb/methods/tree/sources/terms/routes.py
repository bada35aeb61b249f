"""A term table laid out for descending the hierarchy."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.hierarchy.areas import EARTH
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.sources.terms.forks import CHOICES, Forks
from geodb.training.model import TermTable

# An entry in 16 bytes. The low 4 bits of `below` say which children are forks that have the term,
# and the rest is how much further on those children's steps lie side by side.
_STEP = np.dtype([("weights", "i2", CHOICES + 1), ("below", "u4")], align=True)


class Routes(NamedTuple):
    """Each term's step at the Earth, and all the steps."""

    first: Array
    steps: Array


def lay_out(table: TermTable, forks: Forks) -> Routes:
    is_fork = forks.children[:, 0] >= 0
    steps = np.zeros(np.count_nonzero(is_fork[table.area]) + 1, _STEP)
    return Routes(_lay_out(table, forks, is_fork, steps), steps)


@kernel
def _lay_out(table: TermTable, forks: Forks, is_fork: Array, steps: Array) -> Array:
    (_, starts, area, _, weights), (_, branch, _, after) = table, forks
    first, entry_of = np.zeros(len(starts) - 1, np.int32), np.empty(len(steps), np.int32)
    step = size = 0
    for term in range(len(first) if is_fork[EARTH] else 0):
        first[term], entry_of[size] = size, starts[term]
        size += 1
        while step < size:
            entry, link = entry_of[step], size - step << BRANCHES
            below = entry + 1
            while below < after[entry]:
                if is_fork[area[below]]:
                    entry_of[size], link = below, link | 1 << branch[area[below]]
                    size += 1
                below = after[below]
            steps[step]["below"] = link
            for c in range(CHOICES + 1):
                steps[step]["weights"][c] = weights[entry, c]
            step += 1
    return first
