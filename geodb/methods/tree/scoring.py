"""From a reading of a photo's terms to its mass function and its point."""

import numpy as np

from geodb.arrays.kernels import Array
from geodb.belief import points, rescaling
from geodb.belief.estimates import Scored
from geodb.hierarchy.areas import EARTH
from geodb.methods.tree import blending, mixture
from geodb.methods.tree.reading import Reading, read
from geodb.methods.tree.sources.places import territories
from geodb.methods.tree.sources.terms.descent import Descent
from geodb.text.terms import CAPTION, Terms
from geodb.training.model import Model

# How many times less likely a place is for being outside the collection's home, or in a caption.
_ABROAD = 30.0
_IN_CAPTION = 2.0


def score(model: Model, terms: Terms) -> Scored:
    return conclude(model, read(model, terms))


def conclude(model: Model, reading: Reading) -> Scored:
    _, _, down, named, choices = reading
    if home := int(model.parameters.get("home", EARTH)):
        down = _mostly_at_home(model, down)
    share = mixture.shares(choices, model.parameters["mixture"], _penalties(reading, home))
    masses = blending.blend(choices, territories.abstaining(model, reading, share), named, down, home)
    shapes = model.shapes(masses.area)
    scored = Scored(masses, shapes, points.best(masses, shapes))
    scored = territories.within_territories(model, reading, scored)
    return rescaling.apply(scored, model.parameters["tilt"])


def _penalties(reading: Reading, home: int) -> Array:
    """For each row of choices, in log-odds."""
    found, penalty = reading.named.mentions, np.zeros(len(reading.choices.rows), np.float32)
    rows = np.arange(1, len(found) + 1) + found["photo"]
    penalty[rows] = np.log(_IN_CAPTION) * (
        reading.terms.found["field"][found["occurrence"]] == CAPTION
    )
    if home:
        penalty[rows] += np.log(_ABROAD) * ~found["at_home"]
    return penalty


def _mostly_at_home(model: Model, down: Descent) -> Descent:
    masses = down.masses
    at_home = np.isin(masses.area, model.parameters["home_areas"])
    mass = masses.mass * np.where(at_home, 1, 1 / _ABROAD)
    mass /= np.bincount(masses.photo, mass, masses.size)[masses.photo]
    return down._replace(masses=masses._replace(mass=mass.astype(np.float32)))
