"""Statistics count voices, so that no one's uploads outvote everyone else's.

A voice is an owner. Where owners are unknown, or too few to hold some out, photos that look like
one outing stand in for one: those of one day, or else those with the same terms.
"""

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.training.runs import Part

_ENOUGH_OWNERS = 20


def guessed(owner: Array) -> Array:
    """Which photos' voices are not their owners."""
    return (owner < 0) | (np.count_nonzero(np.bincount(owner[owner >= 0])) < _ENOUGH_OWNERS)


def assign(owner: Array, day: Array, signature: Array) -> Array:
    known = ~guessed(owner)
    outing = np.where(day >= 0, day.astype(np.uint64), signature)
    outing = np.unique(outing[~known], return_inverse=True)[1]
    voice = owner.astype(np.int32)
    voice[~known] = outing + owner.max(initial=0) + 1
    return np.unique(voice, return_inverse=True)[1].astype(np.int32)


@kernel
def signatures(uses: Part) -> Array:
    """A number that is equal for photos with the same terms, in whatever order."""
    term, starts = uses
    out = np.zeros(len(starts) - 1, np.uint64)
    for photo in range(len(out)):
        for i in range(starts[photo], starts[photo + 1]):
            mixed = np.uint64(term[i] + 1) * np.uint64(0x9E3779B97F4A7C15)
            out[photo] += (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return out
