"""The tables that the two papers report, for the methods that implement them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from geodb.arrays.kernels import Array
from geodb.evaluation import statistics
from geodb.evaluation.outcomes import Outcomes, Places
from geodb.gazetteer.toponyms import COUNTRY, STATE, TOWN, Gazetteer
from geodb.geometry import sphere
from geodb.methods.papers import cells, levels, stratified
from geodb.training.corpus import Photos
from geodb.training.model import Model, Setting

DISTANCES_KM = (1, 5, 10, 50, 100, 1000, 10_000)
ACCURACIES = (0.75, 0.8, 0.85, 0.9, 0.95)
RINGS = 4

_TOWNS_COMPARED, _FARTHEST_TOWN_M = 16, 50_000


@dataclass(frozen=True)
class Decision:
    """One rule and decision at one level of so many `areas` (Van Laere et al., section 6).

    `accuracy` is table 4, `within_km` and `median_km` tables 5 and 6, `same` tables 7 and 8, and
    `classifiable` tables 10 to 13.
    """

    rule: str
    decision: str
    areas: int
    accuracy: float
    within_km: dict[int, float]
    median_km: float
    same: dict[str, float]
    classifiable: dict[float, float]


@dataclass(frozen=True)
class Rings:
    """The shares of test photos placed in the right cell, n0, and in rings n1 to n3 around it."""

    cell_km: float
    shares: list[float]


def decisions(
    model: Model, test: Photos, setting: Setting, loaded: Places | None
) -> list[Decision]:
    """As in the paper, a photo is put at the medoid of the area chosen for it."""
    anchors, truth = stratified.anchors(model), sphere.to_vectors(test.lon, test.lat)
    true_area = levels.areas_at(model, test.lon, test.lat)
    units = _units(np.concatenate([truth, anchors]), setting.gazetteer, loaded)
    sizes = np.bincount(model.hierarchy.level)[model.hierarchy.level[true_area[0]]]
    found = []
    for (rule, decision), choice in levels.choices(model, test, setting).items():
        for level, size in enumerate(sizes.tolist()):
            area, confidence = choice.area[:, level], choice.confidence[:, level]
            hit, km = area == true_area[:, level], sphere.distance_m(anchors[area], truth) / 1000
            accuracy, same = statistics.mean(hit), _same(units, test.size + area)
            near = {limit: statistics.mean(km <= limit) for limit in DISTANCES_KM}
            sure = {aim: statistics.placeable(confidence, hit, aim) for aim in ACCURACIES}
            median = statistics.median(km)
            found.append(Decision(rule, decision, size, accuracy, near, median, same, sure))
    return found


def rings(model: Model, test: Photos, found: Outcomes) -> Rings:
    """Wider et al., tables 4 and 5. An abstention is in no ring."""
    grid, placed = cells.grid_of(model), found.placed
    truth = grid.cell(test.lon[placed], test.lat[placed])
    ring = grid.ring(truth, grid.cell(found.lon[placed], found.lat[placed]))
    return Rings(grid.size_m / 1000, [int(np.sum(ring == n)) / test.size for n in range(RINGS)])


def _units(vectors: Array, gazetteer: Gazetteer, loaded: Places | None) -> dict[str, Array]:
    """The number of each point's city, state, country and smallest loaded place, or -1.

    Its city is the nearby town that it is deepest in, much as `geodb.place_name` chooses one.
    """
    towns = np.flatnonzero(gazetteer.rows["kind"] == TOWN)
    chord, near = map(np.asarray, KDTree(gazetteer.vectors[towns]).query(vectors, _TOWNS_COMPARED))
    metres = sphere.chord_to_metres(chord)
    deepest = np.argmin(metres / gazetteer.rows["radius_m"][towns[near]], axis=1)
    town, known = towns[near[np.arange(len(near)), deepest]], metres[:, 0] <= _FARTHEST_TOWN_M
    within = np.where(known[:, None], gazetteer.rows["within"][town], -1)
    units = {
        "city": np.where(known, town, -1),
        "state": within[:, STATE],
        "country": within[:, COUNTRY],
    }
    if loaded:
        point, place = loaded.holding(*sphere.to_degrees(vectors)).nonzero()
        order = np.argsort([-polygon.area for polygon in loaded.polygons[place]], kind="stable")
        units["loaded place"] = np.full(len(vectors), -1)
        units["loaded place"][point[order]] = place[order]
    return units


def _same(units: Mapping[str, Array], chosen: Array) -> dict[str, float]:
    """Of the photos whose own unit is known, the share put in it. Their units come first."""
    own = {name: unit[: len(chosen)] for name, unit in units.items()}
    return {name: statistics.mean((units[name][chosen] == u)[u >= 0]) for name, u in own.items()}
