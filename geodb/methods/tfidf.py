"""TF × IDF × UF on a geodesic grid: Wider, Palacio and Purves (2013), sections 3.2 and 3.3."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from geodb.evidence.estimates import Scored
from geodb.evidence.masses import Masses
from geodb.kernels import Array, kernel
from geodb.methods import cells, language, postings, trials
from geodb.methods.cells import Gridded
from geodb.methods.corpus import Corpus, Photos
from geodb.methods.language import CANDIDATES, Ranking
from geodb.methods.model import WEIGHT_UNITS, Model, Setting, TermTable, to_weights
from geodb.methods.options import Between
from geodb.methods.postings import Bags, insert
from geodb.terms import Terms

# Enough to settle ties, and too little to outweigh any other term.
_TIE_BREAK = 1e-5
# Sums become masses by this power, which the correction can only flatten.
_SHARPNESS = 3
_TABLE = ("starts", "cell", "normalised", "highest")


@dataclass(frozen=True)
class Options(Gridded):
    """Described in docs/grid.md."""

    keep: Annotated[float, Between(0.001, 1)] = 1.0
    lead_weight: Annotated[float, Between(0, 100)] = 1.0
    unseen_owners: Annotated[float, Between(0, 1e6)] = 20.0


PRESETS = {"paper": cells.PAPER | {"keep": 0.3, "lead_weight": 0, "unseen_owners": 0}}


def fit(photos: Photos, options: Options, setting: Setting) -> Model:
    return cells.fit("tfidf", photos, options, setting, _tabulate, derive, _evidence)


def derive(model: Model) -> dict[str, Array]:
    known, scores = postings.stored(model), np.exp(model.terms.weights[:, 0] / WEIGHT_UNITS)
    return cells.derive(model) | {
        "starts": known.starts,
        "cell": known.area.astype(np.uint32),
        "normalised": (scores / np.bincount(known.term, scores)[known.term]).astype(np.float32),
        "uses": np.bincount(known.term, known.counts).astype(np.float32),
        "highest": np.maximum.reduceat(scores, known.starts[:-1]),
    }


def score(model: Model, terms: Terms) -> Scored:
    return trials.score(model, postings.bags(model, terms), _evidence)


heeded = postings.heeded


def sums(model: Model, bags: Bags) -> tuple[Ranking, Array]:
    """Section 3.3: sums of normalised scores in the cells of the lead, and the lead's row or -1.

    The lead is the photo's term with the highest score in any cell.
    """
    area = np.zeros((bags.size, CANDIDATES), np.int32)
    total = np.zeros(area.shape, np.float32)
    starts, cell, normalised, highest = (model.derived[name] for name in _TABLE)
    weight, room = (
        float(max(model.options["lead_weight"], _TIE_BREAK)),
        np.zeros(model.hierarchy.size),
    )
    lead = _sum(*bags, starts, cell, normalised, highest, weight, room, area, total)
    return Ranking(area, total), lead


def _tabulate(found: Corpus, leaf: Array, options: Options) -> TermTable:
    """Equation 1, kept as its logarithm for each cell's best terms."""
    uses, counted = postings.uses(found, leaf), postings.voices(found, options.count)
    tf, owners = uses.tally(leaf, counted), uses.tally(leaf, found.voice).counts
    idf = postings.voices_in(leaf, counted, 0).sum() / np.bincount(tf.term, tf.counts)[tf.term]
    uf = owners / (postings.voices_in(leaf, found.voice, 0)[tf.area] + options.unseen_owners)
    relevance = np.log(tf.counts * idf * uf)
    weights = to_weights(relevance)
    # Terms that tie with the last one kept are kept too: in a thin cell most terms tie.
    ranked = language.rank_within(tf.area, weights) < options.keep * np.bincount(tf.area)[tf.area]
    least = np.full(leaf.max() + 1, np.iinfo(np.int16).max, np.int16)
    np.minimum.at(least, tf.area[ranked], weights[ranked])
    kept = weights >= least[tf.area]
    return postings.table(found.vocabulary, [tf.keep(kept)], weights[kept, None])


def _evidence(model: Model, bags: Bags) -> tuple[Masses, Array | None]:
    """Sums only compare cells. How far to trust them follows from the lead's uses and best sum."""
    (area, total), lead = sums(model, bags)
    uses = model.derived["uses"][lead, None]
    best = total[:, :1] + np.float32(max(1 - model.options["lead_weight"], 0) / 2)
    mass = (total / np.maximum(total[:, :1], 1e-30)) ** _SHARPNESS
    mass /= np.maximum(mass.sum(axis=1, keepdims=True), 1)
    return cells.evidence(model, Ranking(area, mass * uses / (uses + 1) * best / (best + 0.25)))


@kernel
def _sum(
    bounds: Array,
    rows: Array,
    starts: Array,
    cell: Array,
    normalised: Array,
    highest: Array,
    lead_weight: float,
    total: Array,
    best: Array,
    out: Array,
) -> Array:
    leads = np.full(len(best), -1)
    for photo in range(len(best)):
        own, lead = rows[bounds[photo] : bounds[photo + 1]], -1
        for row in own:
            if lead < 0 or highest[row] > highest[lead]:
                lead = row
        if lead < 0:
            continue
        leads[photo] = lead
        # Cells outside the lead's gather sums too, but are set afresh before they are read.
        for i in range(starts[lead], starts[lead + 1]):
            total[cell[i]] = lead_weight * normalised[i]
        for row in own:
            for i in range(starts[row], starts[row + (row != lead)]):
                total[cell[i]] += normalised[i]
        listed, cells, scores = 0, best[photo], out[photo]
        for i in range(starts[lead], starts[lead + 1]):
            listed = insert(cells, scores, listed, cell[i], total[cell[i]])
    return leads
