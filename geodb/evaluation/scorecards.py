"""The figures for one method on one set of test photos."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief.points import RADIUS_CONFIDENCE
from geodb.belief.regions import CONFIDENCES
from geodb.evaluation import statistics
from geodb.evaluation.outcomes import BELIEF, CIRCLES_M, Claims, Outcomes, densest, errors_m
from geodb.evaluation.splits import Split
from geodb.evaluation.statistics import Bin, Share

DISTANCES_KM = (0.1, 0.5, 1, 5, 10, 25, 100, 1000)
PRECISION = 0.9


@dataclass(frozen=True)
class Coverage:
    """How often placed photos were in a region, or within `radius_m`, and its median size."""

    confidence: float
    covered: Share
    median: float


@dataclass(frozen=True)
class Honesty:
    """The share of all test photos that reach the belief somewhere, and how often that is right."""

    reach: float
    right: Share


@dataclass(frozen=True)
class Circle:
    """The circle of one radius around each estimate."""

    km: float
    placeable: float
    belief: Honesty
    reliability: list[Bin]


@dataclass(frozen=True)
class Search:
    """A search for one place, which truly holds so many test `photos`."""

    name: str
    photos: int
    precision: Share
    recall: float


@dataclass(frozen=True)
class Searches:
    """Searches for every place of one kind. `each` has those with photos, the fullest first."""

    belief: Honesty
    each: list[Search]


@dataclass(frozen=True)
class Scorecard:
    """docs/evaluation.md defines each figure. One that the photos cannot give is NaN.

    `median` is in square kilometres for `regions`, and in kilometres for `radius`.
    """

    placed: float
    within_km: dict[float, float]
    mean_km: float
    median_km: float
    regions: list[Coverage]
    radius: Coverage
    km2_at_90: float
    precision: float
    circles: list[Circle]
    places: dict[str, Searches]


def summarise(
    split: Split, found: Outcomes, claims: Mapping[str, Claims], precision: float = PRECISION
) -> Scorecard:
    error_m, placed = errors_m(found, split.test, densest(split.train)), found.placed

    def coverage(confidence: float, covered: Array, size: Array) -> Coverage:
        share = statistics.share(covered[placed], split.voice[placed])
        return Coverage(confidence, share, statistics.median(size[placed]))

    regions = list(map(coverage, CONFIDENCES, found.covered.T, found.km2.T))
    return Scorecard(
        placed=statistics.mean(placed),
        within_km={km: statistics.mean(error_m <= 1000 * km) for km in DISTANCES_KM},
        mean_km=statistics.mean(error_m) / 1000,
        median_km=statistics.median(error_m) / 1000,
        regions=regions,
        radius=coverage(RADIUS_CONFIDENCE, error_m <= found.radius_m, found.radius_m / 1000),
        km2_at_90=_area_at(0.9, regions),
        precision=precision,
        circles=[_circle(i, found, error_m, split.voice, precision) for i in range(len(CIRCLES_M))],
        places={kind: _searches(some, split) for kind, some in claims.items()},
    )


def confidence(found: Outcomes, circle: int) -> Array:
    """What ranks photos for one of `CIRCLES_M`. Abstentions come last."""
    return np.where(found.placed, found.probability[:, circle], -1)


def _area_at(coverage: float, regions: list[Coverage]) -> float:
    """The median area at an observed coverage, interpolated between the regions on either side."""
    observed = [region.covered.value for region in regions]
    logs = np.log([region.median for region in regions])
    return float(np.exp(np.interp(coverage, observed, logs, np.nan, np.nan)))


def _circle(index: int, found: Outcomes, error_m: Array, voice: Array, precision: float) -> Circle:
    hit, placed = error_m <= CIRCLES_M[index], found.placed
    sure = placed & (found.belief[:, index] >= BELIEF)
    return Circle(
        float(CIRCLES_M[index] / 1000),
        statistics.placeable(confidence(found, index), hit, precision),
        Honesty(statistics.mean(sure), statistics.share(hit[sure], voice[sure])),
        statistics.reliability(found.probability[placed, index], hit[placed]),
    )


def _searches(claims: Claims, split: Split) -> Searches:
    count = len(claims.places.names)
    photo, place = (index.astype(np.int64) for index in claims.believed.nonzero())
    there, holder = claims.places.holding(split.test.lon, split.test.lat).nonzero()
    right = np.isin(photo * count + place, there.astype(np.int64) * count + holder)
    voice, held = split.voice[photo], np.bincount(holder, minlength=count)
    each = []
    for one in np.argsort(-held, kind="stable")[: np.count_nonzero(held)]:
        hits, photos = right[place == one], int(held[one])
        precision = statistics.share(hits, voice[place == one])
        each.append(Search(claims.places.names[one], photos, precision, int(hits.sum()) / photos))
    reach = len(np.unique(photo)) / split.test.size
    return Searches(Honesty(reach, statistics.share(right, voice)), each)
