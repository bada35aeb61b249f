"""All sources' proposals for a batch, as one table of candidates in order of photo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel
from geodb.belief import masses
from geodb.belief.masses import Masses
from geodb.methods.tree.source import EXTENTS, Proposal, Source


class Candidates(NamedTuple):
    """Photo i's candidates are `starts[i]:starts[i + 1]`. Most fields are as in a `Proposal`.

    Extent k of candidate c is the entries `bounds[c, k]:bounds[c, k + 1]` of `extents`.
    """

    starts: Array
    features: Array
    prior: Array
    bounds: Array
    extents: Masses
    penalty: Array
    sufficient: Array
    confirms: Array
    limit: Array


def feature_names(sources: Sequence[Source]) -> list[str]:
    """The columns of `Candidates.features`. A candidate has 0 for other sources' own."""
    names = [name for source in sources for name in source.photo_features]
    return names + [name for source in sources for name in source.features]


def merge(sources: Sequence[Source], proposals: Sequence[Proposal]) -> Candidates:
    starts, names = np.sum([one.starts for one in proposals], axis=0), feature_names(sources)
    photos, count = len(starts) - 1, starts[-1]
    widths = np.cumsum([0, *(len(source.photo_features) for source in sources)])
    shared = np.empty((photos, widths[-1]), np.float32)
    for begin, end, one in zip(widths, widths[1:], proposals, strict=False):
        shared[:, begin:end] = one.photo_features
    found = Candidates(
        starts,
        features=np.zeros((count, len(names)), np.float32),
        prior=np.empty(count, np.float32),
        bounds=np.empty((count, EXTENTS + 1), np.int64),
        extents=masses.join([one.extents for one in proposals]),
        penalty=np.empty(count, np.float32),
        sufficient=np.empty(count, bool),
        confirms=np.zeros(photos, bool),
        limit=np.zeros(photos, np.int32),
    )
    free, column, first = starts[:-1].copy(), widths[-1], 0
    for source, one in zip(sources, proposals, strict=True):
        own = one.features.astype(np.float32, copy=False)
        # The kernel checks no bounds, so a source's slip would otherwise overwrite other memory.
        assert own.shape == (one.starts[-1], len(source.features)), "one row for each candidate"
        assert one.extents.size == EXTENTS * len(own), "EXTENTS extents for each candidate"
        rows = _enter(found, free, one.starts, shared, own, column, first)
        found.prior[rows], found.penalty[rows] = one.prior, one.penalty
        found.sufficient[rows] = one.sufficient
        found.confirms[:] |= one.confirms
        found.limit[:] = (
            found.limit * (np.diff(one.starts) == 0) if one.limit is None else one.limit
        )
        column, first = column + own.shape[1], first + one.extents.size
    return found


@kernel
def _enter(
    found: Candidates,
    free: Array,
    starts: Array,
    shared: Array,
    own: Array,
    column: int,
    first: int,
) -> Array:
    """Give each of a source's candidates its photo's next `free` row, and return those rows."""
    features, bounds, extent_starts = found.features, found.bounds, found.extents.starts[first:]
    rows = np.empty(len(own), np.int64)
    for photo in range(len(free)):
        for c in range(np.uint64(starts[photo]), np.uint64(starts[photo + 1])):
            rows[c] = row = np.uint64(free[photo])
            free[photo] += 1
            for k in range(shared.shape[1]):
                features[row, k] = shared[photo, k]
            for k in range(own.shape[1]):
                features[row, np.uint64(column + k)] = own[c, k]
            for k in range(EXTENTS + 1):
                bounds[row, k] = extent_starts[np.uint64(EXTENTS * np.int64(c) + k)]
    return rows
