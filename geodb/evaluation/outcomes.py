"""What became of each test photo. Every figure is a summary of these arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from geodb import methods
from geodb.arrays.kernels import Array
from geodb.belief import estimates, regions
from geodb.evaluation import beliefs
from geodb.gazetteer.toponyms import Toponyms
from geodb.geometry import sphere
from geodb.hierarchy.grid import Grid
from geodb.training.corpus import Photos
from geodb.training.model import Model

CIRCLES_M = np.array([100.0, 1000.0, 10_000.0, 100_000.0])
BELIEF = 0.9

_BATCH = 5000


class Outcomes(NamedTuple):
    """A row for each test photo. Only the values of `placed` photos mean anything.

    `covered` and `km2` have a column for each region, `belief` and `probability` one for each of
    `CIRCLES_M` around the estimate.
    """

    placed: Array
    lon: Array
    lat: Array
    radius_m: Array
    covered: Array
    km2: Array
    belief: Array
    probability: Array


class Places(NamedTuple):
    """Named polygons."""

    names: list[str]
    polygons: Array

    def holding(self, lon: Array, lat: Array) -> sparse.csr_array:
        """Whether each point is in each place."""
        tree = shapely.STRtree(shapely.points(lon, lat))
        place, point = tree.query(self.polygons, "intersects")
        size = len(lon), len(self.names)
        return sparse.csr_array((np.ones(len(point), bool), (point, place)), size)


class Claims(NamedTuple):
    """Where belief reaches `BELIEF`, as `[photo, place]`."""

    places: Places
    believed: sparse.csr_array


def observe(
    model: Model, test: Photos, names: Toponyms, places: Mapping[str, Places]
) -> tuple[Outcomes, dict[str, Claims]]:
    """Score the test photos, and measure what a database would store for them."""
    parts, believed = [], {kind: [] for kind in places}  # type: ignore[var-annotated]
    for start in range(0, test.size, _BATCH):
        batch = test.take(np.arange(start, min(start + _BATCH, test.size)))
        scored = methods.score(model, batch.documents.tolist())
        found = beliefs.sampled(scored.masses, model.hierarchy, names)
        parts.append(_outcomes(scored, found, model.enough, batch))
        for kind, some in places.items():
            believed[kind].append(beliefs.in_polygons(found, some.polygons) >= BELIEF)
    claims = {kind: Claims(places[kind], sparse.vstack(believed[kind], "csr")) for kind in places}
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True))), claims


def densest(train: Photos) -> Array | None:
    """The middle of the photos in the square kilometre that has most, as a unit vector."""
    if not train.size:
        return None
    cell = np.unique(Grid(1000).cell(train.lon, train.lat), return_inverse=True)[1]
    most = cell == np.bincount(cell).argmax()
    return sphere.to_vectors(np.median(train.lon[most]), np.median(train.lat[most]))


def errors_m(found: Outcomes, test: Photos, fallback: Array | None) -> Array:
    """An abstention counts as a guess of `fallback`, and without one as infinitely wrong."""
    truth = sphere.to_vectors(test.lon, test.lat)
    abstained = np.inf if fallback is None else sphere.distance_m(fallback, truth)
    error = sphere.distance_m(sphere.to_vectors(found.lon, found.lat), truth)
    return np.where(found.placed, error, abstained)


def _outcomes(
    scored: estimates.Scored, found: beliefs.Sampled, enough: Array, test: Photos
) -> Outcomes:
    stored = estimates.summarise(scored, enough)
    covered = np.zeros((test.size, len(regions.CONFIDENCES)), bool)
    covered[stored.placed] = estimates.shortfalls(scored, test.lon, test.lat)[:, :1] <= enough[:-1]
    km2 = np.zeros(covered.shape)
    regions.nested(scored.masses, scored.shapes, enough[:-1], km2.reshape(-1))
    measures = beliefs.in_circles(found, sphere.to_vectors(stored.lon, stored.lat), CIRCLES_M)
    return Outcomes(stored.placed, stored.lon, stored.lat, stored.radius_m, covered, km2, *measures)
