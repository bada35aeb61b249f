"""Fitting the terms' network to the paths that held-out photos really took."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets, quick_exp, take_runs
from geodb.geometry import hulls, sphere
from geodb.hierarchy.areas import EARTH, Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree import network
from geodb.methods.tree.network import Schedule
from geodb.methods.tree.sources.terms import weights
from geodb.methods.tree.sources.terms.descent import CROWDING_POWER, Heard
from geodb.methods.tree.sources.terms.forks import CHOICES, STOP, follow
from geodb.methods.tree.sources.terms.weights import NETWORK, Evidence

_BATCH = 128


class Decisions(NamedTuple):
    """At fork i a photo made `choice[i]` among `branches[i]` children and stopping.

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
    hierarchy: Hierarchy, evidence: Evidence, heard: Heard, lon: Array, lat: Array
) -> Decisions:
    table, vectors = evidence.table, sphere.to_vectors(lon, lat)
    depth = int(hierarchy.level.max()) + 1
    room = (len(heard.row) + len(lon)) * depth
    given = (table.starts, table.area, evidence.forks.children, evidence.forks.after)
    choice, lengths, entry, strength = _walk(
        *heard, *given, hierarchy.shapes, lon, lat, vectors, len(lon) * depth, room
    )
    entries, entry = np.unique(entry, return_inverse=True)
    rows, places = weights.features(evidence, entries)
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
def _walk(
    heard_starts: Array,
    heard_row: Array,
    heard_strength: Array,
    starts: Array,
    area: Array,
    children: Array,
    after: Array,
    shapes: Array,
    lon: Array,
    lat: Array,
    vectors: Array,
    most_decisions: int,
    room: int,
) -> tuple[Array, Array, Array, Array]:
    choices, lengths = np.empty(most_decisions, np.int8), np.empty(most_decisions, np.int64)
    entry, strength = np.empty(room, np.int64), np.empty(room, np.float32)
    made = size = 0
    for photo in range(len(lon)):
        fork, first, entry[size], strength[size] = EARTH, size, EARTH, 1
        end = size + 1
        for i in range(heard_starts[photo], heard_starts[photo + 1]):
            entry[end], strength[end] = starts[heard_row[i]], heard_strength[i]
            end += 1
        while children[fork, 0] >= 0:
            choices[made] = _choose(shapes, children[fork], lon[photo], lat[photo], vectors[photo])
            lengths[made], size = end - first, end
            made += 1
            if choices[made - 1] == STOP:
                break
            fork = children[fork, choices[made - 1]]
            for i in range(first, size):
                below = follow(area, after, entry[i], fork)
                if below >= 0:
                    entry[end], strength[end] = below, strength[i]
                    end += 1
            first = size
    return choices[:made], lengths[:made], entry[:size], strength[:size].copy()


@kernel
def _slope(
    outputs: Array, choice: Array, starts: Array, row_starts: Array, strength: Array
) -> tuple[Array, float]:
    """The slope of the negative log-likelihood for each output, and the loss itself."""
    slope, pull, error = np.zeros_like(outputs), np.empty(CHOICES), np.empty(CHOICES)
    loss = 0.0
    for d in range(len(choice)):
        base = row_starts[starts[d]]
        count, crowding = row_starts[starts[d] + 1] - base, 1.0
        pull.fill(0.0)
        for use in range(starts[d] + 1, starts[d + 1]):
            crowding += strength[use] * weights.crowding(outputs[row_starts[use + 1] - 1, 1])
            for c in range(count):
                pull[c] += strength[use] * outputs[row_starts[use] + c, 0]
        damping, total, through_crowding = crowding**-CROWDING_POWER, 0.0, 0.0
        for c in range(count):
            error[c] = np.exp(outputs[base + c, 0] + damping * pull[c])
            total += error[c]
        taken = min(choice[d], count - 1)
        loss -= np.log(error[taken] / total)
        for c in range(count):
            slope[base + c, 0] = error[c] = error[c] / total - (c == taken)
            through_crowding -= error[c] * pull[c] * CROWDING_POWER * damping / crowding
        for use in range(starts[d] + 1, starts[d + 1]):
            last = row_starts[use + 1] - 1
            slope[last, 1] = through_crowding * strength[use] / (1 + quick_exp(-outputs[last, 1]))
            for c in range(count):
                slope[row_starts[use] + c, 0] = error[c] * damping * strength[use]
    return slope, loss
