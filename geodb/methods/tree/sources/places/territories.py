"""A photo that names only territories is in the smallest of them: `japan` is not Tokyo."""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.gazetteer.toponyms import TOWN
from geodb.methods.tree.sources.places.mentions import CREDIBLE


@kernel
def lone(term_starts: Array, row: Array, starts: Array, mentions: Array) -> Array:
    """The smallest territory of each photo whose known terms all name one, or else 0."""
    area, other = np.zeros(len(starts) - 1, np.int32), row >= 0
    for photo in range(len(area)):
        first, end, radius = starts[photo], starts[photo + 1], np.inf
        for i in range(first, end):
            other[mentions[i]["occurrence"]] |= (mentions[i]["kind"] >= TOWN) & (
                not mentions[i]["everyday"]
            )
        for i in range(first, end):
            if _names_territory(mentions, i, first, end):
                other[mentions[i]["occurrence"]] = False
                if mentions[i]["radius"] < radius:
                    area[photo], radius = mentions[i]["area"], mentions[i]["radius"]
        for i in range(term_starts[photo], term_starts[photo + 1] if area[photo] else 0):
            area[photo] *= not other[i]
    return area


@inline
def _names_territory(mentions: Array, i: int, first: int, end: int) -> bool:
    """Whether a mention is plainly of a territory, by a name that no city shares."""
    m = mentions[i]
    plain = m["kind"] < TOWN and m["behind"] <= 0 and m["strength"] > CREDIBLE
    if not plain or m["everyday"] or m["partial"]:
        return False
    for j in range(first, end):
        city = mentions[j]["kind"] >= TOWN and mentions[j]["behind"] < 1.5
        if city and mentions[j]["occurrence"] == m["occurrence"]:
            return False
    return True
