"""Two rules that keep an estimate from saying more than the photo's terms do."""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, run_of, take_runs
from geodb.belief.estimates import Scored
from geodb.gazetteer.toponyms import TOWN
from geodb.geometry import hulls, sphere
from geodb.hierarchy.areas import EARTH
from geodb.methods.tree.mixture import HIERARCHY, NOWHERE
from geodb.methods.tree.reading import Reading
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.training.model import Model

# Below these, a photo's terms say too little to place it.
_LEAST_INFORMATION, _LEAST_INFORMATION_WORLDWIDE = 0.08, 0.5
_LEAST_EVIDENCE = 0.2
_FEW_LEAVES = 4
_WORLDWIDE = (500_000 / sphere.RADIUS_M) ** 2
_CREDIBLE = 3.0


def abstaining(model: Model, reading: Reading, share: Array) -> Array:
    """The shares, with everything left to nowhere if neither photos nor names say enough."""
    terms, names, down, named, choices = reading
    spread = 1 - np.sum(model.derived["known.homes"][EVERYONE] ** 2)
    least = _LEAST_INFORMATION_WORLDWIDE if spread > _WORLDWIDE else _LEAST_INFORMATION
    # Where all photos are in a few spots, no term can tell much more than that it is known.
    moved = (down.information > least) | (model.derived["leaves"] <= _FEW_LEAVES)
    informed = moved & _has_telling_term(terms.starts, names.row, model.derived["idle"])
    return _abstaining(choices.starts, share, informed, choices.near, named.mentions)


def within_territories(model: Model, reading: Reading, scored: Scored) -> Scored:
    """A photo that names only territories is in the smallest: `japan` is not Tokyo.

    The hierarchy's mass moves there. The point stays where it is, if that is inside.
    """
    territory = _lone_territory(reading.terms.starts, reading.names.row, *reading.named)
    if not len(photos := np.flatnonzero(territory)):
        return scored
    masses, _, points = scored
    starts, focal = take_runs(masses.starts, photos)
    own = masses.area[focal] > EARTH
    area, spread, points = masses.area.copy(), masses.spread.copy(), points.copy()
    area[focal[own]], spread[focal[own]] = territory[photos][run_of(starts)][own], False
    outlines = model.shapes(territory[photos])
    inside = hulls.covering(outlines, np.arange(len(photos)), *sphere.to_degrees(points[photos]))
    points[photos[~inside]] = outlines["centre"][~inside]
    scored.shapes[focal[own]] = outlines[run_of(starts)[own]]  # Too large to copy for a few.
    return Scored(masses._replace(area=area, spread=spread), scored.shapes, points)


@kernel
def _has_telling_term(starts: Array, row: Array, idle: Array) -> Array:
    has = np.zeros(len(starts) - 1, np.bool_)
    for photo in range(len(has)):
        for i in range(starts[photo], starts[photo + 1]):
            if row[i] >= 0 and not idle[row[i]]:
                has[photo] = True
                break
    return has


@kernel
def _abstaining(
    starts: Array, share: Array, informed: Array, near: Array, mentions: Array
) -> Array:
    out = share.copy()
    for photo in range(len(informed)):
        own, counts = starts[photo], informed[photo]
        for row in range(own + 1, own if counts else starts[photo + 1]):
            counts |= near[row] > 0.3 and mentions[row - photo - 1]["strength"] > _CREDIBLE
        if 1 - share[own, NOWHERE] - share[own, HIERARCHY] * (not counts) < _LEAST_EVIDENCE:
            out[own : starts[photo + 1]] = 0
            out[own, NOWHERE] = 1
    return out


@kernel
def _lone_territory(term_starts: Array, row: Array, starts: Array, mentions: Array) -> Array:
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
    plain = m["kind"] < TOWN and m["behind"] <= 0 and m["strength"] > _CREDIBLE
    if not plain or m["everyday"] or m["partial"]:
        return False
    for j in range(first, end):
        city = mentions[j]["kind"] >= TOWN and mentions[j]["behind"] < 1.5
        if city and mentions[j]["occurrence"] == m["occurrence"]:
            return False
    return True
