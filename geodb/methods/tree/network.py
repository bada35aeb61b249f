"""A small two-layer perceptron, and Adam to fit it. Its weights are one flat vector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel

# Rows at a time, so that the hidden layers stay in the processor's cache.
_BLOCK = 128


class Network(NamedTuple):
    """`hidden` and `outputs` are even."""

    inputs: int
    hidden: int
    outputs: int

    def layers(self, weights: Array) -> list[Array]:
        """Views of the three matrices, each with its biases as the last row."""
        first = (self.inputs + 1) * self.hidden
        second = first + (self.hidden + 1) * self.hidden
        return [
            weights[:first].reshape(-1, self.hidden),
            weights[first:second].reshape(-1, self.hidden),
            weights[second:].reshape(-1, self.outputs),
        ]

    def initial(self, random: np.random.Generator) -> Array:
        size = self.hidden * (self.inputs + self.hidden + self.outputs + 2) + self.outputs
        weights = np.zeros(size, np.float32)
        for layer, gain in zip(self.layers(weights), (1.0, 1.0, 0.1), strict=True):
            layer[:-1] = random.normal(0, gain * np.sqrt(2 / len(layer)), layer[:-1].shape)
        return weights

    def activations(self, weights: Array, features: Array) -> list[Array]:
        """Each layer's values, a column for each row of features: long rows suit NumPy best."""
        values = [features.T]
        for depth, layer in enumerate(self.layers(weights)):
            value = layer[:-1].T @ values[-1]
            value += layer[-1, :, None]
            values.append(np.maximum(value, 0, out=value) if depth < 2 else value)
        return values

    def apply(self, weights: Array, features: Array) -> Array:
        """The outputs. Unlike with BLAS, a row's are the same whichever rows come with it."""
        padded = [np.zeros((-(-len(m) // 4) * 4, m.shape[1]), "f4") for m in self.layers(weights)]
        for matrix, layer in zip(padded, self.layers(weights), strict=True):
            matrix[: len(layer)] = layer
        return _apply(features, *padded)

    def gradient(self, weights: Array, activations: list[Array], slope: Array) -> Array:
        """Backpropagate the slope of the loss with respect to each output."""
        gradient = np.empty_like(weights)
        layers, parts = self.layers(weights), self.layers(gradient)
        slope = slope.T
        for depth in (2, 1, 0):
            parts[depth][:-1] = activations[depth] @ slope.T
            parts[depth][-1] = slope.sum(axis=1)
            if depth:
                slope = layers[depth][:-1] @ slope
                slope *= activations[depth] > 0
        return gradient


@kernel
def _apply(features: Array, first: Array, second: Array, third: Array) -> Array:
    """Each layer's values end in a row of ones, for the biases."""
    out = np.empty((len(features), third.shape[1]), np.float32)
    inputs = np.ones((len(first), _BLOCK), np.float32)
    hidden = np.ones((2, len(second), _BLOCK), np.float32)
    last = np.empty((third.shape[1], _BLOCK), np.float32)
    for start in range(0, len(features), _BLOCK):
        rows = features[start : start + _BLOCK]
        for row in range(len(rows)):
            for i in range(features.shape[1]):
                inputs[i, row] = rows[row, i]
        _layer(first, inputs, hidden[0], np.float32(0))
        _layer(second, hidden[0], hidden[1], np.float32(0))
        _layer(third, hidden[1], last, np.float32(-np.inf))
        for row in range(len(rows)):
            for j in range(out.shape[1]):
                out[start + row, j] = last[j, row]
    return out


@inline
def _layer(matrix: Array, values: Array, out: Array, floor: np.float32) -> None:
    """Four inputs and two outputs at a time, which is what the processor's registers hold."""
    for j in range(0, matrix.shape[1], 2):
        left, right = out[j], out[j + 1]
        for row in range(_BLOCK):
            left[row] = right[row] = 0
        for i in range(0, len(matrix), 4):
            a, b, c, d = values[i], values[i + 1], values[i + 2], values[i + 3]
            u, v = _four(matrix, i, j), _four(matrix, i, j + 1)
            for row in range(_BLOCK):
                p, q, r, s = a[row], b[row], c[row], d[row]
                left[row] += u[0] * p + u[1] * q + u[2] * r + u[3] * s
                right[row] += v[0] * p + v[1] * q + v[2] * r + v[3] * s
        for row in range(_BLOCK):
            left[row], right[row] = max(left[row], floor), max(right[row], floor)


@inline
def _four(matrix: Array, i: int, j: int) -> tuple:
    return matrix[i, j], matrix[i + 1, j], matrix[i + 2, j], matrix[i + 3, j]


class Schedule(NamedTuple):
    """`check_cancel` is called now and then."""

    steps: int
    rate: float
    random: np.random.Generator
    check_cancel: Callable[[], None] = lambda: None


def descend(
    start: Array, gradient: Callable[[Array, int], Array], schedule: Schedule, decay: float = 0.0
) -> Array:
    """Adam, with a rate that warms up briefly and then falls to zero, and decay towards `start`."""
    steps, rate = schedule.steps, schedule.rate
    start = start.astype(np.float32)
    weights = start.copy()
    mean, variance = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, steps + 1):
        if step % 50 == 0:
            schedule.check_cancel()
        slope = gradient(weights, step)
        mean += 0.1 * (slope - mean)
        variance += 0.01 * (slope * slope - variance)
        size = rate * min(step / 10, 1) * (1 - (step - 1) / steps) / (1 - 0.9**step)
        weights -= np.float32(size * decay) * (weights - start)
        weights -= np.float32(size) * mean / (np.sqrt(variance / (1 - 0.99**step)) + 1e-6)
    return weights
