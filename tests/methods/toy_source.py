"""A third source of evidence, whole: an owner's photos are in the town that the owner is named for.

docs/architecture.md takes this as its example.
"""

import numpy as np

from geodb.arrays.kernels import offsets
from geodb.belief import masses
from geodb.gazetteer.toponyms import DISCS
from geodb.methods.tree.source import EXTENTS, Proposal, Source
from geodb.text import lexicon
from geodb.text.batch import Clue
from geodb.text.terms import Vocabulary, squeeze


def propose(model, batch, earlier):
    world, owners = model.world, Vocabulary.of([*map(squeeze, batch.column("owner"))])
    name = lexicon.find(world.slots, owners.hashes())
    town = world.bearers[world.starts[name[name >= 0]]]
    discs = (-1 - len(DISCS) * town[:, None] - np.arange(EXTENTS)).ravel()
    each = np.ones(len(discs))
    return Proposal(
        starts=offsets(name >= 0),
        extents=masses.of(np.arange(len(discs) + 1), discs, each, each),
        features=np.ones((len(town), 1)),
        prior=3.0,
    )


def clues(model, batch, proposal):
    return [Clue("owner", None if proposal.starts[1] else "names no town")]


SOURCE = Source(inputs=("owner",), features=("is_owners_town",), propose=propose, clues=clues)
