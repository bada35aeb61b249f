"""The sources of evidence, in the order in which they propose. `places` builds on the first."""

from geodb.methods.tree.sources import places, terms

SOURCES = [terms.SOURCE, places.SOURCE]
