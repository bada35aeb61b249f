"""What each term adds to the terms that it appears with.

Counts treat terms as independent. A logistic regression at every fork does not, and its
coefficients become one more feature of the terms' network.
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, prefetch, quick_exp
from geodb.hierarchy.areas import EARTH
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.sources.terms.forks import MOST_TERMS, Forks, follow
from geodb.training.model import Model, TermTable
from geodb.training.preparation import Job
from geodb.training.runs import PART, Runs

# A term takes part at the forks where at least this many voices used it.
LEAST_VOICES = 2

_STEP = "Comparing terms"
_PASSES = 3
_MOST_STEPS = 300_000
_RATE = 0.8
_DAMPING = 0.3


class Examples(NamedTuple):
    """Photo i is in `leaf[i]`. Each term that it `uses` has a `row` in the table, or -1."""

    uses: Runs
    row: Array
    leaf: Array
    weight: Array


def regress(model: Model, forks: Forks, examples: Examples, job: Job) -> Array:
    """A coefficient for each entry and child."""
    random, count = np.random.default_rng(job.options.seed), len(examples.leaf)
    passes = min(max(_MOST_STEPS // max(count, 1), 1), _PASSES)
    order = np.concatenate([random.permutation(count) for _ in range(passes)])
    coefficients = np.zeros((len(model.terms.area), BRANCHES + 1), np.float32)

    def fetch(photos: Array) -> tuple[Array, Array, Array, Array]:
        terms, starts = examples.uses[photos].fetch(_STEP)
        return starts, examples.row[terms], examples.leaf[photos], examples.weight[photos]

    size = max(count // 32, PART)
    batches = (order[at : at + size] for at in range(0, len(order), size))
    for batch in job.setting.executor.each(_STEP, fetch, zip(batches)):
        _regress(batch, model.terms, forks, model.hierarchy.last, coefficients)
    return coefficients


@kernel
def _regress(
    batch: tuple, table: TermTable, forks: Forks, last: Array, coefficients: Array
) -> None:
    (row_starts, row, leaf, weight), (_, starts, area, count, _) = batch, table
    children, _, log_prior, after = forks
    entries, error = np.empty(MOST_TERMS + 1, np.int64), np.empty(BRANCHES, np.float32)
    ends = np.empty_like(entries)
    for photo in range(len(leaf)):
        entries[0], size, fork = EARTH, 1, EARTH
        for i in range(row_starts[photo], row_starts[photo + 1]):
            if row[i] >= 0 and size <= MOST_TERMS and count[starts[row[i]]] >= LEAST_VOICES:
                entries[size] = starts[row[i]]
                size += 1
        scale = np.float32(1 / np.sqrt(size))
        while children[fork, 0] >= 0 and size > 1:
            taken = 0
            while leaf[photo] > last[children[fork, taken]]:
                taken += 1
            if children[fork, 1] >= 0:
                total = np.float32(0)
                for c in range(BRANCHES):
                    child, logit = children[fork, c], np.float32(0)
                    for i in range(size):
                        logit += coefficients[entries[i], c]
                    error[c] = quick_exp(log_prior[child] + scale * logit) * (child >= 0)
                    total += error[c]
                for c in range(BRANCHES):
                    error[c] = (error[c] / total - (c == taken)) * scale * weight[photo]
                _step(coefficients, entries, size, error)
            fork = children[fork, taken]
            follow(area, after, entries, size, fork, ends)
            size = _common(entries, size, count, coefficients)


@inline
def _common(entries: Array, size: int, count: Array, coefficients: Array) -> int:
    """Keep the entries that take part, and return how many do."""
    kept = 0
    for i in range(size):
        prefetch(coefficients, entries[i])
        prefetch(count, entries[i])
    for i in range(size):
        entry = entries[kept] = entries[i]
        kept += (entry >= 0) & (count[max(entry, 0)] >= LEAST_VOICES)
    return kept


@inline
def _step(coefficients: Array, entries: Array, size: int, error: Array) -> None:
    """AdaGrad. An entry's last column is its sum of squared gradients."""
    squares = np.float32(0)
    for c in range(BRANCHES):
        squares += error[c] * error[c]
    for i in range(size):
        entry = entries[i]
        coefficients[entry, BRANCHES] += squares
        step = np.float32(_RATE) / np.sqrt(coefficients[entry, BRANCHES] + np.float32(_DAMPING))
        for c in range(BRANCHES):
            coefficients[entry, c] -= step * error[c]
