"""The hierarchy's masses and the mentions' shares, as one mass function."""

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.belief.masses import Masses
from geodb.gazetteer.toponyms import DISCS, TOWN
from geodb.methods.tree.mixture import ALL_PHOTOS, HIERARCHY, NOWHERE, Choices
from geodb.methods.tree.sources.places.mentions import Shortlist
from geodb.methods.tree.sources.terms.descent import Descent

# Smaller masses are not worth a focal area.
_LEAST = 0.001


def blend(found: Choices, share: Array, named: Shortlist, descent: Descent, nowhere: int) -> Masses:
    """`nowhere` is the area for what is left: the collection's home, or the Earth."""
    room = len(descent.masses.area) + share.size + 2 * len(found.starts)
    out = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, bool)
    starts = _blend(found.starts, share, named.mentions, *descent.masses, nowhere, *out)
    return Masses(starts, *(column[: starts[-1]] for column in out))


@kernel
def _blend(
    starts: Array,
    share: Array,
    mentions: Array,
    tree_starts: Array,
    tree_area: Array,
    tree_mass: Array,
    tree_spread: Array,
    nowhere: int,
    area: Array,
    mass: Array,
    spread: Array,
) -> Array:
    out_starts, size = np.zeros(len(starts), np.int64), 0
    for photo in range(len(starts) - 1):
        own, thin, rest = share[starts[photo]], 0.0, share[starts[photo], NOWHERE]
        for i in range(tree_starts[photo], tree_starts[photo + 1]):
            area[size], spread[size] = tree_area[i], tree_spread[i]
            mass[size] = tree_mass[i] * own[HIERARCHY]
            if mass[size] >= _LEAST and area[size] != ALL_PHOTOS:
                size += 1
            else:
                thin += mass[size]
        if thin >= _LEAST:
            area[size], mass[size], spread[size] = ALL_PHOTOS, thin, False
            size += 1
        else:
            rest += thin
        for row in range(starts[photo] + 1, starts[photo + 1]):
            m, carried = mentions[row - photo - 1], 0.0
            discs = len(DISCS) if m["kind"] == TOWN else 1
            for disc in range(discs):
                carried += share[row, disc]
                if carried >= _LEAST:
                    area[size], mass[size] = m["area"] - disc, carried
                    spread[size] = m["kind"] == TOWN
                    size, carried = size + 1, 0.0
            rest += carried
        if nowhere and size > out_starts[photo]:
            area[size], mass[size], spread[size] = nowhere, 0.9 * rest, False
            size, rest = size + 1, 0.1 * rest
        area[size], mass[size], spread[size] = 0, rest, False
        size += 1
        out_starts[photo + 1] = size
    return out_starts
