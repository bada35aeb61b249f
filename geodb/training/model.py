"""What every method trains, and what it needs to train."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.gazetteer import toponyms
from geodb.gazetteer.toponyms import Gazetteer
from geodb.hierarchy.areas import Hierarchy
from geodb.text import lexicon
from geodb.text.terms import Terms, Vocabulary
from geodb.training.executor import Threads

# Weights are stored as 16-bit multiples of 1 / WEIGHT_UNITS.
WEIGHT_UNITS = 1024


class TermTable(NamedTuple):
    """Term t was used in the areas `area[starts[t]:starts[t + 1]]`, `count` times in each.

    A method counts photos or voices, and keeps its own columns of `weights` beside the counts.
    """

    vocabulary: Vocabulary
    starts: Array
    area: Array
    count: Array  # type: ignore[assignment]
    weights: Array

    @staticmethod
    def empty() -> "TermTable":
        """Only the empty term, which every photo has."""
        zero = np.zeros(1, np.int32)
        return TermTable(Vocabulary.of([""]), offsets([1]), zero, zero + 1, np.zeros((1, 0), "i2"))


class Calibration(NamedTuple):
    """Step functions: from `score` upwards, an area holds the truth with this `probability`.

    Rows are sorted by level, area and score. Area 0 is the level's curve for areas without one.
    """

    level: Array = np.zeros(0, np.int32)
    area: Array = np.zeros(0, np.int32)
    score: Array = np.zeros(0)
    probability: Array = np.zeros(0)


class Place(NamedTuple):
    """A polygon that the user named, as the corners of its hull and a sample of its points."""

    name: str
    corners: Array
    sample: Array


@dataclass(frozen=True)
class Setting:
    """What training may know besides photos.

    `inside(region, lon, lat, metres)` tests points against a buffered place or WKT polygon, and
    `place(region)` describes one. `report(step)` announces progress, and is where a cancelled
    stored routine stops.
    """

    gazetteer: Gazetteer
    places: list[Place]
    place: Callable[[str], Place]
    inside: Callable[[str, Array, Array, float], Array]
    report: Callable[[str], None] = lambda step: None
    cores: int = 1

    @property
    def executor(self) -> Threads:
        return Threads(self.cores, self.report)


@dataclass(frozen=True)
class Model:
    """A trained model. Only `derived` and `gazetteer` are not stored as the model's own rows.

    `facts` says what it was trained and calibrated on. `enough` is from `estimates.calibrate`.
    `parameters` are small float arrays. `derived` holds arrays that speed up scoring.
    """

    method: str
    options: dict[str, Any]
    facts: dict[str, Any]
    hierarchy: Hierarchy
    terms: TermTable
    enough: Array
    calibration: Calibration = field(default_factory=Calibration)
    parameters: dict[str, Array] = field(default_factory=dict)
    area_names: dict[int, str] = field(default_factory=dict)
    derived: dict[str, Array] = field(default_factory=dict)
    gazetteer: Gazetteer | None = None

    @property
    def world(self) -> Gazetteer:
        assert self.gazetteer is not None
        return self.gazetteer

    def updated(self, parameters: dict[str, Array]) -> "Model":
        return replace(self, parameters=self.parameters | parameters)

    def rows(self, terms: Terms) -> Array:
        """Each occurrence's row in the term table, or -1."""
        return lexicon.find(self.derived["slots"], terms.found["hash"])

    def shapes(self, area: Array) -> Array:
        shapes = self.hierarchy.shapes.take(area, mode="clip")
        if self.gazetteer:
            toponyms.draw(self.gazetteer, area.astype(np.int32, copy=False), shapes)
        return shapes


def to_weights(values: Array) -> Array:
    return np.rint(np.clip(values * WEIGHT_UNITS, -32767, 32767)).astype(np.int16)
