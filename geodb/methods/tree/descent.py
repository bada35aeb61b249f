"""Sharing a photo's mass down the hierarchy, fork by fork, as far as it is worth following."""

from typing import NamedTuple

import numpy as np

from geodb.evidence.masses import Masses
from geodb.hierarchy.areas import EARTH
from geodb.hierarchy.splits import BRANCHES
from geodb.kernels import Array, inline, kernel
from geodb.methods.model import WEIGHT_UNITS, TermTable
from geodb.methods.tree.weights import CHOICES, CROWDING, STOP, Forks

CROWDING_POWER = 0.75
MOST_TERMS = 100

# An area with less mass than this keeps it, spread as its training photos are.
_WORTH_OPENING = 0.03
# Smaller masses are not worth a focal area of their own, and stay with the fork.
_WORTH_KEEPING = 0.002
_MOST_FOCAL = 128
_STACK = 256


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


def descend(heard: Heard, table: TermTable, forks: Forks, log_prior: Array) -> Descent:
    room = (len(heard.starts) - 1) * _MOST_FOCAL
    out = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, bool)
    given = (table.starts, table.area, table.weights, *forks, log_prior)
    starts, elsewhere, information = _descend(*heard, *given, *out)
    return Descent(
        Masses(starts, *(column[: starts[-1]] for column in out)), elsewhere, information
    )


@kernel
def _descend(
    heard_starts: Array,
    heard_row: Array,
    heard_strength: Array,
    starts: Array,
    area: Array,
    weights: Array,
    children: Array,
    branch: Array,
    after: Array,
    log_prior: Array,
    out_area: Array,
    out_mass: Array,
    out_spread: Array,
) -> tuple[Array, Array, Array]:
    photos = len(heard_starts) - 1
    out_starts = np.zeros(photos + 1, np.int64)
    elsewhere, information = np.zeros(photos, np.float32), np.zeros(photos, np.float32)
    # The stack of forks to open: each has a mass, and its terms' entries with their strengths.
    forks, mass = np.empty(_STACK, np.int32), np.empty(_STACK, np.float32)
    counts = np.empty(_STACK, np.int32)
    entries = np.empty((_STACK, MOST_TERMS), np.int32)
    strengths = np.empty((_STACK, MOST_TERMS), np.float32)
    slot = np.empty(BRANCHES, np.int32)
    logit, share = np.empty(CHOICES, np.float32), np.empty(CHOICES, np.float32)
    size = 0
    for photo in range(photos):
        forks[0], mass[0], counts[0] = EARTH, 1, heard_starts[photo + 1] - heard_starts[photo]
        for i in range(counts[0]):
            entries[0, i] = starts[heard_row[heard_starts[photo] + i]]
            strengths[0, i] = heard_strength[heard_starts[photo] + i]
        done, waiting = 0, 1 if children[EARTH, 0] >= 0 else 0
        while done < waiting:
            fork = forks[done]
            _logits(weights, fork, entries[done], strengths[done], counts[done], logit)
            if fork == EARTH:
                elsewhere[photo], logit[STOP] = logit[STOP] - logit[0], -np.inf
            normaliser = _softmax(logit, children[fork], share)
            kept = mass[done] * share[STOP]
            normaliser += np.log(max(1 - share[STOP], np.float32(1e-6)))
            dropped, opened = np.float32(0), False
            for c in range(BRANCHES):
                child, part, slot[c] = children[fork, c], mass[done] * share[c], -1
                if child < 0:
                    continue
                information[photo] += part * (logit[c] - normaliser - log_prior[child])
                # Every waiting fork and this one may still need two focal areas.
                room = _MOST_FOCAL - (size - out_starts[photo]) - 2 * (waiting - done + 1)
                if part < _WORTH_KEEPING or room <= 0:
                    dropped += part
                elif part >= _WORTH_OPENING and children[child, 0] >= 0 and waiting < _STACK:
                    forks[waiting], mass[waiting], counts[waiting] = child, part, 0
                    slot[c], waiting, opened = waiting, waiting + 1, True
                else:
                    out_area[size], out_mass[size], out_spread[size] = child, part, True
                    size += 1
            if kept + dropped > 0:
                out_area[size], out_mass[size] = fork, kept + dropped
                out_spread[size] = dropped > kept
                size += 1
            for i in range(counts[done] if opened else 0):
                below, end = entries[done, i] + 1, after[entries[done, i]]
                while below < end:
                    to = slot[branch[area[below]]]
                    if to >= 0:
                        entries[to, counts[to]] = below
                        strengths[to, counts[to]] = strengths[done, i]
                        counts[to] += 1
                    below = after[below]
            done += 1
        out_starts[photo + 1] = size
    return out_starts, elsewhere, information


@inline
def _logits(
    weights: Array, fork: int, entries: Array, strengths: Array, count: int, logit: Array
) -> None:
    """The empty term's pull, whose entry for a fork is the fork's own id, plus the others'."""
    crowding = np.float32(WEIGHT_UNITS)
    for c in range(CHOICES):
        logit[c] = 0
    for i in range(count):
        crowding += strengths[i] * weights[entries[i], CROWDING]
        for c in range(CHOICES):
            logit[c] += strengths[i] * weights[entries[i], c]
    root = np.sqrt(crowding / np.float32(WEIGHT_UNITS))
    damping = np.float32(1) / (root * np.sqrt(root))
    for c in range(CHOICES):
        logit[c] = (weights[fork, c] + damping * logit[c]) / np.float32(WEIGHT_UNITS)


@inline
def _softmax(logit: Array, children: Array, share: Array) -> float:
    """Fill `share`, and return the logarithm of what it was divided by."""
    highest, total = logit[STOP], np.float32(0)
    for c in range(BRANCHES):
        highest = max(highest, logit[c]) if children[c] >= 0 else highest
    for c in range(CHOICES):
        share[c] = np.exp(logit[c] - highest) if c == STOP or children[c] >= 0 else 0
        total += share[c]
    for c in range(CHOICES):
        share[c] /= total
    return highest + np.log(total)
