"""From naive Bayes scores to probabilities, by pooling adjacent violators (section 3.2)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from geodb.arrays.kernels import Array, kernel, offsets
from geodb.methods.papers.index import insert
from geodb.methods.papers.language import Ranking
from geodb.training.model import Calibration, Model

# An area has its own curve once its held-out photos would fill this many bins.
_BINS_FOR_OWN_CURVE = 3


def curve(score: Array, hit: Array, least_bin: int) -> tuple[Array, Array]:
    """Where each bin starts, and its share of hits. A score between bins belongs to the nearer."""
    scores, same, weight = np.unique(score, return_inverse=True, return_counts=True)
    hits = np.bincount(same, hit)
    blocks = isotonic_regression(hits / weight, weights=weight).blocks
    before, cuts = offsets(weight), [len(scores)]
    for block in blocks[-2:0:-1]:
        if before[cuts[-1]] - before[block] >= least_bin and before[block] >= least_bin:
            cuts.append(block)
    first = np.array([0, *cuts[:0:-1]])
    starts = np.where(first > 0, (scores[first] + scores[first - 1].astype(float)) / 2, 0)
    return starts, np.add.reduceat(hits, first) / np.add.reduceat(weight, first)


def fit(level: int, folds: Sequence[tuple[Ranking, Array]], least_bin: int) -> Calibration:
    """A level's curves from rankings and true areas. The first fold's areas are the model's."""
    listed = [ranking.score > 0 for ranking, _ in folds]
    scores = [ranking.score[mask] for (ranking, _), mask in zip(folds, listed, strict=True)]
    hits = [
        (ranking.area == truth[:, None])[mask]
        for (ranking, truth), mask in zip(folds, listed, strict=True)
    ]
    if not sum(map(len, scores)):
        return Calibration()
    curves = {0: curve(np.concatenate(scores), np.concatenate(hits), least_bin)}
    area = folds[0][0].area[listed[0]]
    order, starts = np.argsort(area, kind="stable"), offsets(np.bincount(area))
    for own in np.flatnonzero(np.bincount(area[hits[0]]) >= _BINS_FOR_OWN_CURVE * least_bin):
        mine = order[starts[own] : starts[own + 1]]
        curves[int(own)] = curve(scores[0][mine], hits[0][mine], least_bin)
    owner = np.repeat(list(curves), [len(score) for score, _ in curves.values()]).astype(np.int32)
    score, probability = map(np.concatenate, zip(*curves.values(), strict=True))
    return Calibration(np.full(len(owner), level, np.int32), owner, score, probability)


def derive(model: Model) -> dict[str, Array]:
    """The rows of each area's curve: its own, or else its level's."""
    known, size = model.calibration, model.hierarchy.size
    keys = known.level.astype(np.int64) * size + known.area
    pooled = model.hierarchy.level.astype(np.int64) * size
    wanted = np.where(np.isin(pooled + np.arange(size), keys), pooled + np.arange(size), pooled)
    return {
        "curves": np.stack([np.searchsorted(keys, wanted), np.searchsorted(keys, wanted + 1)], 1),
        "steps": np.stack([known.score, known.probability], axis=1).astype(float),
    }


def apply(model: Model, ranking: Ranking) -> Ranking:
    """Calibrated probabilities, ranked anew. Scores rank areas that are equally probable."""
    area, probability = np.zeros_like(ranking.area), np.zeros(ranking.area.shape)
    _apply(model.derived["curves"], model.derived["steps"], *ranking, area, probability)
    return Ranking(area, probability)


@kernel
def _apply(curves: Array, steps: Array, area: Array, score: Array, best: Array, out: Array) -> None:
    for photo in range(len(area)):
        for k in range(area.shape[1]):
            value = np.float64(score[photo, k])
            if value <= 0:
                break
            low, high = curves[area[photo, k], 0], curves[area[photo, k], 1]
            if low < high:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if steps[middle, 0] <= value else (low, middle)
                value = steps[low, 1]
            insert(best[photo], out[photo], k, area[photo, k], value)
