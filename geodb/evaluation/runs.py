"""Training a method in memory, and trying it on test photos."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from geodb import methods
from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.errors import InputError
from geodb.evaluation import outcomes, papers, scorecards
from geodb.evaluation.outcomes import Outcomes, Places
from geodb.evaluation.scorecards import Scorecard
from geodb.evaluation.splits import Split
from geodb.gazetteer import installed
from geodb.gazetteer.toponyms import COUNTRY, Toponyms
from geodb.training.model import Setting

LOADED = "loaded places"


@dataclass(frozen=True)
class Variant:
    """A method with its options, and the name of its column."""

    label: str
    method: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    """What a run knows besides photos. `places` are searched for, by kind."""

    setting: Setting
    names: Toponyms
    places: Mapping[str, Places]


@dataclass(frozen=True)
class Run:
    """One variant on one split. `levels` gets `decisions`, and the grid methods get `rings`."""

    variant: Variant
    split: Split
    outcomes: Outcomes
    card: Scorecard
    decisions: list[papers.Decision]
    rings: papers.Rings | None

    @cached_property
    def error_m(self) -> Array:
        return outcomes.errors_m(self.outcomes, self.split.test, outcomes.densest(self.split.train))


def variant(text: str, shared: Mapping[str, Any] | None = None) -> Variant:
    """Read and check `levels` or `tfidf:preset=paper,cell_km=5`. Its options override `shared`."""
    method, _, listed = (part.strip() for part in text.partition(":"))
    given = dict(shared or {})
    for pair in re.split(r",(?=\s*\w+\s*=)", listed) if listed else []:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            hint = f"Write options as NAME=VALUE, such as {method}:preset=paper."
            raise InputError(f"Cannot read the option {pair!r} of {text!r}.", hint)
        try:
            given[name] = json.loads(value)
        except ValueError:
            given[name] = value
    methods.parse_options(method, given)
    return Variant(text.strip(), method, given)


def countries() -> Places:
    """The built-in countries, which `geodb.place` gives."""
    names, outlines, _ = installed.toponyms(cache.client_folder())
    which = np.flatnonzero(names.rows["kind"] == COUNTRY)
    return Places(names.labels.take(which).strings(), shapely.from_wkb(outlines[: len(which)]))


def run(split: Split, variant: Variant, context: Context, precision: float) -> Run:
    train, setting = split.train, context.setting
    if not variant.options.get("calibrate_on"):
        train = train._replace(checked=np.zeros(train.size, bool))
    model = methods.train(variant.method, train, variant.options, setting)
    setting.report("Scoring test photos")
    found, claims = outcomes.observe(model, split.test, context.names, context.places)
    card = scorecards.summarise(split, found, claims, precision)
    decisions, rings = [], None
    if variant.method == "levels":
        setting.report("Comparing rules and decisions")
        decisions = papers.decisions(model, split.test, setting, context.places.get(LOADED))
    if "cell_km" in model.options:
        rings = papers.rings(model, split.test, found)
    return Run(variant, split, found, card, decisions, rings)
