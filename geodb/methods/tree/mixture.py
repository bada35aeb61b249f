"""Weighing the gazetteer against the photo evidence.

A photo is where the hierarchy says, or at one of the places that its terms name, or nowhere that
we can tell. A second network shares the mass among these, fitted to where held-out photos were.
Each photo has a row of its own (the hierarchy, nowhere) and one for each mention (a town's discs).
"""

from typing import NamedTuple

import numpy as np

from geodb.evidence.masses import Masses
from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN
from geodb.kernels import (
    Array,
    Number,
    Record,
    inline,
    kernel,
    quick_exp,
    quick_log,
    run_of,
    take_runs,
)
from geodb.methods.tree import network
from geodb.methods.tree.descent import Descent
from geodb.methods.tree.mentions import OWN, Shortlist
from geodb.methods.tree.network import Network, Schedule
from geodb.sphere import RADIUS_M
from geodb.terms import CLOSES, TAG, WHOLE, Terms

HIERARCHY, NOWHERE = 0, 1
NETWORK = Network(inputs=37, hidden=32, outputs=len(DISCS))

_PHOTO_FEATURES = 9
# The network corrects this multiple of a mention's promise, and decay pulls it back to that rule.
_PROMISE, _LEAN = _PHOTO_FEATURES + 20, np.float32(3.5)
_DECAY = 0.15
_BATCH = 128
_CITY = 15_000 / RADIUS_M


class Choices(NamedTuple):
    """Photo i's rows are `starts[i]:starts[i + 1]`; `open` says which outputs of a row exist.

    `near` is the share of the hierarchy's mass around each row's place.
    """

    starts: Array
    rows: Array
    open: Array
    near: Array


class Outcomes(NamedTuple):
    """Choices of held-out photos, and the density that each gave to the true location."""

    choices: Choices
    density: Array


class Background(NamedTuple):
    """What a model knows of each term (voices, mean vector) and around each toponym (voices)."""

    voices: Array
    homes: Array
    around: Array


def choices(
    terms: Terms, row: Array, named: Shortlist, descent: Descent, places: Array, known: Background
) -> Choices:
    """`places` holds each area's centre and scatter."""
    count = terms.size + len(named.mentions)
    rows = np.zeros((count, NETWORK.inputs), np.float32)
    found = Choices(
        named.starts + np.arange(terms.size + 1),
        rows,
        np.zeros((count, len(DISCS)), bool),
        np.zeros(count, np.float32),
    )
    masses, elsewhere, information = descent
    given = (terms.starts, terms.found, row, named.mentions, *masses[:3])
    _describe(*given, elsewhere, information, places, *known, *found)
    return found


def shares(found: Choices, weights: Array, penalty: Array) -> Array:
    """Each photo's softmax over its open outputs, with a penalty for each row."""
    lean = _LEAN * found.rows[:, _PROMISE] - penalty
    return _softmax(found.starts, NETWORK.apply(weights, found.rows), lean, found.open)


def fit(start: Array, samples: list[Outcomes], schedule: Schedule) -> Array:
    """Maximise the likelihood of the mixture. Each step draws from one of the samples in turn."""

    def gradient(current: Array, step: int) -> Array:
        found, density = samples[step % len(samples)]
        starts, rows = take_runs(
            found.starts, schedule.random.integers(len(found.starts) - 1, size=_BATCH)
        )
        values = NETWORK.activations(current, found.rows[rows])
        prior = _softmax(starts, values[-1].T.copy(), _LEAN * values[0][_PROMISE], found.open[rows])
        joint = prior * density[rows].astype(float) + 1e-30 * prior
        posterior = joint / np.add.reduceat(joint.sum(axis=1), starts[:-1])[run_of(starts), None]
        return NETWORK.gradient(current, values, ((prior - posterior) / _BATCH).astype(np.float32))

    return network.descend(start, gradient, schedule, _DECAY)


@kernel
def _softmax(starts: Array, outputs: Array, lean: Array, is_open: Array) -> Array:
    out = np.zeros_like(outputs)
    for photo in range(len(starts) - 1):
        highest, total = outputs[starts[photo], NOWHERE], np.float32(0)
        for row in range(starts[photo], starts[photo + 1]):
            for k in range(outputs.shape[1]):
                highest = max(highest, outputs[row, k] + lean[row]) if is_open[row, k] else highest
        for row in range(starts[photo], starts[photo + 1]):
            for k in range(outputs.shape[1]):
                out[row, k] = (
                    quick_exp(outputs[row, k] + lean[row] - highest) if is_open[row, k] else 0
                )
                total += out[row, k]
        for row in range(starts[photo], starts[photo + 1]):
            for k in range(outputs.shape[1]):
                out[row, k] /= total
    return out


@inline
def _mass_near(m: Record, area: Array, mass: Array, first: int, end: int, places: Array) -> Number:
    x, y, z = m["vector"][0], m["vector"][1], m["vector"][2]
    reach = np.float32(max(2 * m["radius"], _CITY) ** 2)
    near = np.float32(0)
    for i in range(first, end):
        place = places[area[i]]
        dx, dy, dz = place[0] - x, place[1] - y, place[2] - z
        width = reach + place[3]
        falloff = width / (width + dx * dx + dy * dy + dz * dz)
        near += mass[i] * reach / width * falloff * falloff
    return near


@kernel
def _describe(
    term_starts: Array,
    found: Array,
    term_row: Array,
    mentions: Array,
    mass_starts: Array,
    area: Array,
    mass: Array,
    elsewhere: Array,
    information: Array,
    places: Array,
    voices: Array,
    homes: Array,
    around: Array,
    starts: Array,
    rows: Array,
    is_open: Array,
    near: Array,
) -> None:
    for photo in range(len(starts) - 1):
        own, first, end = rows[starts[photo]], mass_starts[photo], mass_starts[photo + 1]
        words = unknown = 0
        for i in range(term_starts[photo], term_starts[photo + 1]):
            unit = (
                found[i]["edges"] == WHOLE if found[i]["field"] == TAG else found[i]["words"] == 1
            )
            words += unit
            unknown += unit and term_row[i] == -1
        tight = np.float32(0)
        for i in range(first, end):
            tight += mass[i] * np.float32(_CITY**2) / (np.float32(_CITY**2) + places[area[i], 3])
        own[0] = quick_log(1 + words) - 2
        if end > first:
            own[1], own[2] = 1, max(min(elsewhere[photo], 0), -12) / 4 + 1
            own[3], own[4] = np.sqrt(max(information[photo], 0)) - 1, tight
            own[5], own[6] = unknown / max(words, 1), quick_log(voices[0]) / 3 - 2
            own[7] = quick_log(places[1, 3] + 1e-9) / 8 + 1
        is_open[starts[photo], HIERARCHY], is_open[starts[photo], NOWHERE] = end > first, True
        for r in range(starts[photo] + 1, starts[photo + 1]):
            m = mentions[r - photo - 1]
            near[r] = _mass_near(m, area, mass, first, end, places)
            best = mentions[starts[photo] - photo]
            own[8] = best["strength"] / 3
            for k in range(_PHOTO_FEATURES):
                rows[r, k] = own[k]
            seen = _of_mention(rows[r, _PHOTO_FEATURES:], m, found[m["occurrence"]])
            used = term_row[m["occurrence"]]
            if end > first:
                here = around[m["toponym"]] if m["kind"] != OWN else voices[0]
                seen |= _of_usage(rows[r, -6:], m, near[r], here / voices[0], used, voices, homes)
            for disc in range(len(DISCS) if m["kind"] == TOWN else 1):
                is_open[r, disc] = seen or not m["everyday"]
        own[_PHOTO_FEATURES] = 1


@inline
def _of_mention(row: Array, m: Record, term: Record) -> bool:
    """Fill in what the gazetteer and the text say. Returns whether anything bears the place out."""
    row[1], row[2], row[3] = m["population"] / 1.5 - 3, m["kind"] == COUNTRY, m["kind"] != TOWN
    row[4], row[5], row[6] = m["own_name"], m["behind"], m["zipf"] / 3
    row[7], row[8] = m["strength"] / 1.5 - 2, m["everyday"]
    row[9], row[10] = quick_log(term["length"]) * 2 - 4, term["words"] > 1 and term["field"] != TAG
    row[11], row[12] = term["edges"] == WHOLE, term["field"] != TAG
    row[13] = term["field"] != TAG and term["edges"] & CLOSES > 0
    row[14], row[15] = m["state"] / 4, max(m["country"] / 5, 1.3 * m["at_home"])
    row[16], row[17], row[18] = m["neighbour"] / 4, m["rival"] / 5, min(m["repeats"], 3) / 2
    row[19], row[20] = quick_log(m["radius"] * RADIUS_M) / 2 - 4, (m["promise"] - 4) / 3
    row[21] = m["partial"]
    return max(m["state"], m["country"], m["neighbour"]) > 3 or m["at_home"]


@inline
def _of_usage(
    row: Array, m: Record, near: float, share: float, used: int, voices: Array, homes: Array
) -> bool:
    """Fill in what training photos say. Returns whether those with the term are at the place."""
    row[0], row[1], row[2] = quick_log(near + 1e-5) / 4 + 1.5, near, quick_log(share + 1e-6) / 4 + 2
    if used < 0:
        return near > 0.3
    square = length = 0.0
    for axis in range(3):
        square += (homes[used, axis] - m["vector"][axis]) ** 2
        length += homes[used, axis] ** 2
    reach = max(2 * m["radius"], _CITY) ** 2
    row[3], row[4] = quick_log(1 + voices[used]) / 2, quick_log(1 + square / reach) / 6
    row[5] = quick_log(1 + max(1 - length, 0) / reach) / 6
    return near > 0.3 or square < 4 * reach


def blend(found: Choices, share: Array, named: Shortlist, descent: Descent, nowhere: int) -> Masses:
    """The hierarchy's masses and the mentions' as one. `nowhere` is the area for the rest."""
    room = len(descent.masses.area) + share.size + 2 * len(found.starts)
    out = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, bool)
    starts = _blend(found.starts, share, named.mentions, *descent.masses, nowhere, *out)
    return Masses(starts, *(column[: starts[-1]] for column in out))


# Smaller masses are not worth a focal area.
_LEAST = 0.001
_ALL_PHOTOS = 1


@kernel
def _blend(
    starts: Array,
    share: Array,
    mentions: Array,
    tree_starts: Array,
    tree_area: Array,
    tree_mass: Array,
    tree_spread: Array,
    nowhere: int,
    area: Array,
    mass: Array,
    spread: Array,
) -> Array:
    out_starts, size = np.zeros(len(starts), np.int64), 0
    for photo in range(len(starts) - 1):
        own, thin, rest = share[starts[photo]], 0.0, share[starts[photo], NOWHERE]
        for i in range(tree_starts[photo], tree_starts[photo + 1]):
            area[size], spread[size] = tree_area[i], tree_spread[i]
            mass[size] = tree_mass[i] * own[HIERARCHY]
            if mass[size] >= _LEAST and area[size] != _ALL_PHOTOS:
                size += 1
            else:
                thin += mass[size]
        if thin >= _LEAST:
            area[size], mass[size], spread[size] = _ALL_PHOTOS, thin, False
            size += 1
        else:
            rest += thin
        for row in range(starts[photo] + 1, starts[photo + 1]):
            m, carried = mentions[row - photo - 1], 0.0
            discs = len(DISCS) if m["kind"] == TOWN else 1
            for disc in range(discs):
                carried += share[row, disc]
                if carried >= _LEAST:
                    area[size], mass[size] = m["area"] - disc, carried
                    spread[size] = m["kind"] == TOWN
                    size, carried = size + 1, 0.0
            rest += carried
        if nowhere and size > out_starts[photo]:
            area[size], mass[size], spread[size] = nowhere, 0.9 * rest, False
            size, rest = size + 1, 0.1 * rest
        area[size], mass[size], spread[size] = 0, rest, False
        size += 1
        out_starts[photo + 1] = size
    return out_starts
