"""Candidates' extents and their shares as one mass function, which says no more than they do."""

import numpy as np

from geodb.arrays.kernels import Array, kernel, run_of, take_runs
from geodb.belief.estimates import Scored
from geodb.belief.masses import Masses, filled, with_room
from geodb.geometry import hulls, sphere
from geodb.hierarchy.areas import EARTH
from geodb.methods.tree.candidates import Candidates
from geodb.methods.tree.source import EXTENTS
from geodb.training.model import Model

# Smaller masses are not worth a focal area.
_LEAST_MASS = 0.001
# With a smaller share on sufficient candidates, a photo is not placed.
_LEAST_EVIDENCE = 0.2
_AT_HOME = 0.9


def blend(found: Candidates, share: Array, home: int) -> Masses:
    """Most of what is left goes to the area `home`, if that is not the Earth."""
    out = with_room(len(found.limit), len(found.extents.area) + 2 * len(found.limit))
    _blend(found, share, home, out)
    return filled(out)


def coarsen(model: Model, scored: Scored, limit: Array) -> Scored:
    """Move the mass on the hierarchy to each photo's `limit`. A point inside that stays."""
    if not len(photos := np.flatnonzero(limit)):
        return scored
    masses, _, points = scored
    starts, focal = take_runs(masses.starts, photos)
    own = masses.area[focal] > EARTH
    area, spread, points = masses.area.copy(), masses.spread.copy(), points.copy()
    area[focal[own]], spread[focal[own]] = limit[photos][run_of(starts)][own], False
    outlines = model.shapes(limit[photos])
    inside = hulls.covering(outlines, np.arange(len(photos)), *sphere.to_degrees(points[photos]))
    points[photos[~inside]] = outlines["centre"][~inside]
    scored.shapes[focal[own]] = outlines[run_of(starts)[own]]  # Too large to copy for a few.
    return Scored(masses._replace(area=area, spread=spread), scored.shapes, points)


@kernel
def _blend(found: Candidates, share: Array, home: int, out: Masses) -> None:
    """Too light a mass passes to the next area that ends one of its candidate's extents."""
    starts, _, _, bounds, extents, _, sufficient, confirms, _ = found
    (_, given_area, given_mass, given_spread), (out_starts, area, mass, spread) = extents, out
    size = 0
    for photo in range(len(starts) - 1):
        rest = evidence = np.float32(0)
        for row in range(np.uint64(starts[photo]), np.uint64(starts[photo + 1])):
            carried = np.float32(0)
            for k in range(EXTENTS):
                begin, end = np.uint64(bounds[row, k]), np.uint64(bounds[row, k + 1])
                if begin == end:
                    continue
                last, own = end - np.uint64(1), share[row, k]
                for i in range(begin, last):
                    at, part = np.uint64(size), given_mass[i] * own
                    area[at], mass[at], spread[at] = given_area[i], part, given_spread[i]
                    size += part >= _LEAST_MASS
                    carried += part * np.float32(part < _LEAST_MASS)
                carried += given_mass[last] * own
                if given_area[last] != EARTH:
                    evidence += own * np.float32(sufficient[row] | confirms[photo])
                    if carried >= _LEAST_MASS:
                        area[size], spread[size] = given_area[last], given_spread[last]
                        mass[size], size, carried = carried, size + 1, np.float32(0)
            rest += carried
        if evidence < _LEAST_EVIDENCE:
            size, rest = out_starts[photo], np.float32(1)
        elif home != EARTH:
            area[size], mass[size], spread[size] = home, _AT_HOME * rest, False
            size, rest = size + 1, np.float32(1 - _AT_HOME) * rest
        area[size], mass[size], spread[size] = EARTH, rest, False
        size += 1
        out_starts[photo + 1] = size
