"""One candidate for each photo: where its terms put it among the training photos, or elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array, kernel, quick_log
from geodb.belief.masses import Masses
from geodb.geometry.sphere import RADIUS_M
from geodb.hierarchy.areas import EARTH
from geodb.methods.tree.source import ABROAD, EXTENTS, Proposal, as_matrix, feature_type
from geodb.methods.tree.sources.terms import descent, matching
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.methods.tree.sources.terms.descent import ALL_PHOTOS, Descent
from geodb.methods.tree.sources.terms.forks import Forks
from geodb.methods.tree.sources.terms.matching import Matches
from geodb.methods.tree.sources.terms.routes import Routes
from geodb.text.batch import Batch, Clue
from geodb.text.terms import TAG, WHOLE, Terms
from geodb.training.model import Model

FEATURES = ("is_hierarchy",)
PHOTO_FEATURES = (
    "words", "has_hierarchy", "elsewhere", "information", "tightness", "unknown", "voices",
    "extent",
)  # fmt: skip
CITY = 15_000 / RADIUS_M

_OF_PHOTO = feature_type(PHOTO_FEATURES)
# Below these, a photo's terms say too little to place it.
_LEAST_INFORMATION, _LEAST_INFORMATION_WORLDWIDE = 0.08, 0.5
_WORLDWIDE = (500_000 / RADIUS_M) ** 2
_FEW_LEAVES = 4


class Details(NamedTuple):
    matches: Matches
    descent: Descent


def propose(model: Model, batch: Batch, earlier: Sequence[Proposal]) -> Proposal:
    derived, terms = model.derived, batch.terms
    matches, forks = matching.match(model, terms), cache.restore("forks", Forks, derived)
    routes = cache.restore("routes", Routes, derived)
    found = descent.descend(matching.bags(terms, matches.row), model.terms, forks, routes)
    features = np.zeros(batch.size, _OF_PHOTO)
    known = derived["generic"], derived["centres"], derived["term_voices"]
    specific = _describe(terms, matches.row, found, known, features)
    return Proposal(
        np.arange(batch.size + 1),
        _mostly_at_home(model, found.extents) if "home" in model.parameters else found.extents,
        np.ones((batch.size, 1), np.float32),
        as_matrix(features),
        sufficient=specific & _informative(model, found.information),
        details=Details(matches, found),
    )


def clues(model: Model, batch: Batch, proposal: Proposal) -> list[Clue]:
    return list(map(Clue, np.flatnonzero(proposal.details.matches.row >= 0).tolist()))


def _informative(model: Model, information: Array) -> Array:
    spread = 1 - np.sum(model.derived["term_means"][EVERYONE] ** 2)
    least = _LEAST_INFORMATION_WORLDWIDE if spread > _WORLDWIDE else _LEAST_INFORMATION
    # Where all photos are in a few spots, no term can tell much more than that it is known.
    return (information > least) | (model.derived["leaves"] <= _FEW_LEAVES)


def _mostly_at_home(model: Model, extents: Masses) -> Masses:
    abroad = ~np.isin(extents.area, model.parameters["home_areas"]) & (extents.area != EARTH)
    mass, extent = extents.mass / np.where(abroad, ABROAD, 1), extents.photo
    return extents._replace(mass=(mass / np.bincount(extent, mass)[extent]).astype(np.float32))


@kernel
def _describe(terms: Terms, row: Array, down: Descent, known: tuple, features: Array) -> Array:
    """Fill in the features, and return which photos have a known term that is not generic."""
    (term_starts, found, _), (generic, centres, voices) = terms, known
    (starts, area, mass, _), elsewhere, information = down
    specific = np.zeros(len(features), np.bool_)
    for photo in range(len(features)):
        own, first, end = features[photo], starts[EXTENTS * photo], starts[EXTENTS * photo + 1]
        words = unknown = 0
        for i in range(term_starts[photo], term_starts[photo + 1]):
            unit = (
                found[i]["edges"] == WHOLE if found[i]["field"] == TAG else found[i]["words"] == 1
            )
            words += unit
            unknown += unit and row[i] == -1
        for i in range(term_starts[photo], term_starts[photo + 1]):
            if row[i] >= 0 and not generic[row[i]]:
                specific[photo] = True
                break
        tight = np.float32(0)
        for i in range(first, end):
            tight += mass[i] * np.float32(CITY**2) / (np.float32(CITY**2) + centres[area[i], 3])
        own["words"] = quick_log(1 + words) - 2
        if end > first:
            own["has_hierarchy"], own["tightness"] = 1, tight
            own["elsewhere"] = max(min(elsewhere[photo], 0), -12) / 4 + 1
            own["information"] = np.sqrt(max(information[photo], 0)) - 1
            own["unknown"] = unknown / max(words, 1)
            own["voices"] = quick_log(voices[EVERYONE]) / 3 - 2
            own["extent"] = quick_log(centres[ALL_PHOTOS, 3] + 1e-9) / 8 + 1
    return specific
