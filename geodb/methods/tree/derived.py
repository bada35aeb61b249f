"""The arrays that scoring derives from a stored model."""

from typing import Any

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.gazetteer import toponyms
from geodb.gazetteer.toponyms import TOPONYM, Gazetteer, Toponyms
from geodb.geometry import hulls, sphere
from geodb.methods.tree.mixture import Background
from geodb.methods.tree.sources.places.mentions import OWN
from geodb.methods.tree.sources.terms import routes, weights
from geodb.methods.tree.sources.terms.forks import Forks, link
from geodb.text import lexicon, wordlists
from geodb.text.terms import Vocabulary, squeeze
from geodb.training.model import Model

# Words that may tip a balance, but are no reason to place a photo.
_IDLE = (*wordlists.STOP_WORDS, *wordlists.PHOTO_WORDS)


def derive(model: Model) -> cache.Arrays:
    derived = model.derived or survey(model)
    laid = routes.lay_out(model.terms, cache.restore("forks", Forks, derived))
    return derived | cache.flatten("routes", laid)


def survey(model: Model) -> cache.Arrays:
    """The derived arrays that need counts alone, and no weights."""
    hierarchy, table, gazetteer = model.hierarchy, model.terms, world(model)
    voices = table.count[table.starts[:-1]]
    hashes = table.vocabulary.hashes()
    home = np.zeros(len(gazetteer.rows) if "home" in model.parameters else 0, bool)
    home[model.parameters.get("home_toponyms", np.zeros(0)).astype(int)] = True
    shapes = hierarchy.shapes
    derived: dict[str, Any] = {
        "slots": lexicon.build(hashes),
        "sieve": lexicon.sieve(hashes),
        "shared": voices > 1,
        "idle": np.isin(hashes, Vocabulary.of([*map(squeeze, _IDLE)]).hashes()),
        "leaves": np.sum(hierarchy.is_leaf & (hierarchy.weight > 0), keepdims=True),
        "home": home,
        "ignored": Vocabulary.of([squeeze(t) for t in model.options["ignore"]]).hashes(),
        "places": np.column_stack([shapes["centre"], shapes["scatter"]]),
    }
    known = Background(
        voices.astype(np.float32), weights.homes(hierarchy, table), _voices_around(model)
    )
    parts = {"forks": link(hierarchy, table), "known": known, "own": _own_places(model)}
    return derived | {name.lstrip("."): v for name, v in cache.flatten("", parts).items()}


def world(model: Model) -> Gazetteer:
    assert model.gazetteer is not None
    return model.gazetteer


def _voices_around(model: Model) -> Array:
    """Training voices within a degree or so of each town, and inside each territory."""
    hierarchy, rows = model.hierarchy, world(model).rows
    leaves = np.flatnonzero(hierarchy.is_leaf & (hierarchy.weight > 0))
    lon, lat = sphere.to_degrees(hierarchy.shapes["centre"][leaves])
    grid = np.bincount(_cell(lon, lat), hierarchy.weight[leaves], 720 * 362).reshape(362, 720)
    cell = _cell(rows["lon"], rows["lat"])
    own = (grid.ravel() / np.maximum(np.bincount(cell, minlength=grid.size), 1))[cell]
    for axis in (0, 1):
        grid = grid + np.roll(grid, 1, axis) + np.roll(grid, -1, axis)
    around, territories = grid.ravel()[cell], len(world(model).shapes)
    within = rows["within"].ravel() + 1
    around[:territories] = np.bincount(within, np.repeat(own, 3), territories + 1)[1:]
    return around.astype(np.float32)


def _cell(lon: Array, lat: Array) -> Array:
    return (2 * (lat + 90)).astype(int) * 720 + (2 * (lon + 180)).astype(int) % 720


def _own_places(model: Model) -> dict:
    """The user's places as a second gazetteer, taken to be as well known as towns of their size."""
    named = {area: squeeze(name) for area, name in model.area_names.items() if squeeze(name)}
    areas = np.array([area for area in named if area != model.parameters.get("home")], np.int32)
    shapes, names = model.hierarchy.shapes[areas], Vocabulary.of([named[a] for a in areas])
    rows = np.zeros(len(areas), TOPONYM)
    rows["kind"], rows["within"] = OWN, -1
    rows["lon"], rows["lat"] = sphere.to_degrees(shapes["centre"])
    rows["radius_m"] = np.sqrt(shapes["km2"] / np.pi) * 1000
    rows["population"] = np.clip(shapes["km2"] * 3000, 1e5, 3e6)
    nothing = np.zeros(0, hulls.SHAPE), np.zeros(0), Vocabulary.of([]), np.zeros(0, np.float32)
    own = toponyms.index(Toponyms(rows, names, names, np.arange(len(areas) + 1), *nothing))
    return {**own._asdict(), "areas": areas}
