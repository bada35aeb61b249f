"""Combining the levels of a hierarchy by three rules, and deciding by three measures.

Van Laere et al., sections 4.3 and 5.1. The frame of discernment is the set of leaves.
"""

from typing import Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets
from geodb.belief.masses import Masses
from geodb.hierarchy.areas import Hierarchy, common_ancestor
from geodb.hierarchy.strata import COARSEST, UNIVERSE

Rule = Literal["dempster", "yager", "dubois-prade"]
RULES: tuple[Rule, ...] = ("dempster", "yager", "dubois-prade")

# Unions multiply at every level. Forming none lighter than this bounds their number.
LIGHTEST_UNION = 1e-4


class Sources(NamedTuple):
    """One mass function for each photo and level, as `[photo, level, k]`, the coarsest first.

    Masses of 0 pad each row at its end. What a row leaves over is the universe's.
    """

    area: Array
    mass: Array


class Combined(NamedTuple):
    """Photo i's focal sets are rows `starts[i]:starts[i + 1]`: disjoint areas, padded with -1."""

    starts: Array
    members: Array
    mass: Array


def discount(sources: Sources, delta: float) -> Sources:
    return Sources(sources.area, sources.mass * delta)


def combine(
    hierarchy: Hierarchy, sources: Sources, rule: Rule, lightest: float = LIGHTEST_UNION
) -> Combined:
    """Equations 10, 12 to 14, and 15. Total conflict under Dempster's rule leaves ignorance."""
    if rule == "dubois-prade":
        return _dubois_prade(hierarchy, sources, lightest)
    starts, area, mass = _conjoin(hierarchy.parent, *sources, rule == "dempster")
    return Combined(starts, area.reshape(-1, 1), mass)


def on_areas(hierarchy: Hierarchy, combined: Combined) -> Masses:
    """Each union's mass moves to the least area that holds it. An area may be listed twice."""
    area = combined.members[:, 0].copy()
    if combined.members.shape[1] > 1:
        area = _enclosing(hierarchy.parent, hierarchy.last, combined.members)
    return Masses(combined.starts, area, combined.mass, hierarchy.last[area] == area)


def choose(hierarchy: Hierarchy, combined: Combined) -> tuple[Array, Array]:
    """Equations 16 to 18: the best area and its measure, as `[photo, level, measure]`."""
    shape = len(combined.starts) - 1, hierarchy.level.max() + 1, 3
    area, value = np.zeros(shape, np.int32), np.full(shape, -1.0)
    tree = hierarchy.parent, hierarchy.last, hierarchy.subtree_sums(hierarchy.is_leaf)
    _choose(tree, hierarchy.level, combined, area, value)
    return area[:, COARSEST:], value[:, COARSEST:]


@kernel
def _conjoin(parent: Array, area: Array, mass: Array, normalise: bool) -> tuple:
    """An area survives if each coarser level names its ancestor or the universe, and each finer
    level the universe. So no pair of focal sets is ever listed."""
    photos, levels, width = area.shape
    starts = np.zeros(photos + 1, np.int64)
    focal, out = np.empty(area.size + photos, np.int32), np.empty(area.size + photos)
    own, rest = np.zeros(len(parent)), np.empty(levels)
    size = 0
    for photo in range(photos):
        for level in range(levels):
            left = 1.0
            for k in range(width):
                own[area[photo, level, k]] += mass[photo, level, k]
                left -= mass[photo, level, k]
            rest[level] = max(left, 0.0)
        finer, total = 1.0, 0.0
        for level in range(levels - 1, -1, -1):
            for k in range(width):
                above, product = area[photo, level, k], mass[photo, level, k] * finer
                for coarser in range(level - 1 if product > 0 else -1, -1, -1):
                    above = parent[above]
                    product *= own[above] + rest[coarser]
                if product > 0:
                    focal[size], out[size] = area[photo, level, k], product
                    size, total = size + 1, total + product
            for k in range(width):
                own[area[photo, level, k]] = 0
            finer *= rest[level]
        scale = 1 / (total + finer) if normalise and total > 0 else 1.0
        for i in range(starts[photo], size):
            out[i] *= scale
        focal[size], out[size] = UNIVERSE, max(1 - total * scale, 0.0)
        size += 1
        starts[photo + 1] = size
    return starts, focal[:size], out[:size]


def _dubois_prade(hierarchy: Hierarchy, sources: Sources, lightest: float) -> Combined:
    _, levels, width = sources.area.shape
    room = 1 + int(min((width + 1) ** levels, levels * (width + 1 / max(lightest, 1e-300))))
    members, mass = np.empty((room, levels), np.int32), np.empty(room)
    all_members, all_mass = [members[:0]], [mass[:0]]
    for area, share in zip(*sources, strict=True):
        size = _chain(hierarchy.last, area, share, lightest, members, mass)
        all_members.append(members[:size].copy())
        all_mass.append(mass[:size].copy())
    starts = offsets([len(one) for one in all_mass[1:]])
    return Combined(starts, np.concatenate(all_members), np.concatenate(all_mass))


@kernel
def _chain(
    last: Array, area: Array, share: Array, lightest: float, sets: Array, mass: Array
) -> int:
    """Equation 15 from the finest level to the coarsest. Row 0 is the universe.

    A set too light to form leaves its mass on a set that holds it: its source, or the universe.
    """
    levels, size = len(area), 1
    for j in range(levels):
        sets[0, j] = -1 if j else UNIVERSE
    mass[0] = 1.0
    for level in range(levels - 1, -1, -1):
        for row in range(size):
            whole = mass[row]
            for k in range(area.shape[1]):
                other, product = area[level, k], whole * share[level, k]
                if product <= 0:
                    break
                count = inside = 0
                while row and count < levels and sets[row, count] >= 0:
                    inside += other <= sets[row, count] <= last[other]
                    count += 1
                if inside and (inside == count or product < lightest):
                    continue
                mass[row] = max(mass[row] - product, 0.0)
                if row and product < lightest:
                    mass[0] += product
                    continue
                _meet_or_join(sets[row], count, other, last[other], inside > 0, sets[size])
                mass[size] = product
                size += 1
    return size


@inline
def _meet_or_join(members: Array, count: int, other: int, end: int, meet: bool, out: Array) -> None:
    size = 0
    for j in range(count):
        if not meet or other <= members[j] <= end:
            out[size] = members[j]
            size += 1
    for j in range(size, len(out)):
        out[j] = other if j == size and not meet else -1


@inline
def _holder(parent: Array, last: Array, members: Array) -> int:
    holder = members[0]
    for member in members:
        if member >= 0:
            holder = common_ancestor(parent, last, holder, member)
    return holder


@kernel
def _enclosing(parent: Array, last: Array, members: Array) -> Array:
    out = np.empty(len(members), np.int32)
    for row in range(len(out)):
        out[row] = _holder(parent, last, members[row])
    return out


# After the three measures: the mass of sets that hold the area, that mass per leaf, and the last
# set to have counted for the area's plausibility.
_BELIEF, _PLAUSIBILITY, _PROBABILITY, _AROUND, _PER_LEAF, _SEEN, _COLUMNS = range(7)


@kernel
def _measure(
    parent: Array, last: Array, leaves: Array, members: Array, mass: Array, table: Array
) -> None:
    table.fill(0)
    for row in range(len(mass)):
        size = 0
        for member in members[row]:
            size += leaves[member] if member >= 0 else 0
        for member in members[row]:
            if member < 0:
                break
            table[member, _AROUND] += mass[row]
            table[member, _PER_LEAF] += mass[row] / size
            area = parent[member]
            while area >= 0:
                table[area, _PROBABILITY] += mass[row] * leaves[member] / size
                table[area, _PLAUSIBILITY] += mass[row] * (table[area, _SEEN] <= row)
                table[area, _SEEN], area = row + 1, parent[area]
        area = _holder(parent, last, members[row])
        while area >= 0:
            table[area, _BELIEF] += mass[row]
            area = parent[area]
    for area in range(1, len(table)):
        above = np.uint32(parent[area])
        table[area, _AROUND] += table[above, _AROUND]
        table[area, _PER_LEAF] += table[above, _PER_LEAF]
        table[area, _PLAUSIBILITY] += table[area, _AROUND]
        table[area, _PROBABILITY] += table[area, _PER_LEAF] * leaves[area]
        if leaves[area] == leaves[above]:  # An only child is the same set as its parent.
            table[area, _BELIEF] = table[above, _BELIEF]


@kernel
def _choose(tree: tuple, level: Array, combined: Combined, chosen: Array, value: Array) -> None:
    (parent, last, leaves), (starts, members, mass) = tree, combined
    table = np.empty((len(parent), _COLUMNS))
    for photo in range(len(starts) - 1):
        first, end = starts[photo], starts[photo + 1]
        _measure(parent, last, leaves, members[first:end], mass[first:end], table)
        areas, values = chosen[photo], value[photo]
        for area in range(len(parent)):
            depth = np.uint32(level[area])
            for measure in range(3):
                if table[area, measure] > values[depth, measure]:
                    areas[depth, measure], values[depth, measure] = area, table[area, measure]
