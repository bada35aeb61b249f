"""A run of values for each photo, such as its text or its terms, in parts that an executor keeps.

Only an index stays with the caller, so the parts together need not fit one machine. No result
depends on how the photos were divided.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from geodb.arrays.kernels import Array, kernel, offsets
from geodb.text.terms import Vocabulary
from geodb.training.executor import Executor, Handle, Result

PART = 100_000

_SAMPLED = 1024
# Keys are regrouped into about this many buckets, as long as each has this many keys.
_BUCKETS, _BUCKET_KEYS = 32, (500_000, 16_000_000)


class Part(NamedTuple):
    """Photo i has `values[starts[i]:starts[i + 1]]`."""

    values: Array
    starts: Array

    def take(self, chosen: Array) -> "Part":
        starts = offsets(np.diff(self.starts)[chosen])
        return Part(_gather(self.values, self.starts[chosen], starts), starts)


@dataclass(frozen=True)
class Runs:
    """The parts hold `sizes` photos. Laid end to end, their `index[i]`th is photo i."""

    executor: Executor
    parts: list[Handle]
    sizes: list[int]
    index: Array

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: Any) -> Self:
        return dataclasses.replace(self, index=self.index[which])

    def fetch(self, step: str) -> Part:
        tasks, index = self._divided()
        parts = list(self.executor.each(step, Part.take, (task[:2] for task in tasks)))
        starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
        return Part(np.concatenate([part.values for part in parts]), starts).take(index)

    def measure(self, step: str, work: Callable[[Part], Array]) -> Array:
        """The number that `work` gives each photo."""
        return np.concatenate(list(self.executor.each(step, work, zip(self.parts))))[self.index]

    def map(self, step: str, work: Callable[..., Any], *shared: Handle) -> "Runs":
        """What `work(part, *shared)` makes of each part, once it has only these photos."""
        tasks, index = self._divided()
        parts = self.executor.keep(step, _upon, ((work, *task[:2], *shared) for task in tasks))
        return Runs(self.executor, parts, [len(task[1]) for task in tasks], index)

    def by_value(
        self, step: str, label: Array, reduce: Callable[..., Result], *shared: Handle
    ) -> Iterator[Result]:
        """Turn the runs round: for each value, the sorted labels of the photos that have it.

        `reduce(values, labels, *shared)` gets some rising values, and a part with their labels.
        """
        tasks = ((part, own, label[photos]) for part, own, photos in self._divided()[0])
        keys = self.executor.keep(step, _labelled, tasks)
        return regroup(self.executor, step, keys, 32, _unlabelled, reduce, *shared)

    def _divided(self) -> tuple[list[tuple[Handle, Array, Array]], Array]:
        """For each part that has any: these photos there and here. Then their order by part."""
        bounds = offsets(self.sizes)
        part = np.repeat(
            np.arange(len(self.sizes), dtype=np.min_scalar_type(len(self.sizes))), self.sizes
        )
        part = part[self.index]
        order, rank = np.argsort(part, kind="stable"), np.empty_like(self.index)
        rank[order] = np.arange(len(order))
        groups = np.split(order, np.cumsum(np.bincount(part, minlength=len(self.sizes)))[:-1])
        return [
            (self.parts[i], (self.index[photos] - bounds[i]).astype(np.int32), photos)
            for i, photos in enumerate(groups)
            if len(photos) or not i
        ], rank


class Documents(Runs):
    """Photos' documents in UTF-8. They can be read as an array of strings can."""

    @staticmethod
    def of(executor: Executor, parts: list[Handle], sizes: list[int]) -> "Documents":
        return Documents(executor, parts, sizes, np.arange(sum(sizes), dtype=np.int32))

    @staticmethod
    def spread(executor: Executor, documents: Sequence[str] | Array) -> "Documents":
        runs = [documents[at : at + PART] for at in range(0, max(len(documents), 1), PART)]
        parts = [executor.share(Part(*Vocabulary.of(list(run)))) for run in runs]
        return Documents.of(executor, parts, list(map(len, runs)))

    def __iter__(self) -> Iterator[str]:
        for at in range(0, len(self), PART):
            yield from Vocabulary(*self[at : at + PART].fetch("Holding photos out")).strings()


def regroup(
    executor: Executor,
    step: str,
    keys: list[Handle],
    bits: int,
    reduce: Callable[..., Result],
    *shared: Handle,
) -> Iterator[Result]:
    """Merge sorted arrays of unsigned keys, and call `reduce(keys, *shared)` on each stretch.

    Keys that differ only in their low `bits` fall in the same stretch.
    """
    sample = np.sort(np.concatenate(list(executor.each(step, _sample, zip(keys)))))
    size = np.clip(len(sample) * _SAMPLED // _BUCKETS, *_BUCKET_KEYS) // _SAMPLED
    cuts = np.unique(sample[size::size] >> bits << bits)
    tasks = (
        (executor.keep(step, _between, ((part, low, high) for part in keys)), reduce, *shared)
        for low, high in itertools.pairwise([np.uint64(0), *cuts, None])
    )
    return executor.each(step, _merged, tasks)


def _upon(work: Callable[..., Result], part: Part, chosen: Array, *shared: Any) -> Result:
    return work(part.take(chosen), *shared)


def _sample(keys: Array) -> Array:
    return keys[::_SAMPLED].copy()


def _between(keys: Array, low: np.uint64, high: np.uint64 | None) -> Array:
    return keys[keys.searchsorted(low) : None if high is None else keys.searchsorted(high)]


def _merged(pieces: list[Array], reduce: Callable[..., Result], *shared: Any) -> Result:
    keys = np.concatenate(pieces)
    keys.sort()
    return reduce(keys, *shared)


def _labelled(part: Part, chosen: Array, label: Array) -> Array:
    values, starts = part.take(chosen)
    keys = values.astype(np.uint64) << 32 | np.repeat(label.astype(np.uint32), np.diff(starts))
    keys.sort()
    return keys


def _unlabelled(keys: Array, reduce: Callable[..., Result], *shared: Any) -> Result:
    values = (keys >> 32).astype(np.int32)
    firsts = np.flatnonzero(np.diff(values, prepend=np.int32(-1)))
    return reduce(
        values[firsts], Part(keys.astype(np.int32), np.append(firsts, len(keys))), *shared
    )


@kernel
def _gather(values: Array, firsts: Array, starts: Array) -> Array:
    out = np.empty(starts[-1], values.dtype)
    for run in range(len(firsts)):
        for i in range(starts[run + 1] - starts[run]):
            out[np.uint64(starts[run] + i)] = values[np.uint64(firsts[run] + i)]
    return out
