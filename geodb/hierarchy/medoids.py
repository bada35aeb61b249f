"""Geodesic k-medoids, merged into nested levels (Van Laere et al., section 2)."""

import heapq
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from geodb.arrays.kernels import Array
from geodb.geometry import sphere
from geodb.hierarchy.strata import Stratum

_MOST_POINTS = 200_000
_MOST_ROUNDS = 30


def cluster(
    points: Array,
    weight: Array,
    count: int,
    seed: int = 0,
    report: Callable[[str], None] = lambda step: None,
) -> Array:
    """Up to `count` distinct medoids, each of them one of the points."""
    random = np.random.default_rng(seed)
    if len(points) > (most := max(_MOST_POINTS, 20 * count)):
        drawn = random.choice(len(points), most, p=weight / weight.sum())
        points, weight = points[drawn], np.ones(most)
    points, same = np.unique(points.round(9), axis=0, return_inverse=True)
    weight = np.bincount(same, weight)
    medoid = np.argsort(random.exponential(size=len(points)) / weight)[:count]
    for _ in range(_MOST_ROUNDS):
        report("Clustering locations")
        moved = _improve(points, weight, nearest(points[medoid], points), medoid)
        if np.array_equal(moved, medoid):
            break
        medoid = moved
    return points[medoid]


def nearest(medoids: Array, points: Array) -> Array:
    """Chords rank as geodesics do, so a k-d tree finds the nearest medoid exactly."""
    return np.asarray(KDTree(medoids).query(points)[1])


def merge(medoids: Array, weight: Array, counts: Sequence[int], balance: float) -> list[Stratum]:
    """Levels of `counts` areas above the medoids' own, all from the coarsest to the finest.

    The two clusters with the closest medoids merge first. A `balance` above 0 makes heavy
    clusters seem further apart, so that a dense city stays divided at the coarser levels.
    """
    merging = _Merging(medoids, weight, balance)
    strata, below = [], np.arange(len(medoids))
    centres = medoids
    for count in sorted(counts, reverse=True):
        merging.reduce_to(count)
        alive = np.array(sorted(merging.members))
        strata.append(_stratum(centres, np.searchsorted(alive, merging.cluster[below])))
        below, centres = alive, merging.centre[alive]
    return [_stratum(centres, np.zeros(len(centres), int)), *reversed(strata)]


def _stratum(medoids: Array, parent: Array) -> Stratum:
    chord = np.asarray(KDTree(medoids).query(medoids, k=2)[0])[:, 1]
    return Stratum(parent, medoids, np.where(np.isinf(chord), 0, sphere.chord_to_metres(chord) / 2))


def _improve(points: Array, weight: Array, cluster: Array, medoid: Array) -> Array:
    """Offer each cluster the member nearest its geometric median, in place of trying them all."""
    factor = weight
    for _ in range(6):
        centre = np.stack([np.bincount(cluster, factor * axis) for axis in points.T], axis=1)
        centre = centre / np.maximum(np.linalg.norm(centre, axis=1, keepdims=True), 1e-300)
        offset = points - centre.take(cluster, axis=0)
        chord = np.sqrt(np.einsum("ij,ij->i", offset, offset))
        factor = weight / (chord + 1e-9)
    least, offer = np.full(len(medoid), np.inf), medoid.copy()
    np.minimum.at(least, cluster, chord)
    closest = np.flatnonzero(chord == least[cluster])
    offer[cluster[closest]] = closest
    new, old = (
        np.bincount(cluster, weight * sphere.distance_m(points, points[chosen[cluster]]))
        for chosen in (offer, medoid)
    )
    return np.where(new < old, offer, medoid)


class _Merging:
    """Agglomeration with a heap of each cluster's closest partner, renewed when found stale."""

    def __init__(self, medoids: Array, weight: Array, balance: float) -> None:
        self.medoids, self.weight, self.balance = medoids, weight, balance
        self.centre, self.lightness = medoids.copy(), 1 / weight
        self.cluster = np.arange(len(medoids))
        self.members = {i: np.array([i]) for i in range(len(medoids))}
        self.gone = np.zeros(len(medoids))
        self.heap = sorted(self._partner(i) for i in self.members)

    def reduce_to(self, count: int) -> None:
        while len(self.members) > count:
            _, a, b, size_a, size_b = heapq.heappop(self.heap)
            if len(self.members.get(a, ())) != size_a:
                continue
            if len(self.members.get(b, ())) == size_b:
                self._join(a, b)
            heapq.heappush(self.heap, self._partner(a))

    def _partner(self, a: int) -> tuple[float, int, int, int, int]:
        cost = np.abs(1 - self.centre @ self.centre[a]) + self.gone
        if self.balance:
            cost /= (self.lightness + self.lightness[a]) ** self.balance
        cost[a] = np.inf
        b = int(cost.argmin())
        return cost[b], a, b, len(self.members[a]), len(self.members.get(b, ()))

    def _join(self, a: int, b: int) -> None:
        """The union's medoid is the best of its finest medoids, each weighted by its photos."""
        members = self.members[a] = np.concatenate([self.members[a], self.members.pop(b)])
        points, weight = self.medoids[members], self.weight[members]
        offers = np.vstack(
            [self.centre[[a, b]], points[np.argsort(-points @ (weight @ points))[:16]]]
        )
        self.centre[a] = offers[(np.arccos(np.clip(offers @ points.T, -1, 1)) @ weight).argmin()]
        self.cluster[members], self.lightness[a], self.gone[b] = a, 1 / weight.sum(), np.inf
