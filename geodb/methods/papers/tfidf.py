"""TF × IDF × UF on a geodesic grid: Wider, Palacio and Purves (2013), sections 3.2 and 3.3."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.methods.papers import cells, index, postings, stratified
from geodb.methods.papers.cells import Gridded
from geodb.methods.papers.index import Index, add_gains, insert
from geodb.methods.papers.language import CANDIDATES, Ranking
from geodb.methods.papers.postings import Bags
from geodb.methods.papers.stratified import Uncorrected
from geodb.text.batch import Batch
from geodb.training.corpus import Corpus
from geodb.training.holdout import Fold
from geodb.training.model import WEIGHT_UNITS, Model, TermTable, to_weights
from geodb.training.options import Between
from geodb.training.preparation import Job

# Enough to settle ties, and too little to outweigh any other term.
_TIE_BREAK = 1e-5
# Sums become masses by this power, which the correction can only flatten.
_SHARPNESS = 3


@dataclass(frozen=True)
class Options(Gridded):
    """Described in docs/grid.md."""

    keep: Annotated[float, Between(0.001, 1)] = 1.0
    lead_weight: Annotated[float, Between(0, 100)] = 1.0
    unseen_owners: Annotated[float, Between(0, 1e6)] = 20.0


PRESETS = {"paper": cells.PAPER | {"keep": 0.3, "lead_weight": 0, "unseen_owners": 0}}


def fit(job: Job) -> tuple[Model, list[Fold]]:
    return cells.fit("tfidf", job, _tabulate, derive)


def derive(model: Model) -> dict[str, Array]:
    known, scores = postings.stored(model), np.exp(model.terms.weights[:, 0] / WEIGHT_UNITS)
    normalised = scores / np.bincount(known.term, scores)[known.term]
    return {
        **cells.derive(model),
        **index.build(known, normalised, normalised, model.hierarchy.size)._asdict(),
        "uses": np.bincount(known.term, known.counts).astype(np.float32),
        "highest": np.maximum.reduceat(scores, known.starts[:-1]),
    }


def evidence(model: Model, batch: Batch) -> list[Uncorrected]:
    return [_evidence(model, bags) for bags in stratified.pieces(model, batch.terms)]


clues, conclude, recalibrate = postings.clues, stratified.conclude, stratified.recalibrate


def sums(model: Model, bags: Bags) -> tuple[Ranking, Array]:
    """Section 3.3: sums of normalised scores in the cells of the lead, and the lead's row or -1.

    The lead is the photo's term with the highest score in any cell.
    """
    area = np.zeros((bags.size, CANDIDATES), np.int32)
    total = np.zeros(area.shape, np.float32)
    known = Index(*(model.derived[name] for name in Index._fields))
    weight, most = float(max(model.options["lead_weight"], _TIE_BREAK)), model.options["shortlist"]
    lead = _sum(bags, known, model.derived["highest"], weight, most, area, total)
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
    ranked = index.rank_within(tf.area, weights) < options.keep * np.bincount(tf.area)[tf.area]
    least = np.full(leaf.max() + 1, np.iinfo(np.int16).max, np.int16)
    np.minimum.at(least, tf.area[ranked], weights[ranked])
    kept = weights >= least[tf.area]
    return postings.table(found.vocabulary, [tf.keep(kept)], weights[kept, None])


def _evidence(model: Model, bags: Bags) -> Uncorrected:
    """Sums only compare cells. How far to trust them follows from the lead's uses and best sum."""
    (area, total), lead = sums(model, bags)
    uses = model.derived["uses"][lead, None]
    best = total[:, :1] + np.float32(max(1 - model.options["lead_weight"], 0) / 2)
    mass = (total / np.maximum(total[:, :1], 1e-30)) ** _SHARPNESS
    mass /= np.maximum(mass.sum(axis=1, keepdims=True), 1)
    return cells.evidence(model, Ranking(area, mass * uses / (uses + 1) * best / (best + 0.25)))


@kernel
def _sum(
    bags: Bags, known: Index, highest: Array, weight: float, most: int, best: Array, out: Array
) -> Array:
    leads, place = np.full(len(best), -1), np.zeros(known.dense.shape[1], np.uint32)
    total = np.empty(len(place) + 1, np.float32)
    for photo in range(len(best)):
        rows, lead = bags.row[bags.starts[photo] : bags.starts[photo + 1]], -1
        for row in rows:
            if lead < 0 or highest[row] > highest[lead]:
                lead = row
        if lead < 0:
            continue
        leads[photo], first = lead, known.starts[lead]
        met = known.area[first : min(known.starts[lead + 1], first + most)]
        for j in range(len(met)):
            place[met[j]], total[j + 1] = j + 1, weight * known.gain[first + j]
        for row in rows:
            if row != lead:
                add_gains(known, row, place, met, total)
        listed, areas, scores = 0, best[photo], out[photo]
        for j in range(len(met)):
            listed, place[met[j]] = insert(areas, scores, listed, met[j], total[j + 1]), 0
    return leads
