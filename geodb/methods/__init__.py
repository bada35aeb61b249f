"""The methods, behind two verbs: train a model, and score photos with it.

A method is a module with the three functions of `calibration.Method`, and

- `Options`, a dataclass that extends `Preparation`, and `PRESETS`, named sets of options;
- `fit(job) -> (Model, list[Fold])`: a model that is not yet calibrated, and what to test it on;
- `derive(model) -> dict[str, Array]`, the arrays that scoring needs beyond the stored ones;
- `clues(model, batch) -> list[Clue]`, what it knows in a batch of one photo.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from geodb.belief.estimates import Scored
from geodb.errors import InputError
from geodb.text.batch import Batch
from geodb.training import calibration, options
from geodb.training.corpus import Photos
from geodb.training.model import Model, Setting
from geodb.training.preparation import Job, Preparation

_MODULES = {"tree": "tree", **{name: f"papers.{name}" for name in ("levels", "tfidf", "bayes")}}
NAMES = tuple(_MODULES)
DEFAULT = "tree"


def module(method: str) -> Any:
    if method not in NAMES:
        raise InputError(f"There is no method {method!r}.", options.suggest(method, NAMES))
    return import_module(f"geodb.methods.{_MODULES[method]}")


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
    job = Job.of(photos, parse_options(method, given), setting)
    model, folds = module(method).fit(job)
    return calibration.calibrate(module(method), model, folds, job)


def ready(model: Model) -> Model:
    """Add what scoring needs to a model that has only its stored parts."""
    stored = dataclasses.replace(model, derived={})
    return dataclasses.replace(stored, derived=module(model.method).derive(stored))


def score(model: Model, photos: Batch | Iterable[str]) -> Scored:
    """`photos` may be given as their documents."""
    method, batch = module(model.method), photos if isinstance(photos, Batch) else Batch.of(photos)
    return method.conclude(model, method.evidence(model, batch))
