"""Sharing a photo's mass down the hierarchy, fork by fork, as far as it is worth following."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, prefetch
from geodb.belief import masses
from geodb.belief.masses import Masses
from geodb.hierarchy.areas import EARTH
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.source import EXTENTS
from geodb.methods.tree.sources.terms.forks import CHOICES, MOST_TERMS, STOP, Forks, logits, softmax
from geodb.methods.tree.sources.terms.routes import Routes
from geodb.training.model import TermTable

# The Earth's first child holds every training photo.
ALL_PHOTOS = 1

# An area with less mass than this keeps it, spread as its training photos are.
_WORTH_OPENING = 0.05
# Smaller masses are not worth a focal area of their own, and stay with the fork.
_WORTH_KEEPING = 0.015
_MOST_FORKS = 100
_MOST_FOCAL = _MOST_FORKS + int(1 / _WORTH_KEEPING) + 2

_BITS_BEFORE = np.array([[(mask % 2**c).bit_count() for mask in range(16)] for c in range(4)])


class Bags(NamedTuple):
    """Photo i's distinct known terms are `row[starts[i]:starts[i + 1]]`, each with a `strength`."""

    starts: Array
    row: Array
    strength: Array


class Descent(NamedTuple):
    """Each photo's extents: its masses if it is near the training photos, and then the Earth.

    `elsewhere` is the log-odds that it is not near, and `information` is how far its terms moved
    it from where photos usually are (Kullback-Leibler divergence, in nats).
    """

    extents: Masses
    elsewhere: Array
    information: Array


def descend(bags: Bags, table: TermTable, forks: Forks, routes: Routes) -> Descent:
    photos = len(bags.starts) - 1
    out = masses.with_room(EXTENTS * photos, _MOST_FOCAL * photos)
    facts = _descend(bags, table.weights, forks, routes, out)
    return Descent(masses.filled(out), *facts)


@kernel
def _descend(bags: Bags, weights: Array, links: Forks, routes: Routes, out: Masses) -> tuple:
    (bag_starts, bag_row, bag_strength), (first_step, steps) = bags, routes
    (children, _, log_prior, _), (out_starts, out_area, out_mass, out_spread) = links, out
    photos = len(bag_starts) - 1
    elsewhere, information = np.zeros(photos, np.float32), np.zeros(photos, np.float32)
    # The queue of forks to open. Fork q's terms are at step[bounds[q]:bounds[q + 1]].
    forks, mass = np.empty(_MOST_FORKS, np.int32), np.empty(_MOST_FORKS, np.float32)
    bounds = np.zeros(_MOST_FORKS + 1, np.int64)
    step = np.empty(_MOST_FORKS * MOST_TERMS + 1, np.uint32)
    strength = np.empty(len(step), np.float32)
    logit, share = np.empty(CHOICES, np.float32), np.empty(CHOICES, np.float32)
    size = 0
    for photo in range(photos):
        forks[0], mass[0], bounds[1] = EARTH, 1, bag_starts[photo + 1] - bag_starts[photo]
        for i in range(bounds[1]):
            step[i] = first_step[bag_row[bag_starts[photo] + i]]
            strength[i] = bag_strength[bag_starts[photo] + i]
        for i in range(bag_starts[photo + 1], bag_starts[min(photo + 2, photos)]):
            prefetch(steps, first_step[bag_row[i]])
        done, queued, gain = 0, 1 if children[EARTH, 0] >= 0 else 0, np.float32(0)
        whole = np.float32(1)
        while done < queued:
            fork, begin, end = forks[done], bounds[done], bounds[done + 1]
            logits(weights[fork], steps, step, strength, begin, end, logit)
            if fork == EARTH:
                elsewhere[photo], logit[STOP] = logit[STOP] - logit[0], -1000
            normaliser = softmax(logit, children[fork], share)
            kept, dropped = mass[done] * share[STOP], np.float32(0)
            for c in range(BRANCHES):
                child, part = children[fork, c], mass[done] * share[c]
                if child < 0:
                    break
                gain += part * (logit[c] - normaliser - log_prior[child])
                if part < _WORTH_KEEPING:
                    dropped += part
                elif part >= _WORTH_OPENING and children[child, 0] >= 0 and queued < _MOST_FORKS:
                    forks[queued], mass[queued] = child, part
                    bounds[queued + 1] = _pass_on(
                        steps, step, strength, begin, end, c, bounds[queued]
                    )
                    prefetch(weights, child)
                    prefetch(log_prior, child)
                    queued += 1
                else:
                    out_area[size], out_mass[size], out_spread[size] = child, part, True
                    size += child != ALL_PHOTOS
            out_area[size], out_mass[size], out_spread[size] = fork, kept + dropped, dropped > kept
            size += fork > ALL_PHOTOS
            whole = kept + dropped if fork == ALL_PHOTOS else whole
            done += 1
        out_area[size], out_mass[size], out_spread[size] = ALL_PHOTOS, whole, False
        size += done > 0
        out_area[size], out_mass[size], out_spread[size] = EARTH, 1, False
        for k in range(EXTENTS):
            out_starts[EXTENTS * photo + k + 1] = size + (k > 0)
        size, information[photo] = size + 1, gain
    return elsewhere, information


@inline
def _pass_on(
    steps: Array, step: Array, strength: Array, begin: int, end: int, c: int, at: int
) -> int:
    """Queue the steps of the terms that child c has too, without a branch to mispredict."""
    for i in range(np.uint64(begin), np.uint64(end)):
        link = steps[step[i]]["below"]
        step[np.uint64(at)] = step[i] + (link >> BRANCHES) + _BITS_BEFORE[c, link & 15]
        strength[np.uint64(at)] = strength[i]
        prefetch(steps, step[np.uint64(at)])
        at += link >> c & 1
    return at
