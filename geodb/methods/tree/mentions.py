"""The places that a photo's terms could name, and how those places bear each other out."""

from typing import NamedTuple

import numpy as np

from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN, Gazetteer
from geodb.kernels import Array, inline, kernel, sort_small
from geodb.sphere import RADIUS_M
from geodb.terms import Terms

# The kind of a place that the user loaded.
OWN = TOWN + 1

MENTION = np.dtype(
    [
        ("photo", "i4"),
        ("occurrence", "i4"),
        ("toponym", "i4"),
        ("area", "i4"),
        ("within", "i4", 3),
        ("kind", "i1"),
        ("own_name", "?"),
        ("everyday", "?"),
        ("at_home", "?"),
        ("vector", "f4", 3),
        ("radius", "f4"),
        ("population", "f4"),  # log10
        ("zipf", "f4"),
        ("behind", "f4"),  # how far its strength is below that of the name's strongest bearer
        ("strength", "f4"),  # a first guess, on the scale of log10 population
        # What the photo's other mentions say: the strongest of each sort, or 0.
        ("state", "f4"),
        ("country", "f4"),
        ("neighbour", "f4"),
        ("rival", "f4"),
        ("repeats", "f4"),
    ],
    align=True,
)

_BEARERS = 40
_MOST_MENTIONS = 200
_SHORTLIST = 8
_NEIGHBOURHOOD = 30_000 / RADIUS_M


class Shortlist(NamedTuple):
    """Photo i's most promising mentions are `mentions[starts[i]:starts[i + 1]]`, best first."""

    starts: Array
    mentions: Array


def find(terms: Terms, name: Array, gazetteer: Gazetteer, everyday: Array, home: Array) -> Array:
    """Mentions in order of photo. `everyday` marks names, and `home` toponyms."""
    known = name[name >= 0]
    room = np.minimum(gazetteer.starts[known + 1] - gazetteer.starts[known], _BEARERS).sum()
    given = (
        gazetteer.starts,
        gazetteer.bearers,
        gazetteer.own_name,
        gazetteer.zipf,
        everyday,
        home,
    )
    places = (gazetteer.rows, gazetteer.vectors)
    return _find(terms.starts, terms.found, name, *given, *places, np.zeros(room, MENTION))


def shortlist(mentions: Array, photos: int) -> Shortlist:
    starts, chosen = _shortlist(mentions, photos)
    return Shortlist(starts, mentions.take(chosen))


@kernel
def _find(
    starts: Array,
    found: Array,
    name: Array,
    name_starts: Array,
    bearers: Array,
    own_name: Array,
    zipf: Array,
    everyday: Array,
    home: Array,
    rows: Array,
    vectors: Array,
    out: Array,
) -> Array:
    size = 0
    for photo in range(len(starts) - 1):
        first = size
        for i in range(starts[photo], starts[photo + 1]):
            if name[i] < 0:
                continue
            begin, best = name_starts[name[i]], -np.inf
            doubt = 0.8 * max(zipf[name[i]] - 3.5, 0) + 2 * everyday[name[i]]
            doubt += 0.5 * max(5 - np.int64(found[i]["length"]), 0)
            for b in range(begin, min(name_starts[name[i] + 1], begin + _BEARERS)):
                if size - first >= _MOST_MENTIONS and (
                    b > begin or size - first > 2 * _MOST_MENTIONS
                ):
                    break
                toponym, m = bearers[b], out[size]
                row = rows[toponym]
                size += 1
                m["photo"], m["occurrence"], m["toponym"] = photo, i, toponym
                m["area"], m["kind"] = -1 - len(DISCS) * toponym, row["kind"]
                m["own_name"], m["everyday"] = own_name[b], everyday[name[i]]
                m["at_home"] = len(home) > 0 and home[toponym]
                for axis in range(3):
                    m["vector"][axis], m["within"][axis] = (
                        vectors[toponym, axis],
                        row["within"][axis],
                    )
                m["radius"], m["zipf"] = row["radius_m"] / RADIUS_M, zipf[name[i]]
                m["population"] = np.log10(row["population"] + np.float32(300))
                m["strength"] = max(m["population"] - 0.7 * (not own_name[b]) - doubt, 0.1)
                best = max(best, m["strength"])
                m["behind"] = best - m["strength"]
    return out[:size]


@inline
def _holds(outer: Array, inner: Array) -> bool:
    return outer["kind"] < TOWN and inner["within"][outer["kind"]] == outer["toponym"]


@inline
def _hear_from(m: Array, other: Array) -> None:
    """Note what another of the photo's terms says about a mention."""
    if m["area"] == other["area"]:
        m["repeats"] += 1
    elif _holds(other, m):
        if other["kind"] == COUNTRY:
            m["country"] = max(m["country"], other["strength"])
        else:
            m["state"] = max(m["state"], other["strength"])
    elif _holds(m, other):
        m["neighbour"] = max(m["neighbour"], other["strength"] - other["behind"])
    elif m["kind"] >= TOWN and other["kind"] >= TOWN:
        square = np.float32(0)
        for axis in range(3):
            gap = m["vector"][axis] - other["vector"][axis]
            square += gap * gap
        reach = _NEIGHBOURHOOD + m["radius"] + other["radius"]
        if square < reach * reach and not other["everyday"]:
            m["neighbour"] = max(m["neighbour"], other["strength"])
    elif other["kind"] < TOWN and other["behind"] == 0:
        m["rival"] = max(m["rival"], other["strength"])


@inline
def _promise(m: Array) -> float:
    support = 0.5 * m["state"] + 0.3 * m["country"] + 0.35 * m["neighbour"] + 3 * m["at_home"]
    return m["strength"] + support - 1.0 * (m["kind"] < TOWN)


@kernel
def _shortlist(mentions: Array, photos: int) -> tuple[Array, Array]:
    starts, chosen = np.zeros(photos + 1, np.int64), np.empty(photos * _SHORTLIST, np.int64)
    order, key = np.empty(len(mentions), np.int32), np.empty(len(mentions), np.float32)
    first = size = 0
    for photo in range(photos):
        end = first
        while end < len(mentions) and mentions[end]["photo"] == photo:
            end += 1
        for i in range(first, end):
            for j in range(first, end):
                if mentions[i]["occurrence"] != mentions[j]["occurrence"]:
                    _hear_from(mentions[i], mentions[j])
            key[i - first] = -_promise(mentions[i])
        sort_small(order, key, end - first)
        for i in order[: end - first]:
            fresh = size - starts[photo] < _SHORTLIST
            for earlier in range(starts[photo], size if fresh else 0):
                fresh &= mentions[chosen[earlier]]["area"] != mentions[first + i]["area"]
            if fresh:
                chosen[size] = first + i
                size += 1
        starts[photo + 1], first = size, end
    return starts, chosen[:size]
