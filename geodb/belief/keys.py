"""Three integers for each photo, by which an index finds every photo that a query can return.

If areas with a share t of the mass meet a region, then the region's box meets the box that runs
from the t-quantile of the areas' west edges to the (1 - t)-quantile of their east edges, and
likewise from south to north. A key names the least power of two that is as large as that box, and
the cell of its south-west corner in a grid a quarter as coarse. `geodb._key_ranges` lists the keys
that a region can meet.
"""

import numpy as np

from geodb.arrays.kernels import Array, Number, inline, kernel
from geodb.belief.packing import MASS_UNITS
from geodb.geometry.hulls import EAST, NORTH, SOUTH, UNITS_PER_DEGREE, WEST

# Complete for belief >= 1/2, for any measure >= 1/2, and for probability >= 3/32 without the Earth.
BELIEF, PLAUSIBILITY, PROBABILITY = 0, 1, 2
_NEEDED = (MASS_UNITS // 2, MASS_UNITS // 2, 3 * MASS_UNITS // 32)
# A box of grade g is at most 2^(g - 5) degrees across. No cell is smaller than that of grade 0.
_FINEST_SHIFT = 9
_EDGES = (WEST, EAST, SOUTH, NORTH)


@kernel
def of(starts: Array, packed: Array, shapes: Array) -> Array:
    """A row of keys for each photo; -1 where no region can reach the key's threshold."""
    keys = np.full((len(starts) - 1, 3), -1, np.int32)
    reach, units = np.empty(len(packed), np.int32), np.empty((3, len(packed)), np.int32)
    box = np.empty((3, 4), np.int64)
    for photo in range(len(keys)):
        first, size = starts[photo], starts[photo + 1] - starts[photo]
        total = 0
        for i in range(size):
            earth = packed[first + i]["code"] >> 1 == 0
            units[PLAUSIBILITY, i] = packed[first + i]["units"]
            units[BELIEF, i] = units[PROBABILITY, i] = 0 if earth else packed[first + i]["units"]
            total += units[BELIEF, i]
        for edge in range(4):
            for i in range(size):
                footprint = shapes[first + i]["hulls"]
                reach[i] = max(footprint[0, _EDGES[edge]], footprint[1, _EDGES[edge]])
            for key in range(3):
                box[key, edge] = _farthest(reach, units[key], size, _NEEDED[key])
        for key in range(3):
            if key == PLAUSIBILITY or total >= _NEEDED[key]:
                keys[photo, key] = _cell(-box[key, 0], box[key, 1], -box[key, 2], box[key, 3])
    return keys


@inline
def _farthest(reach: Array, units: Array, size: int, needed: int) -> Number:
    """How far areas with `needed` units reach, rounded up to the finest grid, by bisection."""
    low, high = np.int32(2**20), np.int32(-(2**20))
    for i in range(size):
        low, high = min(low, reach[i] >> _FINEST_SHIFT), max(high, reach[i] >> _FINEST_SHIFT)
    while low < high:
        middle = (low + high + 1) >> 1
        bound, held = np.int32(middle << _FINEST_SHIFT), np.int32(0)
        for i in range(size):
            held += units[i] if reach[i] >= bound else np.int32(0)
        low, high = (middle, high) if held >= needed else (low, middle - 1)
    return (low + 1) << _FINEST_SHIFT


@inline
def _cell(west: int, east: int, south: int, north: int) -> int:
    grade = 0
    while max(east - west, north - south) > 1 << (_FINEST_SHIFT + grade):
        grade += 1
    shift = _FINEST_SHIFT + max(grade - 2, 0)
    column = max(west + 180 * UNITS_PER_DEGREE, 0) >> shift
    row = max(south + 90 * UNITS_PER_DEGREE, 0) >> shift
    return grade << 27 | row << 14 | column
