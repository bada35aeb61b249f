"""Unigram language models of disjoint areas: naive Bayes (Van Laere et al., sections 2 and 3.1).

Up to a constant, log p(t|a) is a gain that is 0 unless t was used in a, less a penalty that is the
same for every t. So scoring visits only the areas in which a photo's terms were used.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from geodb.kernels import Array, inline, kernel, offsets
from geodb.methods.model import Model
from geodb.methods.options import Between
from geodb.methods.postings import MOST_TERMS, Bags, Postings, insert, stored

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
    """One level's models. Postings name areas by their position in `areas`.

    For a photo with n terms, `background[n]` is the log of all areas' summed scores before any
    gain, and `usual[n]` lists the best of them.
    """

    areas: Array
    starts: Array
    position: Array
    gain: Array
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
    wanted[term[rank_within(found.area, chi2) < most]] = True
    return found.keep(wanted[term])


def rank_within(group: Array, value: Array) -> Array:
    """Each value's place in its group, from 0 for the highest."""
    order = np.lexsort((-value, group))
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - offsets(np.bincount(group))[group[order]]
    return rank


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
    floats = (one.astype(np.float32) for one in (gain, prior, penalty, background))
    language = (areas, known.starts, position, *floats, usual)
    return {f"{name}_{level}": one for name, one in zip(Language._fields, language, strict=True)}


def rank(model: Model, level: int, bags: Bags) -> Ranking:
    """Equation 2 for the likeliest areas. A photo without a term of this level has none."""
    language = Language(*(model.derived[f"{name}_{level}"] for name in Language._fields))
    area = np.zeros((bags.size, CANDIDATES), np.int32)
    score = np.zeros(area.shape, np.float32)
    _rank(*bags, *language[1:], area, score)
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
def _rank(
    bounds: Array,
    rows: Array,
    starts: Array,
    position: Array,
    gain: Array,
    prior: Array,
    penalty: Array,
    background: Array,
    usual: Array,
    best: Array,
    score: Array,
) -> None:
    gained, met = np.zeros(len(prior), np.float32), np.empty(len(prior) + 1, np.uint32)
    before, after = np.empty(len(prior), np.float32), np.empty(len(prior), np.float32)
    for photo in range(len(best)):
        terms = size = 0
        for row in rows[bounds[photo] : bounds[photo + 1]]:
            terms += starts[row + 1] > starts[row]
            for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                met[np.uint64(size)] = position[i]
                size += gained[position[i]] == 0
                gained[position[i]] += gain[i]
        if not terms:
            continue
        for area in usual[terms]:
            met[size] = area
            size += gained[area] == 0
        top, weight = np.float32(-np.inf), np.float32(terms)
        for j in range(size):
            before[j] = prior[met[j]] - weight * penalty[met[j]]
            after[j] = before[j] + gained[met[j]]
            top, gained[met[j]] = max(top, after[j]), 0
        total = np.float32(np.exp(background[terms] - top))
        for j in range(size):
            total += _exp(after[j] - top) - _exp(before[j] - top)
        listed, floor = 0, np.float32(top - _FAINTEST)
        areas, scores = best[photo], score[photo]
        for j in range(size):
            if after[j] > floor:
                listed = insert(areas, scores, listed, met[j], after[j])
                floor = scores[-1] if listed == len(areas) else floor
        for k in range(listed):
            scores[k] = _exp(scores[k] - top) / total
