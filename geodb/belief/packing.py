"""The stored form of a mass function, and its three measures in exact integer arithmetic.

This is all that a query imports, so it needs NumPy alone. `sql/40_measures.sql` does the same
sums for servers without PL/Python.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# `code` is twice the area's id, plus 1 if its mass is spread.
FOCAL = np.dtype([("code", "<i4"), ("units", "<u2")])
MASS_UNITS = 2**15
MEASURES = ("belief", "plausibility", "probability")
WHOLE_SHARE = 32

_LANE_BITS = 21


def coefficient(share: NDArray[Any], spread: NDArray[Any] | bool) -> NDArray[Any]:
    """The 32nds of an area's mass that count for each measure, in three lanes of one integer.

    `share` is the 32nds of its sample that lie in the region, or -1 if they do not even meet.
    The lanes are wide enough that one sum of coefficient times units gives all three measures.
    """
    belief = np.where(spread | (share == WHOLE_SHARE), share, 0)
    lanes = belief | WHOLE_SHARE << _LANE_BITS | share.astype(np.int64) << 2 * _LANE_BITS
    return np.where(share < 0, 0, lanes)


def value(sums: NDArray[Any], lane: int) -> NDArray[Any]:
    """One of `MEASURES`, from sums of coefficient times units."""
    return (sums >> lane * _LANE_BITS & (1 << _LANE_BITS) - 1) / (MASS_UNITS * WHOLE_SHARE)
