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

# An area's verdict packs the 32nds of its mass that count for each measure into one integer.
# The lanes are wide enough that one multiplication and one sum give all three measures.
_LANES = np.array([0, 21, 42])
_WHOLE = MASS_UNITS * 32


def measures(focal: NDArray[Any], starts: NDArray[Any], verdicts: NDArray[Any]) -> NDArray[Any]:
    """Belief, plausibility and probability for each photo, given a verdict for each code."""
    sums = np.add.reduceat(verdicts.take(focal["code"]) * focal["units"], starts)
    return (sums[:, None] >> _LANES & (2**21 - 1)) / _WHOLE
