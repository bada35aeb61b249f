"""Fitting the terms' network to the paths that held-out photos really took."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets, quick_exp, take_runs
from geodb.geometry import hulls, sphere
from geodb.hierarchy.areas import EARTH, Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree import network
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.sources.terms import forks, weights
from geodb.methods.tree.sources.terms.descent import Bags
from geodb.methods.tree.sources.terms.forks import CHOICES, MOST_TERMS, REDUNDANCY, STOP
from geodb.methods.tree.sources.terms.weights import NETWORK, Statistics
from geodb.training.model import WEIGHT_UNITS

_BATCH = 128
_STEP = np.dtype([("weights", "f4", CHOICES + 1)])


class Decisions(NamedTuple):
    """At fork i a photo made `choice[i]`, a child or stopping.

    Its terms there are `entry[starts[i]:starts[i + 1]]`, the empty term first. Entry e's features
    are `rows[row_starts[e]:row_starts[e + 1]]`, one for each child and then one for stopping.
    """

    choice: Array
    starts: Array
    entry: Array
    strength: Array
    row_starts: Array
    rows: Array


def observe(
    hierarchy: Hierarchy, statistics: Statistics, bags: Bags, lon: Array, lat: Array
) -> Decisions:
    truth, depth = (lon, lat, sphere.to_vectors(lon, lat)), int(hierarchy.level.max()) + 1
    choice, lengths, entry, strength = _walk(statistics, hierarchy.shapes, bags, truth, depth)
    entries, entry = np.unique(entry, return_inverse=True)
    rows, places = weights.features(statistics, entries)
    row_starts = offsets(np.bincount(places // CHOICES, minlength=len(entries)))
    return Decisions(choice, offsets(lengths), entry, strength, row_starts, rows)


def fit(start: Array, samples: list[Decisions], schedule: Schedule) -> Array:
    """Maximum likelihood. Each step draws its decisions from one of the samples in turn."""

    def gradient(current: Array, step: int) -> Array:
        sample = samples[step % len(samples)]
        chosen = schedule.random.integers(len(sample.choice), size=_BATCH)
        starts, uses = take_runs(sample.starts, chosen)
        row_starts, rows = take_runs(sample.row_starts, sample.entry[uses])
        values = NETWORK.activations(current, sample.rows.take(rows, axis=0))
        slope = _slope(
            values[-1].T.copy(), sample.choice[chosen], starts, row_starts, sample.strength[uses]
        )
        return NETWORK.gradient(current, values, slope[0] / np.float32(_BATCH))

    return network.descend(start, gradient, schedule)


@inline
def _choose(shapes: Array, children: Array, lon: float, lat: float, vector: Array) -> int:
    """The nearest of the children whose footprint holds a point."""
    choice, least = STOP, np.inf
    for c in range(BRANCHES):
        if children[c] >= 0 and hulls.covers(shapes[children[c]]["hulls"], lon, lat):
            square = 0.0
            for axis in range(3):
                square += (shapes[children[c]]["centre"][axis] - vector[axis]) ** 2
            if square < least:
                choice, least = c, square
    return choice


@kernel
def _walk(statistics: Statistics, shapes: Array, bags: Bags, truth: tuple, depth: int) -> tuple:
    (_, starts, area, _, _), (children, _, _, after) = statistics[:2]
    (bag_starts, bag_row, bag_strength), (lon, lat, vectors) = bags, truth
    most_decisions, room = len(lon) * depth, (len(bag_row) + len(lon)) * depth
    choices, lengths = np.empty(most_decisions, np.int8), np.empty(most_decisions, np.int64)
    entry, strength = np.empty(room, np.int64), np.empty(room, np.float32)
    moved, ends = np.empty(MOST_TERMS + 1, np.int64), np.empty(MOST_TERMS + 1, np.int64)
    made = size = 0
    for photo in range(len(lon)):
        fork, first, entry[size], strength[size] = EARTH, size, EARTH, 1
        end = size + 1
        for i in range(bag_starts[photo], bag_starts[photo + 1]):
            entry[end], strength[end] = starts[bag_row[i]], bag_strength[i]
            end += 1
        while children[fork, 0] >= 0:
            choices[made] = _choose(shapes, children[fork], lon[photo], lat[photo], vectors[photo])
            lengths[made], size = end - first, end
            made += 1
            if choices[made - 1] == STOP:
                break
            fork = children[fork, choices[made - 1]]
            moved[: size - first] = entry[first:size]
            forks.follow(area, after, moved, size - first, fork, ends)
            for i in range(size - first):
                if moved[i] >= 0:
                    entry[end], strength[end] = moved[i], strength[first + i]
                    end += 1
            first = size
    return choices[:made], lengths[:made], entry[:size], strength[:size].copy()


@kernel
def _slope(
    outputs: Array, choice: Array, starts: Array, row_starts: Array, strength: Array
) -> tuple[Array, float]:
    """The slope of the negative log-likelihood for each output, and the loss itself."""
    slope, steps = np.zeros_like(outputs), np.zeros(len(strength), _STEP)
    logit, error = np.empty(CHOICES, np.float32), np.empty(CHOICES, np.float32)
    children, step, loss = np.empty(BRANCHES, np.int32), np.arange(len(steps)), 0.0
    for use in range(len(steps)):
        own, last = steps[use]["weights"], row_starts[use + 1] - 1
        for row in range(row_starts[use], last):
            own[row - row_starts[use]] = outputs[row, 0] * WEIGHT_UNITS
        own[STOP] = outputs[last, 0] * WEIGHT_UNITS
        own[REDUNDANCY] = weights.redundancy(outputs[last, 1]) * WEIGHT_UNITS
    for d in range(len(choice)):
        first, end, bias = starts[d], starts[d + 1], steps[starts[d]]["weights"]
        branches = row_starts[first + 1] - row_starts[first] - 1
        for c in range(BRANCHES):
            children[c] = branches - 1 - c
        redundancy = forks.logits(bias, steps, step, strength, first + 1, end, logit)
        forks.softmax(logit, children, error)
        loss -= np.log(error[choice[d]])
        error[choice[d]] -= 1
        by_redundancy = 0.0
        for c in range(CHOICES):
            by_redundancy -= error[c] * (logit[c] - bias[c] / WEIGHT_UNITS)
        by_redundancy *= forks.DISCOUNT_POWER / (1 + redundancy)
        for use in range(first, end):
            scale = strength[use] * forks.discount(redundancy) if use > first else 1
            last = row_starts[use + 1] - 1
            for c in range(branches):
                slope[row_starts[use] + c, 0] = error[c] * scale
            slope[last, 0] = error[STOP] * scale
            if use > first:
                slope[last, 1] = by_redundancy * strength[use] / (1 + quick_exp(-outputs[last, 1]))
    return slope, loss
