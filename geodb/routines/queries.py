"""The sums of `sql/40_measures.sql` in NumPy, remembering how areas lie in recent regions."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodb.belief import packing
from geodb.store.backend import plan
from geodb.store.search import measures

_MOST_AHEAD, _MOST_KNOWN = 16_384, 200_000
# Judging areas this many times costs as much as setting all far ones aside.
_JUDGED_SINGLY = 60
# Ids this close suggest a scan.
_CLOSE = 4
_BATCH_BYTES = 2**20

# A code's state is 0 until its area is judged; after that it indexes this table.
_OUTSIDE = 1
_SHARES = np.arange(-1, packing.WHOLE_SHARE + 1)
_COEFFICIENTS = np.concatenate(
    [[0], *(packing.coefficient(_SHARES, spread) for spread in (False, True))]
)

# Rows travel in blocks of photos whose ids differ only in their low 16 bits.
_HEAD = np.dtype([("low", ">u2"), ("bytes", ">u2")])


@dataclass
class _Region:
    """`known` holds some photos' sums. It has had `hits` since it last lacked one."""

    given: bytes
    repaired: bytes | None = None
    model_id: int | None = None
    states: Any = None
    judged: int = 0
    known: dict[int, int] = field(default_factory=dict)
    hits: int = 0
    last: int = 0

    def ewkb(self) -> bytes:
        if self.repaired is None:
            self.repaired = plan(measures.REPAIRED).execute([self.given])[0]["ewkb"]
        return self.repaired

    def states_under(self, model_id: int) -> NDArray[Any]:
        """Negative codes, the gazetteer's, count from the end."""
        if self.model_id != model_id:
            self.states = np.zeros(plan(measures.CODES).execute([model_id])[0]["count"], np.uint8)
            self.model_id, self.judged = model_id, 0
        return self.states

    def sums(self, sql: str, model_id: int, *values: Any) -> Iterator[tuple[NDArray, NDArray]]:
        """Photos' ids and sums, a batch at a time."""
        for ids, sizes, focal in map(_unpack, _batches(plan(sql).cursor([model_id, *values]))):
            codes = focal["code"].astype(np.intp)
            states = self.states_under(model_id).take(codes)
            if not states.all():
                states = self.judge(codes[states == 0]).take(codes)
            met = np.flatnonzero(states != _OUTSIDE)
            running = np.zeros(len(met) + 1, np.int64)  # It may wrap round; differences do not.
            np.cumsum(_COEFFICIENTS.take(states[met]) * focal["units"][met], out=running[1:])
            yield ids, np.diff(running[np.searchsorted(met, sizes.cumsum())], prepend=0)

    def judge(self, codes: NDArray[Any]) -> NDArray[Any]:
        """Give some codes their states, and return those of all."""
        areas = np.sort((codes >> 1).astype(np.int32))
        areas = areas[np.append(True, areas[1:] != areas[:-1])]
        found = plan(measures.JUDGE).execute([self.model_id, self.ewkb(), areas.tolist()])[0]
        shares = np.full(len(areas), -1)
        shares[np.searchsorted(areas, found["areas"] or [])] = found["shares"] or []
        self.states[2 * areas] = shares + 2
        self.states[2 * areas + 1] = np.where(shares < 0, _OUTSIDE, shares + 2 + len(_SHARES))
        self.judged += 1
        if self.judged == _JUDGED_SINGLY:
            self.set_far_areas_aside()
        return self.states

    def set_far_areas_aside(self) -> None:
        near = plan(measures.NEAR).execute([self.model_id, self.ewkb()])[0]
        discs = -1 - 4 * np.array(near["toponyms"], int)[:, None] - np.arange(4)
        far = np.ones((len(self.states) // 2, 2), bool)
        far[np.array(near["areas"], int)] = far[discs] = False
        self.states[far.ravel()] = _OUTSIDE


def _batches(cursor: Any) -> Iterator[list[Any]]:
    """Blocks, gathered until they are worth a round of array operations."""
    blocks, size = [], 0
    while fetched := cursor.fetch(1):
        blocks.append(fetched[0])
        size += len(fetched[0]["masses"])
        if size > _BATCH_BYTES:
            yield blocks
            blocks, size = [], 0
    if blocks:
        yield blocks


def _unpack(blocks: list[Any]) -> tuple[NDArray, NDArray, NDArray]:
    """Photos' ids, how many focal areas each has, and those areas."""
    heads = [np.frombuffer(block["heads"], _HEAD) for block in blocks]
    high = np.repeat([block["high"] << 16 for block in blocks], list(map(len, heads)))
    head, masses = np.concatenate(heads), b"".join(block["masses"] for block in blocks)
    sizes = head["bytes"].astype(int) // packing.FOCAL.itemsize
    return high + head["low"], sizes, np.frombuffer(masses, packing.FOCAL)


_RECENT: deque[_Region] = deque(maxlen=128)
_snapshot = b""


def _region(ewkb: bytes) -> _Region:
    # Comparing bytes is many times faster than hashing them.
    for region in _RECENT:
        if region.given == ewkb:
            return region
    _RECENT.appendleft(_Region(ewkb))
    return _RECENT[0]


def _forget_sums(snapshot: bytes) -> None:
    global _snapshot
    _snapshot = snapshot
    for region in _RECENT:
        region.known, region.hits = {}, 0


def sum_one(photo_id: int, ewkb: bytes, snapshot: bytes) -> int | None:
    """A query that asks about photos in order of id soon has them worked out in blocks."""
    if snapshot != _snapshot:
        _forget_sums(snapshot)
    region = _region(ewkb)
    last, region.last = region.last, photo_id
    if photo_id in region.known:
        region.hits += 1
        return region.known[photo_id]
    rows = plan(measures.STORED).execute([photo_id])
    if not rows:
        return plan(measures.WITHOUT_ESTIMATE).execute([photo_id, region.ewkb()])[0]["sum"]
    model_id, focal = rows[0]["model_id"], np.frombuffer(rows[0]["mass"], packing.FOCAL)
    ahead = min(2 * region.hits + 4 * (abs(photo_id - last) <= _CLOSE), _MOST_AHEAD)
    region.hits = 0
    if not (ahead and snapshot):
        states = region.states_under(model_id).take(focal["code"])
        states = states if states.all() else region.judge(focal["code"]).take(focal["code"])
        return int(_COEFFICIENTS.take(states).dot(focal["units"]))
    if sum(len(recent.known) for recent in _RECENT) > _MOST_KNOWN:
        _forget_sums(snapshot)
    onward = measures.FOLLOWING if photo_id > last else measures.PRECEDING
    for ids, sums in region.sums(onward, model_id, photo_id, 1 + ahead):
        region.known.update(zip(ids.tolist(), sums.tolist(), strict=True))
    return region.known[photo_id]


def sum_many(
    model_id: int, ewkb: bytes, key: str, lane: int, threshold: float
) -> tuple[list[int], list[int]]:
    region = _region(ewkb)
    region.repaired = ewkb
    photo_ids, kept = [], []
    for ids, sums in region.sums(measures.CANDIDATES, model_id, ewkb, key):
        hits = packing.value(sums, lane) >= threshold
        photo_ids += ids[hits].tolist()
        kept += sums[hits].tolist()
    return photo_ids, kept
