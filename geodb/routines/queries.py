"""The sums of `sql/40_measures.sql` in NumPy, remembering how areas lie in recent regions."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodb.evidence import packing
from geodb.routines.backend import plan

_CHUNK = 20_000

# A code's state is 0 until its area is judged; after that it indexes this table.
_SHARES = np.arange(-1, packing.WHOLE_SHARE + 1)
_VERDICTS = np.concatenate([[0], *(packing.verdict(_SHARES, spread) for spread in (False, True))])

_STORED = """
    SELECT model_id, mass FROM geodb.photo_mass
    WHERE photo_id = $1::bigint AND model_id = (SELECT model_id FROM geodb.state)"""
_FOLLOWING = """
    SELECT string_agg(mass, '') AS mass FROM (
        SELECT mass FROM geodb.photo_mass WHERE photo_id >= $1::bigint AND model_id = $2::integer
        ORDER BY photo_id LIMIT $3::integer) following"""
_CODES = """
    SELECT 2 * (areas + 4 * (SELECT coalesce(max(id), 0) + 1 FROM geodb.toponym)) AS count
    FROM geodb.model WHERE id = $1::integer"""
_JUDGE = """
    SELECT array_agg(area_id) AS areas, array_agg(share) AS shares
    FROM geodb._shares($1::integer, $2::bytea, $3::integer[])"""


@dataclass
class _Region:
    given: bytes
    repaired: bytes | None = None
    model_id: int | None = None
    states: Any = None
    look_ahead: int = 1

    def ewkb(self) -> bytes:
        if self.repaired is None:
            repair = plan("SELECT geodb._region($1::bytea)::bytea AS ewkb")
            self.repaired = repair.execute([self.given])[0]["ewkb"]
        return self.repaired

    def states_under(self, model_id: int) -> NDArray[Any]:
        """Negative codes, the gazetteer's, count from the end."""
        if self.model_id != model_id:
            self.states = np.zeros(plan(_CODES).execute([model_id])[0]["count"], np.uint8)
            self.model_id = model_id
        return self.states

    def judge(self, codes: NDArray[Any]) -> None:
        areas = np.unique(codes[self.states.take(codes) == 0] >> 1)
        found = plan(_JUDGE).execute([self.model_id, self.ewkb(), areas.tolist()])[0]
        shares = np.full(len(areas), -1)
        shares[np.searchsorted(areas, found["areas"] or [])] = found["shares"] or []
        self.states[2 * areas] = shares + 2
        self.states[2 * areas + 1] = shares + 2 + len(_SHARES)


_RECENT: deque[_Region] = deque(maxlen=32)


def _region(ewkb: bytes) -> _Region:
    # Comparing bytes is many times faster than hashing them.
    for region in _RECENT:
        if region.given == ewkb:
            return region
    _RECENT.appendleft(_Region(ewkb))
    return _RECENT[0]


def sum_one(photo_id: int, ewkb: bytes) -> int | None:
    region, rows = _region(ewkb), plan(_STORED).execute([photo_id])
    if not rows:
        known = plan("SELECT geodb._sum_without_estimate($1::bigint, $2::bytea) AS sum")
        return known.execute([photo_id, region.ewkb()])[0]["sum"]
    row = rows[0]
    focal = np.frombuffer(row["mass"], packing.FOCAL)
    states = region.states_under(row["model_id"]).take(focal["code"])
    if 0 in states.tobytes():
        # A query that asks about many photos soon has the areas of all of them judged.
        following = plan(_FOLLOWING).execute([photo_id, region.model_id, region.look_ahead])
        region.look_ahead = min(2 * region.look_ahead, _CHUNK)
        region.judge(np.frombuffer(following[0]["mass"], packing.FOCAL)["code"])
        states = region.states.take(focal["code"])
    return int(_VERDICTS.take(states).dot(focal["units"]))


def sum_many(
    model_id: int, ewkb: bytes, key: str, lane: int, threshold: float
) -> tuple[list[int], list[int]]:
    region = _region(ewkb)
    region.repaired = ewkb
    candidates = plan("SELECT * FROM geodb._candidates($1::integer, $2::bytea, $3::text)")
    cursor = candidates.cursor([model_id, ewkb, key])
    photo_ids, sums = [], []
    while rows := cursor.fetch(_CHUNK)[:]:
        masses = [row["mass"] for row in rows]
        focal = np.frombuffer(b"".join(masses), packing.FOCAL)
        codes = focal["code"].astype(np.intp)
        states = region.states_under(model_id).take(codes)
        if not states.all():
            region.judge(codes)
            states = region.states.take(codes)
        sizes = np.fromiter(map(len, masses), int, len(masses)) // packing.FOCAL.itemsize
        summed = np.add.reduceat(_VERDICTS.take(states) * focal["units"], np.cumsum(sizes) - sizes)
        hits = np.flatnonzero(packing.value(summed, lane) >= threshold)
        photo_ids += [rows[hit]["photo_id"] for hit in hits.tolist()]
        sums += summed[hits].tolist()
    return photo_ids, sums
