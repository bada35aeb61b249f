"""The parameters that geodb comes with. `tools/refit.py` makes them from public collections."""

import json

import numpy as np

from geodb import resources
from geodb.arrays.kernels import Array

PATH = resources.DATA / "tree.json"
FITTED_ON = "public Flickr photos and Wikivoyage places"


def load() -> dict[str, Array]:
    """The two networks, and the `enough` of a model that has no photos to calibrate on."""
    stored = json.loads(PATH.read_text(encoding="utf-8"))
    return {name: np.array(values) for name, values in stored.items()}


def save(parameters: dict[str, Array]) -> None:
    rounded = {name: values.astype(float).round(4).tolist() for name, values in parameters.items()}
    PATH.write_text(json.dumps(rounded, separators=(",", ":")) + "\n", encoding="utf-8")
