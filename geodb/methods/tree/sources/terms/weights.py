"""What a term says at a fork of the hierarchy, as a learned function of its counts.

One network gives a term's weight for each of the fork's choices from counts alone, so what it
learns on one collection carries over to others. It also gives the term's redundancy, which keeps
correlated tags from adding up.
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, quick_exp, quick_log
from geodb.geometry import sphere
from geodb.hierarchy.areas import Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.network import Network
from geodb.methods.tree.source import as_matrix, feature_type
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.methods.tree.sources.terms.forks import CHOICES, REDUNDANCY, STOP, Forks
from geodb.training.model import WEIGHT_UNITS, Model, Setting, TermTable

_OF_ENTRY = (
    "voices", "outside", "fork_voices", "divergence", "rarity", "purity", "fork_size", "spread",
    "lift", "length", "digits", "is_name", "is_bias", "one_child", "is_earth",
)  # fmt: skip
_OF_CHOICE = (
    "child_voices", "prior", "ratio", "smooth_ratio", "share", "unused", "near_ratio", "size",
    "is_stop", "contrast",
)  # fmt: skip
_FEATURES = feature_type(_OF_ENTRY + _OF_CHOICE)
NETWORK = Network(inputs=len(_OF_ENTRY + _OF_CHOICE), hidden=24, outputs=2)

_SHARED = len(_OF_ENTRY)
_BLOCK = 4096


class Statistics(NamedTuple):
    """What the features of entries are made from."""

    table: TermTable
    forks: Forks
    areas: Array
    closeness: Array
    terms: Array
    contrasts: Array


def means(hierarchy: Hierarchy, table: TermTable) -> Array:
    """For each term, the mean of the unit vectors of its uses. Its length shows their spread."""
    centres = hierarchy.shapes["centre"].astype(float)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return _means(table.starts, table.area, table.count, centres, hierarchy.is_leaf)


def gather(model: Model, forks: Forks, named: Array, contrasts: Array) -> Statistics:
    """`named` says which terms are the name of a sizeable place."""
    hierarchy, table, term_means = model.hierarchy, model.terms, model.derived["term_means"]
    voices = table.count[: table.starts[EVERYONE + 1]]
    shapes = hierarchy.shapes[: len(voices)]
    size = np.log(np.sqrt(shapes["scatter"]) * sphere.RADIUS_M + 10)
    areas = np.column_stack([voices, size, np.log(shapes["km2"] + 1e-3)]).astype(np.float32)
    centres = shapes["centre"][forks.children[: len(voices)]]
    squares = np.sum((centres[:, :, None] - centres[:, None]) ** 2, axis=-1)
    closeness = np.exp(-squares / (shapes["scatter"][:, None, None] + 1e-12)) * (squares > 0)
    spread = np.sqrt(np.maximum(2 - 2 * np.linalg.norm(term_means, axis=1), 0))
    letters, bounds = table.vocabulary
    digits = np.concatenate([[0], np.cumsum((letters >= 48) & (letters <= 57))])[bounds]
    terms = [
        np.log(spread * sphere.RADIUS_M + 30),
        np.log1p(np.diff(bounds)) - 2,
        np.diff(digits) > 0,
        named,
    ]
    of_terms = np.column_stack(terms).astype(np.float32)
    return Statistics(table, forks, areas, closeness.astype(np.float32), of_terms, contrasts)


def features(statistics: Statistics, entries: Array) -> tuple[Array, Array]:
    """A row for each choice that each entry has, and its place in a table of entries by choices."""
    term = np.searchsorted(statistics.table.starts, entries, side="right") - 1
    rows = as_matrix(named := np.zeros(len(entries) * CHOICES, _FEATURES))
    places = _features(statistics, entries.astype(np.int64), term, rows, named)
    return rows[: len(places)], places


def weigh(statistics: Statistics, weights: Array, setting: Setting) -> TermTable:
    """The table with the weights of every entry at a fork."""
    table = statistics.table
    out = np.zeros((len(table.area), CHOICES + 1), np.int16)
    is_fork = statistics.forks.children[:, 0] >= 0

    def fill(start: int) -> None:
        entries = start + np.flatnonzero(is_fork[table.area[start : start + _BLOCK]])
        rows, places = features(statistics, entries)
        _arrange(NETWORK.apply(weights, rows), places, entries, out)

    setting.executor.keep("Weighing terms", fill, zip(range(0, len(out), _BLOCK)))
    return table._replace(weights=out)


@kernel
def _arrange(outputs: Array, places: Array, entries: Array, out: Array) -> None:
    for row in range(len(places)):
        entry, choice = entries[places[row] // CHOICES], places[row] % CHOICES
        out[entry, choice] = round(min(max(outputs[row, 0], -31), 31) * WEIGHT_UNITS)
        if choice == STOP:
            out[entry, REDUNDANCY] = round(redundancy(outputs[row, 1]) * WEIGHT_UNITS)


@inline
def redundancy(output: float) -> float:
    return quick_log(1 + quick_exp(min(output, 31)))


@kernel
def _means(starts: Array, area: Array, count: Array, centres: Array, is_leaf: Array) -> Array:
    means = np.zeros((len(starts) - 1, 3))
    for term in range(len(means)):
        total = 0
        for entry in range(starts[term], starts[term + 1]):
            if is_leaf[area[entry]]:
                total += count[entry]
                for axis in range(3):
                    means[term, axis] += count[entry] * centres[area[entry], axis]
        for axis in range(3):
            means[term, axis] /= max(total, 1)
    return means


@kernel
def _features(
    statistics: Statistics, entries: Array, terms: Array, rows: Array, features: Array
) -> Array:
    """`rows` and `features` are the same memory."""
    table, (children, branch, _, after), of_area, closeness, of_term, contrasts = statistics
    starts, area, count = table.starts, table.area, table.count
    places, size = np.empty(len(rows), np.int64), 0
    used, prior = np.empty(BRANCHES), np.empty(BRANCHES)
    for i in range(len(entries)):
        entry, term = entries[i], terms[i]
        fork, here, everywhere = area[entry], count[entry], count[starts[term]]
        branches, total, voices = 0, 0.0, 0.0
        while branches < BRANCHES and children[fork, branches] >= 0:
            used[branches], prior[branches] = 0, of_area[children[fork, branches], 0]
            voices += prior[branches]
            branches += 1
        below = entry + 1
        while below < after[entry]:
            used[branch[area[below]]] = count[below]
            total += count[below]
            below = after[below]
        divergence = purity = strongest = 0.0
        for c in range(branches):
            prior[c] /= voices
            strongest = max(strongest, contrasts[entry, c])
            purity += (used[c] / total) ** 2
            divergence += (
                used[c] / total * quick_log(used[c] / total / prior[c]) if used[c] else 0.0
            )
        own = features[size]
        own["voices"], own["outside"] = quick_log(here) / 2 - 0.5, quick_log(everywhere / here) / 2
        own["fork_voices"], own["divergence"] = quick_log(of_area[fork, 0]) / 3 - 1.5, divergence
        own["rarity"], own["purity"] = 1 / here, purity - 0.5
        own["fork_size"] = of_area[fork, 1] / 3 - 2.7
        own["spread"] = (of_term[term, 0] - of_area[fork, 1]) / 4
        own["lift"] = quick_log(here / of_area[fork, 0] * of_area[0, 0] / everywhere) / 3
        own["length"], own["digits"] = of_term[term, 1], of_term[term, 2]
        own["is_name"], own["is_bias"] = of_term[term, 3], term == EVERYONE
        own["one_child"], own["is_earth"] = branches == 1, fork == 0
        filled, first = 0.0, size
        for c in range(branches + 1):
            for k in range(_SHARED if c else 0):
                rows[size, k] = rows[first, k]
            own, places[size] = features[size], i * CHOICES + (c if c < branches else STOP)
            size += 1
            if c == branches:
                own["size"], own["is_stop"] = max(quick_log(filled), -12) / 4, 1
                own["contrast"] = strongest
                continue
            filled += quick_exp(of_area[children[fork, c], 2] - of_area[fork, 2])
            near, expected = used[c], prior[c]
            for d in range(branches):
                near += closeness[fork, c, d] * used[d]
                expected += closeness[fork, c, d] * prior[d]
            own["child_voices"] = quick_log(1 + used[c]) / 2
            own["prior"] = quick_log(prior[c]) / 2 + 0.5
            own["ratio"] = quick_log((used[c] / prior[c] + 0.5) / (total + 0.5)) / 1.5
            own["smooth_ratio"] = quick_log((used[c] / prior[c] + 8) / (total + 8))
            own["share"], own["unused"] = used[c] / total, used[c] == 0
            own["near_ratio"] = quick_log((near / expected + 1) / (total + 1))
            own["size"] = (of_area[children[fork, c], 1] - of_area[fork, 1]) / 2
            own["contrast"] = contrasts[entry, c]
    return places[:size]
