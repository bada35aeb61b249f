"""A small two-layer perceptron, and Adam to fit it. Its weights are one flat vector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geodb.kernels import Array

# Rows at a time, so that the hidden layers stay in the processor's cache.
_BLOCK = 1024


class Network(NamedTuple):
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
        """The outputs, computed in the precision of the weights."""
        out = np.empty((len(features), self.outputs), np.float32)
        for start in range(0, len(features), _BLOCK):
            block = slice(start, start + _BLOCK)
            out[block] = self.activations(weights, features[block])[-1].T
        return out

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


class Schedule(NamedTuple):
    """`breathe` is called now and then, which lets a caller cancel."""

    steps: int
    rate: float
    random: np.random.Generator
    breathe: Callable[[], None] = lambda: None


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
            schedule.breathe()
        slope = gradient(weights, step)
        mean += 0.1 * (slope - mean)
        variance += 0.01 * (slope * slope - variance)
        size = rate * min(step / 10, 1) * (1 - (step - 1) / steps) / (1 - 0.9**step)
        weights -= np.float32(size * decay) * (weights - start)
        weights -= np.float32(size) * mean / (np.sqrt(variance / (1 - 0.99**step)) + 1e-6)
    return weights
