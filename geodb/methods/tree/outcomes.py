"""What each of a photo's choices would have said about where it really was."""

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.gazetteer.toponyms import DISCS, TOWN
from geodb.geometry import hulls, sphere
from geodb.methods.tree.mixture import HIERARCHY, NOWHERE, Choices, Outcomes
from geodb.methods.tree.reading import Reading, read
from geodb.methods.tree.sources.places import synthetic
from geodb.training.corpus import Photos
from geodb.training.model import Model

_STRANGERS = 0.05


def of(model: Model, reading: Reading, lon: Array, lat: Array) -> Outcomes:
    def density(area: Array, photo: Array) -> Array:
        shapes = model.shapes(area)
        return hulls.covering(shapes, np.arange(len(area)), lon[photo], lat[photo]) / shapes["km2"]

    choices, masses, found = reading.choices, reading.descent.masses, reading.named.mentions
    densities = np.zeros(choices.open.shape, np.float32)
    own = choices.starts[:-1]
    in_hierarchy = masses.mass * density(masses.area, masses.photo)
    densities[own, HIERARCHY] = np.bincount(masses.photo, in_hierarchy, masses.size)
    densities[own, NOWHERE] = 1 / sphere.SURFACE_KM2
    rows = np.delete(np.arange(len(densities)), own)
    for disc in range(len(DISCS)):
        area = found["area"] - disc * (found["kind"] == TOWN)
        densities[rows, disc] = density(area, found["photo"])
    return Outcomes(choices, densities)


def with_strangers(
    model: Model, reading: Reading, photos: Photos, random: np.random.Generator
) -> Outcomes:
    """Held-out photos, and a few made-up ones from places that the collection has never visited.

    Without these, a collection from one city would teach that no name ever means anywhere else.
    Terse copies of real photos keep it from learning that a photo with few tags is a stranger.
    """
    count = int(photos.size * _STRANGERS * synthetic.insularity(model)) + 1
    local = random.integers(photos.size, size=3 * count)
    made_up = [
        synthetic.strangers(model, count, random),
        (synthetic.terse(reading.terms, local, random), photos.lon[local], photos.lat[local]),
    ]
    parts = [of(model, reading, photos.lon, photos.lat)]
    parts += [of(model, read(model, terms), lon, lat) for terms, lon, lat in made_up]
    starts = offsets(np.concatenate([np.diff(part.choices.starts) for part in parts]))
    columns = map(np.concatenate, zip(*(part.choices[1:] for part in parts), strict=True))
    return Outcomes(Choices(starts, *columns), np.concatenate([part.density for part in parts]))
