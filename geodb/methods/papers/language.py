"""Unigram language models of disjoint areas: naive Bayes (Van Laere et al., sections 2 and 3.1).

Up to a constant, log p(t|a) is a gain that is 0 unless t was used in a, less a penalty that is the
same for every t. So scoring visits only a shortlist of the areas where a photo's terms were used.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.methods.papers import index
from geodb.methods.papers.index import Index, add_gains, insert, shortlist
from geodb.methods.papers.postings import MOST_TERMS, Bags, Postings, stored
from geodb.training.model import Model
from geodb.training.options import Between

CANDIDATES = 32
# Areas this many powers of e less likely than the best are not listed.
_FAINTEST = 20.0


@dataclass(frozen=True)
class Smoothing:
    """The options of a language model. Without `mu`, it follows from the size of the areas."""

    smoothing: Literal["dirichlet", "jelinek-mercer"] = "dirichlet"
    mu: Annotated[float, Between(0.001)] | None = None
    lambda_: Annotated[float, Between(0.001, 0.999)] = 0.8


class Language(NamedTuple):
    """One level's models. Its index names areas by their position in `areas`.

    For a photo with n terms, `background[n]` is the log of all areas' summed scores before any
    gain, and `usual[n]` lists the best of them.
    """

    areas: Array
    prior: Array
    penalty: Array
    background: Array
    usual: Array


class Ranking(NamedTuple):
    """Each photo's best areas in falling order of score, padded with scores of 0."""

    area: Array
    score: Array


def select(found: Postings, sizes: Array, most: int) -> Postings:
    """Keep the terms that are among some area's `most` by χ². `sizes` counts as `found` does."""
    if np.bincount(found.area).max(initial=0) <= most:
        return found
    term, total = found.term, float(sizes.sum())
    uses, size = np.bincount(term, found.counts)[term], sizes[found.area].astype(float)
    excess = found.counts * total - uses * size
    # Signed, because a term that avoids an area does not describe it.
    chi2 = excess * np.abs(excess) / np.maximum(uses * (total - uses) * size * (total - size), 1)
    wanted = np.zeros(len(found.starts) - 1, bool)
    wanted[term[index.rank_within(found.area, chi2) < most]] = True
    return found.keep(wanted[term])


def derive(model: Model, level: int) -> dict[str, Array]:
    """Needs the parameter `sizes`: the photos or voices in each area."""
    options, known = model.options, stored(model)
    areas = np.flatnonzero(model.hierarchy.level == level).astype(np.int32)
    known = known.keep(model.hierarchy.level[known.area] == level)
    position = (np.cumsum(model.hierarchy.level == level, dtype=np.uint32) - 1)[known.area]
    length = np.bincount(position, known.counts, len(areas))
    term = known.term
    overall = np.bincount(term, known.counts)[term] / length.sum()
    if options["smoothing"] == "dirichlet":
        mu = options["mu"] or max(2 * length.mean(), 1)
        gain, penalty = np.log1p(known.counts / (mu * overall)), np.log1p(length / mu)
    else:
        odds = options["lambda"] / (1 - options["lambda"])
        gain, penalty = np.log1p(odds * known.counts / length[position] / overall), 0 * length
    prior = np.log(model.parameters["sizes"][areas])
    background = np.empty(MOST_TERMS + 1)
    usual = np.empty((MOST_TERMS + 1, min(CANDIDATES, len(areas))), np.uint32)
    for terms in range(MOST_TERMS + 1):
        score = prior - terms * penalty
        background[terms] = score.max() + np.log(np.exp(score - score.max()).sum())
        usual[terms] = np.argpartition(-score, usual.shape[1] - 1)[: usual.shape[1]]
    listed = index.build(
        known._replace(area=position), gain, gain + (prior - penalty)[position], len(areas)
    )
    single = [one.astype(np.float32) for one in (prior, penalty, background)]
    parts = dict(zip(Language._fields, [areas, *single, usual], strict=True)) | listed._asdict()
    return {f"{name}_{level}": one for name, one in parts.items()}


def rank(model: Model, level: int, bags: Bags) -> Ranking:
    """Equation 2 for the likeliest areas. A photo without a term of this level has none."""
    language = Language(*(model.derived[f"{name}_{level}"] for name in Language._fields))
    listed = Index(*(model.derived[f"{name}_{level}"] for name in Index._fields))
    area = np.zeros((bags.size, CANDIDATES), np.int32)
    score = np.zeros(area.shape, np.float32)
    _rank(bags, listed, language, model.options["shortlist"], area, score)
    return Ranking(language.areas[area], score)


@inline
def _exp(power: float) -> float:
    """e to a power of at most 0, within 1e-5, in a form that vectorises."""
    twos = max(np.float32(power) * np.float32(1.442695), np.float32(-100))
    whole = np.floor(twos)
    f = twos - whole
    tail = np.float32(0.2414428) + f * (np.float32(0.0520114) + f * np.float32(0.0135342))
    shift = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return (np.float32(1.0000026) + f * (np.float32(0.6930038) + f * tail)) * shift


@kernel
def _rank(bags: Bags, known: Index, model: Language, most: int, best: Array, score: Array) -> None:
    room = len(model.areas) + 1
    place, met = np.zeros(room, np.uint32), np.empty(room, np.uint32)
    gained, before = np.zeros(room, np.float32), np.empty(room, np.float32)
    for photo in range(len(best)):
        rows, terms = bags.row[bags.starts[photo] : bags.starts[photo + 1]], 0
        for row in rows:
            terms += known.starts[row + 1] > known.starts[row]
        if not terms:
            continue
        size = shortlist(model.usual[terms], place, met, 0)
        for row in rows:
            end = min(known.starts[row + 1], known.starts[row] + max(most // terms, CANDIDATES))
            size = shortlist(known.area[known.starts[row] : end], place, met, size)
        for row in rows:
            add_gains(known, row, place, met[:size], gained)
        top, after = np.float32(-np.inf), gained[1:]
        for j in range(size):
            before[j] = model.prior[met[j]] - np.float32(terms) * model.penalty[met[j]]
            after[j] += before[j]
            top, place[met[j]] = max(top, after[j]), 0
        total = np.float32(np.exp(model.background[terms] - top))
        for j in range(size):
            total += _exp(after[j] - top) - _exp(before[j] - top)
        listed, floor = 0, np.float32(top - _FAINTEST)
        areas, scores = best[photo], score[photo]
        for j in range(size):
            if after[j] > floor:
                listed = insert(areas, scores, listed, met[j], after[j])
                floor = scores[-1] if listed == len(areas) else floor
            after[j] = 0
        for k in range(listed):
            scores[k] = _exp(scores[k] - top) / total
