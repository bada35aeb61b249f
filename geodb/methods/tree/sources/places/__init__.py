"""Evidence from place names: the gazetteer's, and those of the user's own places."""

from geodb.methods.tree.source import Source
from geodb.methods.tree.sources.places import fitting, proposal, synthetic
from geodb.text import fields

SOURCE = Source(
    inputs=(*fields.TEXT, "people"),
    features=proposal.FEATURES,
    photo_features=proposal.PHOTO_FEATURES,
    propose=proposal.propose,
    clues=proposal.clues,
    fit=fitting.fit,
    derive=fitting.derive,
    examples=synthetic.examples,
)
