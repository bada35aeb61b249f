"""What a term says at a fork of the hierarchy, as a learned function of its counts.

At each area a photo goes on to one of up to four children, or stops: it was taken in the area, but
outside them all. One network gives a term's pull towards each of the five from counts alone, so
what it learns on one collection carries over to others. A sixth output says how much the term
crowds out the rest, which keeps correlated tags from piling up.
"""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, quick_exp, quick_log
from geodb.geometry import sphere
from geodb.hierarchy.areas import Hierarchy
from geodb.hierarchy.splits import BRANCHES
from geodb.methods.tree.network import Network
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.methods.tree.sources.terms.forks import CHOICES, STOP, Forks
from geodb.training.model import WEIGHT_UNITS, Setting, TermTable

CROWDING = CHOICES
NETWORK = Network(inputs=25, hidden=24, outputs=2)

_BLOCK = 4096


class Evidence(NamedTuple):
    """What the features of entries are made from."""

    table: TermTable
    forks: Forks
    areas: Array
    closeness: Array
    terms: Array
    contrasts: Array


def homes(hierarchy: Hierarchy, table: TermTable) -> Array:
    """For each term, the mean of the unit vectors of its uses. Its length shows their spread."""
    centres = hierarchy.shapes["centre"].astype(float)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return _homes(table.starts, table.area, table.count, centres, hierarchy.is_leaf)


def gather(
    hierarchy: Hierarchy,
    table: TermTable,
    forks: Forks,
    means: Array,
    named: Array,
    contrasts: Array,
) -> Evidence:
    """`means` is from `homes`, and `named` says which terms are the name of a sizeable place."""
    voices = table.count[: table.starts[EVERYONE + 1]]
    shapes = hierarchy.shapes[: len(voices)]
    size = np.log(np.sqrt(shapes["scatter"]) * sphere.RADIUS_M + 10)
    areas = np.column_stack([voices, size, np.log(shapes["km2"] + 1e-3)]).astype(np.float32)
    centres = shapes["centre"][forks.children[: len(voices)]]
    squares = np.sum((centres[:, :, None] - centres[:, None]) ** 2, axis=-1)
    closeness = np.exp(-squares / (shapes["scatter"][:, None, None] + 1e-12)) * (squares > 0)
    spread = np.sqrt(np.maximum(2 - 2 * np.linalg.norm(means, axis=1), 0))
    letters, bounds = table.vocabulary
    digits = np.concatenate([[0], np.cumsum((letters >= 48) & (letters <= 57))])[bounds]
    terms = [
        np.log(spread * sphere.RADIUS_M + 30),
        np.log1p(np.diff(bounds)) - 2,
        np.diff(digits) > 0,
        named,
    ]
    return Evidence(
        table,
        forks,
        areas,
        closeness.astype(np.float32),
        np.column_stack(terms).astype(np.float32),
        contrasts,
    )


def features(evidence: Evidence, entries: Array) -> tuple[Array, Array]:
    """A row for each choice that each entry has, and its place in a table of entries by choices."""
    table, forks = evidence.table, evidence.forks
    term = np.searchsorted(table.starts, entries, side="right") - 1
    rows = np.empty((len(entries) * CHOICES, NETWORK.inputs), np.float32)
    given = (table.starts, table.area, table.count, *forks, *evidence[2:])
    places = _features(entries.astype(np.int64), term, *given, rows)
    return rows[: len(places)], places


def weigh(evidence: Evidence, weights: Array, setting: Setting) -> TermTable:
    """The table with the pulls and crowding of every entry at a fork."""
    table = evidence.table
    out = np.zeros((len(table.area), CHOICES + 1), np.int16)
    is_fork = evidence.forks.children[:, 0] >= 0

    def fill(start: int) -> None:
        entries = start + np.flatnonzero(is_fork[table.area[start : start + _BLOCK]])
        rows, places = features(evidence, entries)
        _arrange(NETWORK.apply(weights, rows), places, entries, out)

    setting.executor.keep("Weighing terms", fill, zip(range(0, len(out), _BLOCK)))
    return table._replace(weights=out)


@kernel
def _arrange(outputs: Array, places: Array, entries: Array, out: Array) -> None:
    for row in range(len(places)):
        entry, choice = entries[places[row] // CHOICES], places[row] % CHOICES
        out[entry, choice] = round(min(max(outputs[row, 0], -31), 31) * WEIGHT_UNITS)
        if choice == STOP:
            out[entry, CROWDING] = round(crowding(outputs[row, 1]) * WEIGHT_UNITS)


@inline
def crowding(output: float) -> float:
    return quick_log(1 + quick_exp(min(output, 31)))


@kernel
def _homes(starts: Array, area: Array, count: Array, centres: Array, is_leaf: Array) -> Array:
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
    entries: Array,
    terms: Array,
    starts: Array,
    area: Array,
    count: Array,
    children: Array,
    branch: Array,
    log_prior: Array,
    after: Array,
    of_area: Array,
    closeness: Array,
    of_term: Array,
    contrasts: Array,
    rows: Array,
) -> Array:
    places, size = np.empty(len(rows), np.int64), 0
    used, prior, shared = np.empty(BRANCHES), np.empty(BRANCHES), np.empty(15, np.float32)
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
        shared[0], shared[1] = quick_log(here) / 2 - 0.5, quick_log(everywhere / here) / 2
        shared[2], shared[3] = quick_log(of_area[fork, 0]) / 3 - 1.5, divergence
        shared[4], shared[5] = 1 / here, purity - 0.5
        shared[6], shared[7] = of_area[fork, 1] / 3 - 2.7, (of_term[term, 0] - of_area[fork, 1]) / 4
        shared[8] = quick_log(here / of_area[fork, 0] * of_area[0, 0] / everywhere) / 3
        shared[9], shared[10], shared[11] = of_term[term, 1], of_term[term, 2], of_term[term, 3]
        shared[12], shared[13], shared[14] = term == EVERYONE, branches == 1, fork == 0
        for c in range(branches + 1):
            row = rows[size]
            for k in range(15):
                row[k] = shared[k]
            stop = c == branches
            places[size] = i * CHOICES + (STOP if stop else c)
            size += 1
            if stop:
                filled = 0.0
                for d in range(branches):
                    filled += quick_exp(of_area[children[fork, d], 2] - of_area[fork, 2])
                for k in range(15, 22):
                    row[k] = 0
                row[22], row[23], row[24] = max(quick_log(filled), -12) / 4, 1, strongest
                continue
            near, expected = used[c], prior[c]
            for d in range(branches):
                near += closeness[fork, c, d] * used[d]
                expected += closeness[fork, c, d] * prior[d]
            row[15], row[16] = quick_log(1 + used[c]) / 2, quick_log(prior[c]) / 2 + 0.5
            row[17] = quick_log((used[c] / prior[c] + 0.5) / (total + 0.5)) / 1.5
            row[18] = quick_log((used[c] / prior[c] + 8) / (total + 8))
            row[19], row[20] = used[c] / total, used[c] == 0
            row[21] = quick_log((near / expected + 1) / (total + 1))
            row[22], row[23] = (of_area[children[fork, c], 1] - of_area[fork, 1]) / 2, 0
            row[24] = contrasts[entry, c]
    return places[:size]
