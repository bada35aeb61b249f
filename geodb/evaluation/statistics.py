"""The statistics behind every figure. None of them knows of photos or methods."""

from dataclasses import dataclass

import numpy as np

from geodb.arrays.kernels import Array

_RESAMPLES = 2000
_BINS = 10


@dataclass(frozen=True)
class Share:
    """How many of `count` cases were hits, with a 95% interval. NaN if there were no cases."""

    value: float
    low: float
    high: float
    count: int


@dataclass(frozen=True)
class Bin:
    """`count` cases had about this `stated` probability, and this share of them came true."""

    stated: float
    observed: float
    count: int


def share(hit: Array, group: Array) -> Share:
    """The interval is a bootstrap over whole groups, whose cases are not independent."""
    if not len(hit):
        return Share(np.nan, np.nan, np.nan, 0)
    group = np.unique(group, return_inverse=True)[1]
    tallies = np.stack([np.bincount(group, hit), np.bincount(group)], axis=1)
    # Groups with equal tallies are interchangeable, so a resample only says how many of each.
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(tallies), counts / len(tallies), _RESAMPLES)
    hits, cases = (drawn @ kinds).T
    low, high = np.quantile(hits / cases, [0.025, 0.975])
    return Share(float(np.mean(hit)), float(low), float(high), len(hit))


def trade_off(confidence: Array, hit: Array) -> tuple[Array, Array]:
    """For each threshold on confidence, from the highest: the share kept, and its precision.

    No threshold can part cases of equal confidence, so they are kept together or not at all.
    """
    _, rank, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    kept = np.cumsum(counts)
    return kept / len(hit), np.cumsum(np.bincount(rank, hit)) / kept


def placeable(confidence: Array, hit: Array, precision: float) -> float:
    """The largest share of cases, the most confident first, that are hits this often."""
    kept, reached = trade_off(confidence, hit)
    return float(kept[reached >= precision].max(initial=0))


def reliability(probability: Array, hit: Array) -> list[Bin]:
    """Stated against observed, for each tenth of the scale that has cases."""
    tenth = np.minimum((probability * _BINS).astype(int), _BINS - 1)
    return [
        Bin(float(probability[tenth == i].mean()), float(hit[tenth == i].mean()), int(count))
        for i, count in enumerate(np.bincount(tenth))
        if count
    ]


def mean(values: Array) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def median(values: Array) -> float:
    return float(np.median(values)) if len(values) else np.nan


def medians(values: Array, group: Array) -> Array:
    """The median of each group. Groups are numbered from 0, and none is empty."""
    ordered, counts = values[np.lexsort((values, group))], np.bincount(group)
    first = np.cumsum(counts) - counts
    return (ordered[first + (counts - 1) // 2] + ordered[first + counts // 2]) / 2
