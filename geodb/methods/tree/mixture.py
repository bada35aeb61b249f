"""Weighing the gazetteer against the photo evidence.

A photo is where the hierarchy says, or at one of the places that its terms name, or nowhere that
we can tell. A second network shares the mass among these, fitted to where held-out photos were.
Each photo has a row of its own (the hierarchy, nowhere) and one for each mention (a town's discs).
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import (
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
from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN
from geodb.geometry.sphere import RADIUS_M
from geodb.methods.tree import network
from geodb.methods.tree.network import Network, Schedule
from geodb.methods.tree.sources.places.mentions import OWN, Shortlist, favoured
from geodb.methods.tree.sources.terms.descent import Descent
from geodb.text.terms import CLOSES, TAG, WHOLE, Terms

HIERARCHY, NOWHERE = 0, 1
# The Earth's first child holds every training photo.
ALL_PHOTOS = 1
# The network's inputs, each scaled to lie around -2 to 2. A photo's own row has only the first lot.
_OF_PHOTO = (
    "words", "has_hierarchy", "elsewhere", "information", "tightness", "unknown", "voices",
    "extent", "best_strength",
)  # fmt: skip
_OF_MENTION = (
    "is_photo", "population", "is_country", "is_territory", "own_name", "behind", "zipf",
    "strength", "everyday", "length", "phrase", "whole", "in_text", "at_end", "state", "country",
    "neighbour", "rival", "repeats", "radius", "promise", "partial", "lower_case", "fame",
)  # fmt: skip
_OF_USAGE = ("log_near", "near", "around", "term_voices", "term_distance", "term_spread")
_NAMES = (*_OF_PHOTO, *_OF_MENTION, *_OF_USAGE)
_FEATURES = np.dtype([(name, "f4") for name in _NAMES])
_SHARED = len(_OF_PHOTO)

NETWORK = Network(inputs=len(_NAMES), hidden=32, outputs=len(DISCS))

# The network corrects this multiple of a mention's promise, and decay pulls it back to that rule.
_PROMISE, _LEAN = _NAMES.index("promise"), np.float32(3.5)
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
    _describe(*given, elsewhere, information, places, *known, *found, rows.view(_FEATURES).ravel())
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
    features: Array,
) -> None:
    for photo in range(len(starts) - 1):
        own, first, end = features[starts[photo]], mass_starts[photo], mass_starts[photo + 1]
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
        own["words"], own["is_photo"] = quick_log(1 + words) - 2, 1
        if end > first:
            own["has_hierarchy"], own["tightness"] = 1, tight
            own["elsewhere"] = max(min(elsewhere[photo], 0), -12) / 4 + 1
            own["information"] = np.sqrt(max(information[photo], 0)) - 1
            own["unknown"], own["voices"] = unknown / max(words, 1), quick_log(voices[0]) / 3 - 2
            own["extent"] = quick_log(places[ALL_PHOTOS, 3] + 1e-9) / 8 + 1
        is_open[starts[photo], HIERARCHY], is_open[starts[photo], NOWHERE] = end > first, True
        for r in range(starts[photo] + 1, starts[photo + 1]):
            m = mentions[r - photo - 1]
            own["best_strength"] = mentions[starts[photo] - photo]["strength"] / 3
            for k in range(_SHARED):
                rows[r, k] = rows[starts[photo], k]
            seen = _of_mention(features[r], m, found[m["occurrence"]])
            if end > first:
                near[r], used = (
                    _mass_near(m, area, mass, first, end, places),
                    term_row[m["occurrence"]],
                )
                share = around[m["toponym"]] / voices[0] if m["kind"] != OWN else 1.0
                seen |= _of_usage(features[r], m, near[r], share, used, voices, homes)
            for disc in range(len(DISCS) if m["kind"] == TOWN else 1):
                is_open[r, disc] = seen or not m["everyday"]


@inline
def _of_mention(row: Record, m: Record, term: Record) -> bool:
    """Fill in what the gazetteer and the text say. Returns whether anything bears the place out."""
    row["population"], row["strength"] = m["population"] / 1.5 - 3, m["strength"] / 1.5 - 2
    row["is_country"], row["is_territory"] = m["kind"] == COUNTRY, m["kind"] != TOWN
    row["own_name"], row["behind"], row["zipf"] = m["own_name"], m["behind"], m["zipf"] / 3
    row["everyday"], row["partial"], row["fame"] = m["everyday"], m["partial"], 2 * m["fame"]
    row["radius"] = quick_log(m["radius"] * RADIUS_M) / 2 - 4
    in_text = term["field"] != TAG
    row["length"], row["lower_case"] = quick_log(term["length"]) * 2 - 4, term["lower_case"]
    row["in_text"], row["whole"] = in_text, term["edges"] == WHOLE
    row["phrase"] = in_text and term["words"] > 1
    row["at_end"] = in_text and term["edges"] & CLOSES > 0
    row["state"], row["country"] = m["state"] / 4, max(m["country"] / 5, 1.3 * favoured(m))
    row["neighbour"], row["rival"] = m["neighbour"] / 4, m["rival"] / 5
    row["repeats"], row["promise"] = min(m["repeats"], 3) / 2, (m["promise"] - 4) / 3
    return max(m["state"], m["country"], m["neighbour"]) > 3 or m["kind"] == OWN


@inline
def _of_usage(
    row: Record, m: Record, near: float, share: float, used: int, voices: Array, homes: Array
) -> bool:
    """Fill in what training photos say. Returns whether those with the term are at the place."""
    row["log_near"], row["near"] = quick_log(near + 1e-5) / 4 + 1.5, near
    row["around"] = quick_log(share + 1e-6) / 4 + 2
    if used < 0:
        return near > 0.3
    square = length = 0.0
    for axis in range(3):
        square += (homes[used, axis] - m["vector"][axis]) ** 2
        length += homes[used, axis] ** 2
    reach = max(2 * m["radius"], _CITY) ** 2
    row["term_voices"] = quick_log(1 + voices[used]) / 2
    row["term_distance"] = quick_log(1 + square / reach) / 6
    row["term_spread"] = quick_log(1 + max(1 - length, 0) / reach) / 6
    return near > 0.3 or square < 4 * reach
