"""Sharing a photo's mass down the hierarchy, fork by fork, as far as it is worth following."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, prefetch, quick_exp, quick_log
from geodb.belief.masses import Masses
from geodb.hierarchy.areas import EARTH
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.sources.terms.forks import CHOICES, MOST_TERMS, STOP, Forks
from geodb.methods.tree.sources.terms.routes import Routes
from geodb.methods.tree.sources.terms.weights import CROWDING
from geodb.training.model import WEIGHT_UNITS, TermTable

CROWDING_POWER = 0.75

# An area with less mass than this keeps it, spread as its training photos are.
_WORTH_OPENING = 0.05
# Smaller masses are not worth a focal area of their own, and stay with the fork.
_WORTH_KEEPING = 0.015
_MOST_FORKS = 100
_MOST_FOCAL = _MOST_FORKS + int(1 / _WORTH_KEEPING) + 1

_BITS_BEFORE = np.array([[(mask % 2**c).bit_count() for mask in range(16)] for c in range(4)])


class Heard(NamedTuple):
    """Photo i's distinct known terms are `row[starts[i]:starts[i + 1]]`, each with a `strength`."""

    starts: Array
    row: Array
    strength: Array


class Descent(NamedTuple):
    """Masses given that the photo is near the training photos, and two facts for each photo.

    `elsewhere` is the log-odds that it is not, and `information` is how far its terms moved it
    from where photos usually are (Kullback-Leibler divergence, in nats).
    """

    masses: Masses
    elsewhere: Array
    information: Array


def descend(heard: Heard, table: TermTable, forks: Forks, routes: Routes) -> Descent:
    room = (len(heard.starts) - 1) * _MOST_FOCAL
    out = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, bool)
    given = (table.weights, forks.children, forks.log_prior, *routes)
    starts, *facts = _descend(*heard, *given, *out)
    return Descent(Masses(starts, *(column[: starts[-1]] for column in out)), *facts)


@kernel
def _descend(
    heard_starts: Array,
    heard_row: Array,
    heard_strength: Array,
    weights: Array,
    children: Array,
    log_prior: Array,
    first_step: Array,
    steps: Array,
    out_area: Array,
    out_mass: Array,
    out_spread: Array,
) -> tuple[Array, Array, Array]:
    photos = len(heard_starts) - 1
    out_starts = np.zeros(photos + 1, np.int64)
    elsewhere, information = np.zeros(photos, np.float32), np.zeros(photos, np.float32)
    # The queue of forks to open. Fork q's terms are at step[bounds[q]:bounds[q + 1]].
    forks, mass = np.empty(_MOST_FORKS, np.int32), np.empty(_MOST_FORKS, np.float32)
    bounds = np.zeros(_MOST_FORKS + 1, np.int64)
    step = np.empty(_MOST_FORKS * MOST_TERMS + 1, np.uint32)
    strength = np.empty(len(step), np.float32)
    logit, share = np.empty(CHOICES, np.float32), np.empty(CHOICES, np.float32)
    size = 0
    for photo in range(photos):
        forks[0], mass[0], bounds[1] = EARTH, 1, heard_starts[photo + 1] - heard_starts[photo]
        for i in range(bounds[1]):
            step[i] = first_step[heard_row[heard_starts[photo] + i]]
            strength[i] = heard_strength[heard_starts[photo] + i]
        for i in range(heard_starts[photo + 1], heard_starts[min(photo + 2, photos)]):
            prefetch(steps, first_step[heard_row[i]])
        done, queued, gain = 0, 1 if children[EARTH, 0] >= 0 else 0, np.float32(0)
        while done < queued:
            fork, begin, end = forks[done], bounds[done], bounds[done + 1]
            _logits(weights, fork, steps, step, strength, begin, end, logit)
            if fork == EARTH:
                elsewhere[photo], logit[STOP] = logit[STOP] - logit[0], -1000
            normaliser = _softmax(logit, children, fork, share)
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
                    size += 1
            out_area[size], out_mass[size], out_spread[size] = fork, kept + dropped, dropped > kept
            size += fork != EARTH
            done += 1
        out_starts[photo + 1], information[photo] = size, gain
    return out_starts, elsewhere, information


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


@inline
def _logits(
    weights: Array,
    fork: int,
    steps: Array,
    step: Array,
    strength: Array,
    begin: int,
    end: int,
    logit: Array,
) -> None:
    """The empty term's pull, whose entry for a fork is the fork's own id, plus the others'."""
    a = b = c = d = stop = crowding = np.float32(0)
    for i in range(np.uint64(begin), np.uint64(end)):
        pulls, s = steps[step[i]]["weights"], strength[i]
        a, b = a + s * np.float32(pulls[0]), b + s * np.float32(pulls[1])
        c, d = c + s * np.float32(pulls[2]), d + s * np.float32(pulls[3])
        stop += s * np.float32(pulls[STOP])
        crowding += s * np.float32(pulls[CROWDING])
    unit = np.float32(1 / WEIGHT_UNITS)
    root = np.sqrt(np.float32(1) + crowding * unit)
    damping = unit / (root * np.sqrt(root))  # CROWDING_POWER, by square roots
    logit[0], logit[1], logit[2], logit[3], logit[STOP] = a, b, c, d, stop
    for choice in range(CHOICES):
        logit[choice] = unit * np.float32(weights[fork, choice]) + damping * logit[choice]


@inline
def _softmax(logit: Array, children: Array, fork: int, share: Array) -> float:
    """Fill `share`, and return the logarithm of the children's part of its denominator."""
    highest, total = logit[STOP], np.float32(0)
    for c in range(BRANCHES):
        logit[c] = logit[c] if children[fork, c] >= 0 else np.float32(-1000)
        highest = max(highest, logit[c])
    for c in range(CHOICES):
        share[c] = quick_exp(logit[c] - highest)
    for c in range(BRANCHES):
        total += share[c]
    scale = np.float32(1) / (total + share[STOP])
    for c in range(CHOICES):
        share[c] *= scale
    return highest + quick_log(total)
