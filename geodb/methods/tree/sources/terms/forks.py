"""The hierarchy and a term table, linked for walking down both at once."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.hierarchy.areas import Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.training.model import TermTable

# At a fork, a photo goes on to a child or stops: it was taken in the area, but outside them all.
STOP = BRANCHES
CHOICES = BRANCHES + 1
MOST_TERMS = 100


class Forks(NamedTuple):
    """`children[a]` lists an area's children, padded with -1, and `branch` is a child's position.

    `log_prior` is a child's share of its siblings' voices. In the table, an entry's children follow
    it, each `after` the one before.
    """

    children: Array
    branch: Array
    log_prior: Array
    after: Array


def link(hierarchy: Hierarchy, table: TermTable) -> Forks:
    """Only areas that hold training photos are forks; places grafted on later are not."""
    voices = table.count[: table.starts[1]]
    order = 1 + np.argsort(hierarchy.parent[1 : len(voices)], kind="stable")
    parents = hierarchy.parent[order]
    branch, log_prior = np.zeros(len(voices), np.int8), np.zeros(len(voices), np.float32)
    branch[order] = np.arange(len(order)) - np.searchsorted(parents, parents)
    log_prior[order] = np.log(voices[order] / np.bincount(parents, voices[order])[parents])
    children = np.full((len(voices), BRANCHES), -1, np.int32)
    children[parents, branch[order]] = order
    return Forks(children, branch, log_prior, _after(table.starts, table.area, hierarchy.last))


@inline
def follow(area: Array, after: Array, entry: int, child: int) -> int:
    """A term's entry for a child of the area of `entry`, or -1 if it was not used there."""
    below = entry + 1
    while below < after[entry] and area[below] != child:
        below = after[below]
    return below if below < after[entry] else -1


@kernel
def _after(starts: Array, area: Array, last: Array) -> Array:
    after = np.empty(len(area), np.int32)
    for term in range(len(starts) - 1):
        for entry in range(starts[term + 1] - 1, starts[term] - 1, -1):
            end = entry + 1
            while end < starts[term + 1] and area[end] <= last[area[entry]]:
                end = after[end]
            after[entry] = end
    return after
