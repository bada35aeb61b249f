"""The user's places and home as areas of a model, and how many training voices each toponym has."""

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array
from geodb.gazetteer import toponyms
from geodb.gazetteer.toponyms import TOPONYM, Toponyms
from geodb.geometry import hulls, sphere
from geodb.hierarchy.areas import Hierarchy
from geodb.methods.tree.source import Split, with_areas
from geodb.methods.tree.sources.places.mentions import OWN
from geodb.text.terms import Vocabulary, squeeze
from geodb.training.model import Model, Setting
from geodb.training.preparation import Job

_HOME_MARGIN_M = 2000.0


def fit(models: list[Model], splits: list[Split], job: Job) -> list[Model]:
    home, setting = job.options.home, job.setting
    places = setting.places if job.options.places else []
    if not home:
        return [with_areas(model, "place_areas", places) for model in models]
    places = [*places, setting.place(home)]
    models = [with_areas(model, "place_areas", places) for model in models]
    return [model.updated(_home(model.hierarchy, home, setting)) for model in models]


def derive(model: Model) -> cache.Arrays:
    home = np.zeros(len(model.world.rows) if "home" in model.parameters else 0, bool)
    home[model.parameters.get("home_toponyms", np.zeros(0)).astype(int)] = True
    own = cache.flatten("own", _own_places(model))
    return own | {"at_home": home, "voices_around": _voices_around(model)}


def _home(hierarchy: Hierarchy, home: str, setting: Setting) -> dict[str, Array]:
    """The home's own area, which is the last, and the toponyms and areas that lie in it."""
    rows, shape = setting.gazetteer.rows, hierarchy.shapes[-1:]

    def inside(lon: Array, lat: Array) -> Array:
        near = np.flatnonzero(hulls.covering(shape, np.zeros(len(lon), np.int32), lon, lat))
        return near[setting.inside(home, lon[near], lat[near], _HOME_MARGIN_M)].astype(float)

    return {
        "home": np.array(hierarchy.size - 1.0),
        "home_toponyms": inside(rows["lon"].copy(), rows["lat"].copy()),
        "home_areas": inside(*sphere.to_degrees(hierarchy.shapes["centre"])),
    }


def _voices_around(model: Model) -> Array:
    """Training voices within a degree or so of each town, and inside each territory."""
    hierarchy, rows = model.hierarchy, model.world.rows
    leaves = np.flatnonzero(hierarchy.is_leaf & (hierarchy.weight > 0))
    lon, lat = sphere.to_degrees(hierarchy.shapes["centre"][leaves])
    grid = np.bincount(_cell(lon, lat), hierarchy.weight[leaves], 720 * 362).reshape(362, 720)
    cell = _cell(rows["lon"], rows["lat"])
    own = (grid.ravel() / np.maximum(np.bincount(cell, minlength=grid.size), 1))[cell]
    for axis in (0, 1):
        grid = grid + np.roll(grid, 1, axis) + np.roll(grid, -1, axis)
    around, territories = grid.ravel()[cell], len(model.world.shapes)
    within = rows["within"].ravel() + 1
    around[:territories] = np.bincount(within, np.repeat(own, 3), territories + 1)[1:]
    return around.astype(np.float32)


def _cell(lon: Array, lat: Array) -> Array:
    return (2 * (lat + 90)).astype(int) * 720 + (2 * (lon + 180)).astype(int) % 720


def _own_places(model: Model) -> dict:
    """The user's places as a second gazetteer, taken to be as well known as towns of their size."""
    # A model that does not list them has no other named areas.
    listed = map(int, model.parameters.get("place_areas", model.area_names))
    named = {area: name for area in listed if (name := squeeze(model.area_names[area]))}
    own = np.array([area for area in named if area != model.parameters.get("home")], np.int32)
    shapes, names = model.hierarchy.shapes[own], Vocabulary.of([named[a] for a in own])
    rows = np.zeros(len(own), TOPONYM)
    rows["kind"], rows["within"] = OWN, -1
    rows["lon"], rows["lat"] = sphere.to_degrees(shapes["centre"])
    rows["radius_m"] = np.sqrt(shapes["km2"] / np.pi) * 1000
    rows["population"] = np.clip(shapes["km2"] * 3000, 1e5, 3e6)
    nothing = np.zeros(0, hulls.SHAPE), np.zeros(0), Vocabulary.of([]), np.zeros(0, np.float32)
    indexed = toponyms.index(Toponyms(rows, names, names, np.arange(len(own) + 1), *nothing))
    return {**indexed._asdict(), "areas": own}
