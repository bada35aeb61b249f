"""Evidence from located photos: where their terms were used, down an adaptive hierarchy."""

from geodb.methods.tree.source import Source
from geodb.methods.tree.sources.terms import fitting, proposal
from geodb.text import fields

SOURCE = Source(
    inputs=(*fields.TEXT, "people"),
    features=proposal.FEATURES,
    photo_features=proposal.PHOTO_FEATURES,
    propose=proposal.propose,
    clues=proposal.clues,
    fit=fitting.fit,
    derive=fitting.derive,
)
