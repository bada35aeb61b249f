"""Mass functions for a batch of photos, and their stored form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets, run_of, take_runs
from geodb.belief.packing import FOCAL, MASS_UNITS
from geodb.hierarchy.areas import EARTH


class Masses(NamedTuple):
    """Photo i's focal areas are `starts[i]:starts[i + 1]`, and their masses sum to 1.

    Mass that is `spread` is shared among its area's sample points. Other mass is uncommitted: it
    says only that the photo is somewhere in the area. A photo without evidence has one focal area,
    the Earth. Negative areas are discs around the gazetteer's towns.
    """

    starts: Array
    area: Array
    mass: Array
    spread: Array

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def photo(self) -> Array:
        return run_of(self.starts)

    @property
    def placed(self) -> Array:
        return (np.diff(self.starts) > 1) | (self.area[self.starts[:-1]] != EARTH)

    def take(self, photos: Array) -> "Masses":
        starts, focal = take_runs(self.starts, photos)
        return Masses(starts, self.area[focal], self.mass[focal], self.spread[focal])


def of(starts: Array, area: Array, mass: Array, spread: Array) -> Masses:
    """Masses in the types that the kernels are compiled for."""
    return Masses(
        starts.astype(np.int64, copy=False),
        area.astype(np.int32, copy=False),
        mass.astype(np.float32, copy=False),
        spread.astype(bool, copy=False),
    )


def with_room(photos: int, entries: int) -> Masses:
    """For a kernel to fill, and `filled` to trim."""
    columns = (np.empty(entries, kind) for kind in (np.int32, np.float32, bool))
    return Masses(np.zeros(photos + 1, np.int64), *columns)


def filled(masses: Masses) -> Masses:
    return Masses(masses.starts, *(column[: masses.starts[-1]] for column in masses[1:]))


def join(parts: Sequence[Masses]) -> Masses:
    starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    return Masses(starts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def pack(masses: Masses) -> Array:
    """Six bytes for each focal area. Rounding the running sum keeps each photo's total exact."""
    packed = np.empty(len(masses.area), FOCAL)
    _pack(*masses, packed)
    return packed


@inline
def _units(cumulative: float, total: float) -> int:
    return int(cumulative / total * MASS_UNITS + 0.5)


@kernel
def _pack(starts: Array, area: Array, mass: Array, spread: Array, packed: Array) -> None:
    for photo in range(len(starts) - 1):
        total = cumulative = 0.0
        for i in range(starts[photo], starts[photo + 1]):
            total += mass[i]
        given = 0
        for i in range(starts[photo], starts[photo + 1]):
            cumulative += mass[i]
            units = _units(cumulative, total) - given
            packed[i]["code"], packed[i]["units"] = 2 * area[i] + spread[i], units
            given += units
