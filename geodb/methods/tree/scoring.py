"""From a batch of photos to their mass functions and points, whatever the sources."""

from geodb.arrays.kernels import Array
from geodb.belief import points, rescaling
from geodb.belief.estimates import Scored
from geodb.hierarchy.areas import EARTH
from geodb.methods.tree import blending, candidates, mixture
from geodb.methods.tree.candidates import Candidates
from geodb.methods.tree.source import Proposal
from geodb.methods.tree.sources import SOURCES
from geodb.text.batch import Batch, Clue
from geodb.training.model import Model


def derive(model: Model) -> dict[str, Array]:
    for source in SOURCES:
        model = source.ready(model)
    return model.derived


def evidence(model: Model, batch: Batch) -> Candidates:
    return candidates.merge(SOURCES, _proposals(model, batch))


def conclude(model: Model, found: Candidates) -> Scored:
    weights = mixture.weights_of(model.parameters, candidates.feature_names(SOURCES))
    home = int(model.parameters.get("home", EARTH))
    masses = blending.blend(found, mixture.shares(found, weights), home)
    shapes = model.shapes(masses.area)
    scored = blending.coarsen(
        model, Scored(masses, shapes, points.best(masses, shapes)), found.limit
    )
    return rescaling.apply(scored, model.parameters["rescaling"])


def clues(model: Model, batch: Batch) -> list[Clue]:
    pairs = zip(SOURCES, _proposals(model, batch), strict=True)
    return [clue for source, proposal in pairs for clue in source.clues(model, batch, proposal)]


def _proposals(model: Model, batch: Batch) -> list[Proposal]:
    proposals: list[Proposal] = []
    for source in SOURCES:
        proposals.append(source.propose(model, batch, proposals))
    return proposals
