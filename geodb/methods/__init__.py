"""The methods, behind two verbs: train a model, and score photos with it.

A method is a module with

- `Options`, a dataclass that extends `Preparation`, and `PRESETS`, named sets of options;
- `fit(photos, options, setting) -> Model`, whose `derived` may still be empty;
- `derive(model) -> dict[str, Array]`, the arrays that scoring needs beyond the stored ones;
- `score(model, terms) -> Scored`;
- `heeded(model, terms) -> Array`, which says for each occurrence whether scoring uses it.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from geodb.belief.estimates import Scored
from geodb.errors import InputError
from geodb.text import terms
from geodb.training import options
from geodb.training.corpus import Photos
from geodb.training.model import Model, Setting
from geodb.training.preparation import Preparation

NAMES = ("tree", "levels", "tfidf", "bayes")
DEFAULT = "tree"


def module(method: str) -> ModuleType:
    if method not in NAMES:
        raise InputError(f"There is no method {method!r}.", options.suggest(method, NAMES))
    return import_module(f"geodb.methods.{method}")


def parse_options(method: str, given: Mapping[str, Any]) -> Preparation:
    """Check options. `preset` names a set of them, which the others override."""
    chosen, given = module(method), dict(given)
    if (preset := given.pop("preset", None)) is not None:
        if not isinstance(preset, str) or preset not in chosen.PRESETS:
            hint = f"Its presets are: {', '.join(chosen.PRESETS) or 'none'}."
            raise InputError(f"Method {method!r} has no preset {preset!r}.", hint)
        given = chosen.PRESETS[preset] | given
    return options.parse(chosen.Options, given)


def train(method: str, photos: Photos, given: Mapping[str, Any], setting: Setting) -> Model:
    model = module(method).fit(photos, parse_options(method, given), setting)
    return model if model.derived else ready(model)


def ready(model: Model) -> Model:
    """Add what scoring needs to a model that has only its stored parts."""
    return dataclasses.replace(model, derived=module(model.method).derive(model))


def score(model: Model, documents: Sequence[str]) -> Scored:
    return module(model.method).score(model, terms.extract(documents))
