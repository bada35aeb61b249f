"""Sharing a photo's mass among the extents of its candidates, by a network and a softmax."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel, offsets, quick_exp, run_of, take_runs
from geodb.geometry import hulls
from geodb.methods.tree import network
from geodb.methods.tree.candidates import Candidates
from geodb.methods.tree.network import Network, Schedule
from geodb.methods.tree.source import EXTENTS
from geodb.training.model import Model

_HIDDEN = 32
# Towards the weights that tuning starts from.
_DECAY = 0.15
_BATCH = 128


class Outcomes(NamedTuple):
    """Located photos' candidates, and the density that each extent gave to the true location."""

    starts: Array
    features: Array
    prior: Array
    bounds: Array
    density: Array


def network_for(inputs: int) -> Network:
    return Network(inputs, _HIDDEN, EXTENTS)


def weights_of(parameters: Mapping[str, Array], names: Sequence[str]) -> Array:
    """The network's weights. A feature that the model never saw has none."""
    first = [parameters.get(f"mixture.{name}", np.zeros(_HIDDEN)) for name in names]
    return np.concatenate([*first, parameters["mixture"]])


def parameters_of(weights: Array, names: Sequence[str]) -> dict[str, Array]:
    """Each feature's weights are stored under its name, so features can come and go."""
    *first, rest = np.split(weights, _HIDDEN * np.arange(1, len(names) + 1))
    named = {f"mixture.{name}": own for name, own in zip(names, first, strict=True)}
    return named | {"mixture": rest}


def shares(found: Candidates, weights: Array) -> Array:
    outputs = network_for(found.features.shape[1]).apply(weights, found.features)
    return _softmax(found.starts, outputs, found.prior - found.penalty, found.bounds)


def outcomes(model: Model, found: Candidates, lon: Array, lat: Array) -> Outcomes:
    extents, shapes = found.extents, model.shapes(found.extents.area)
    rows = np.argsort(found.bounds[:, 0], kind="stable")
    lengths = np.diff(found.bounds[rows]).ravel()
    cell = np.repeat((EXTENTS * rows[:, None] + np.arange(EXTENTS)).ravel(), lengths)
    photo = run_of(found.starts)[cell // EXTENTS]
    inside = hulls.covering(shapes, np.arange(len(shapes)), lon[photo], lat[photo])
    density = np.bincount(cell, extents.mass * inside / shapes["km2"], len(lengths))
    return Outcomes(*found[:4], density.reshape(-1, EXTENTS).astype(np.float32))


def join(parts: Sequence[Outcomes]) -> Outcomes:
    starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    return Outcomes(starts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def fit(start: Array, samples: Sequence[Outcomes], schedule: Schedule) -> Array:
    """Maximise the likelihood of the mixture. Each step draws from one of the samples in turn."""
    shape = network_for(samples[0].features.shape[1])

    def gradient(current: Array, step: int) -> Array:
        found = samples[step % len(samples)]
        photos = schedule.random.integers(len(found.starts) - 1, size=_BATCH)
        starts, rows = take_runs(found.starts, photos)
        values = shape.activations(current, found.features[rows])
        prior = _softmax(starts, values[-1].T.copy(), found.prior[rows], found.bounds[rows])
        joint = prior * found.density[rows].astype(float) + 1e-30 * prior
        posterior = joint / np.add.reduceat(joint.sum(axis=1), starts[:-1])[run_of(starts), None]
        return shape.gradient(current, values, ((prior - posterior) / _BATCH).astype(np.float32))

    return network.descend(start, gradient, schedule, _DECAY)


@kernel
def _softmax(starts: Array, outputs: Array, prior: Array, bounds: Array) -> Array:
    """Over each photo's extents that are not empty."""
    out = np.zeros_like(outputs)
    for photo in range(len(starts) - 1):
        highest, total = np.float32(-np.inf), np.float32(0)
        rows = range(np.uint64(starts[photo]), np.uint64(starts[photo + 1]))
        for row in rows:
            for k in range(EXTENTS):
                if bounds[row, k] < bounds[row, k + 1]:
                    highest = max(highest, outputs[row, k] + prior[row])
        for row in rows:
            for k in range(EXTENTS):
                if bounds[row, k] < bounds[row, k + 1]:
                    out[row, k] = quick_exp(outputs[row, k] + prior[row] - highest)
                    total += out[row, k]
        for row in rows:
            for k in range(EXTENTS):
                out[row, k] /= total
    return out
