"""Walking down a hierarchy and a term table at once, and the shares of a fork's choices."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, Number, inline, kernel, quick_exp, quick_log
from geodb.hierarchy.areas import Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.training.model import WEIGHT_UNITS, TermTable

# At a fork, a photo goes on to a child or stops: it was taken in the area, but outside them all.
STOP = BRANCHES
CHOICES = BRANCHES + 1
# An entry has a weight for each choice, and then how far it repeats the terms beside it.
REDUNDANCY = CHOICES
DISCOUNT_POWER = 0.75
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
    """Only areas that hold training photos are forks; the user's places are not."""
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
def logits(
    bias: Array, steps: Array, step: Array, strength: Array, begin: int, end: int, logit: Array
) -> Number:
    """Fill in each choice's log-odds, from the terms `step[begin:end]`. Returns their redundancy.

    logit = bias + Σ strength × weight / (1 + Σ strength × redundancy) ^ DISCOUNT_POWER
    """
    a = b = c = d = stop = redundancy = np.float32(0)
    for i in range(np.uint64(begin), np.uint64(end)):
        own, s = steps[step[i]]["weights"], strength[i]
        a, b = a + s * np.float32(own[0]), b + s * np.float32(own[1])
        c, d = c + s * np.float32(own[2]), d + s * np.float32(own[3])
        stop += s * np.float32(own[STOP])
        redundancy += s * np.float32(own[REDUNDANCY])
    unit = np.float32(1 / WEIGHT_UNITS)
    scale = unit * discount(redundancy * unit)
    logit[0], logit[1], logit[2], logit[3], logit[STOP] = a, b, c, d, stop
    for choice in range(CHOICES):
        logit[choice] = unit * np.float32(bias[choice]) + scale * logit[choice]
    return redundancy * unit


@inline
def discount(redundancy: Number) -> Number:
    root = np.sqrt(np.float32(1) + redundancy)
    return np.float32(1) / (root * np.sqrt(root))  # DISCOUNT_POWER, by square roots


@inline
def softmax(logit: Array, children: Array, share: Array) -> float:
    """Fill `share`, and return the logarithm of the children's part of its denominator."""
    highest, total = logit[STOP], np.float32(0)
    for c in range(BRANCHES):
        logit[c] = logit[c] if children[c] >= 0 else np.float32(-1000)
        highest = max(highest, logit[c])
    for c in range(CHOICES):
        share[c] = quick_exp(logit[c] - highest)
    for c in range(BRANCHES):
        total += share[c]
    scale = np.float32(1) / (total + share[STOP])
    for c in range(CHOICES):
        share[c] *= scale
    return highest + quick_log(total)


@inline
def follow(area: Array, after: Array, entries: Array, size: int, child: int, ends: Array) -> None:
    """Move terms' entries on to a child of their area, or to -1 where they were not used.

    All move in step, so that they wait for memory together.
    """
    last = len(area) - 1
    for i in range(size):
        ends[i], entries[i] = after[entries[i]], entries[i] + 1
    for _ in range(BRANCHES - 1):
        for i in range(size):
            at = min(entries[i], last)
            entries[i] += (after[at] - at) * ((entries[i] < ends[i]) & (area[at] < child))
    for i in range(size):
        entries[i] |= -np.int64((entries[i] >= ends[i]) | (area[min(entries[i], last)] != child))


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
