"""The places that a photo's terms could name, and how those places bear each other out."""

from typing import NamedTuple

import numpy as np

from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN, Gazetteer
from geodb.kernels import Array, Number, Record, inline, kernel, quick_log, sort_small
from geodb.methods.tree.hearing import Names
from geodb.sphere import RADIUS_M
from geodb.terms import TAG, Terms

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
        ("partial", "?"),
        ("vector", "f4", 3),
        ("radius", "f4"),
        ("population", "f4"),  # log10
        ("fame", "f4"),
        ("zipf", "f4"),
        ("behind", "f4"),  # how far its strength is below that of the name's strongest bearer
        ("strength", "f4"),  # a first guess, on the scale of log10 population
        # What the photo's other mentions say: the strongest of each sort, or 0.
        ("state", "f4"),
        ("country", "f4"),
        ("neighbour", "f4"),
        ("rival", "f4"),
        ("repeats", "f4"),
        ("promise", "f4"),
    ],
    align=True,
)

# A name's first few bearers always count, and may vouch for others. The rest count only if
# something vouches for them.
_FIRST_BEARERS = 3
_MOST_BEARERS = 40
_MOST_MENTIONS = 120
_VOUCHING_STRENGTH = 2.5
_EVERYDAY_DOUBT = 2.0
_SHORTLIST = 6
_NEIGHBOURHOOD = 30_000 / RADIUS_M


class Shortlist(NamedTuple):
    """Photo i's most promising mentions are `mentions[starts[i]:starts[i + 1]]`, best first."""

    starts: Array
    mentions: Array


def find(terms: Terms, names: Names, gazetteer: Gazetteer, home: Array) -> Array:
    """Mentions in order of photo. `home`, unless empty, marks the toponyms that are at home."""
    known = names.name[names.name >= 0]
    room = np.minimum(gazetteer.starts[known + 1] - gazetteer.starts[known], _MOST_BEARERS).sum()
    out = np.empty(min(room, terms.size * _MOST_MENTIONS), MENTION)
    bearers = (gazetteer.starts, gazetteer.bearers, gazetteer.own_name)
    usage = (gazetteer.zipf, gazetteer.everyday)
    places = (gazetteer.rows, gazetteer.vectors, gazetteer.fame, home)
    return out[: _find(terms.starts, terms.found, *names[1:], *bearers, *usage, *places, out)]


def shortlist(mentions: Array, photos: int) -> Shortlist:
    starts, chosen = _shortlist(mentions, photos)
    return Shortlist(starts, mentions.take(chosen))


@kernel
def _find(
    starts: Array,
    found: Array,
    name: Array,
    partial: Array,
    name_starts: Array,
    bearers: Array,
    own_name: Array,
    zipf: Array,
    everyday: Array,
    rows: Array,
    vectors: Array,
    fame: Array,
    home: Array,
    out: Array,
) -> int:
    size, vouching = 0, np.empty(_MOST_MENTIONS, np.int64)
    for photo in range(len(starts) - 1):
        limit, vouchers = size + _MOST_MENTIONS, 0
        for obscure in range(2):
            for i in range(starts[photo], starts[photo + 1]):
                if name[i] < 0:
                    continue
                first, end = name_starts[name[i]], name_starts[name[i] + 1]
                end = min(end, first + (_MOST_BEARERS if obscure else _FIRST_BEARERS))
                doubt = (
                    0.8 * max(float(zipf[name[i]]) - 3.5, 0) + _EVERYDAY_DOUBT * everyday[name[i]]
                )
                doubt += 0.5 * max(5.0 - found[i]["length"], 0) + 1.5 * partial[i]
                doubt += 1.5 * found[i]["lower_case"]
                best = _prominence(rows[bearers[first]], own_name[first])
                for b in range(first + obscure * _FIRST_BEARERS, end):
                    toponym = bearers[b]
                    wanted = at_home = len(home) > 0 and home[toponym]
                    for v in range(vouchers if obscure else 0):
                        other = out[vouching[v]]
                        wanted |= other["occurrence"] != i and _vouches(
                            other, rows, vectors, toponym
                        )
                    if size == limit or (obscure and not wanted):
                        continue
                    m, prominence = out[size], _prominence(rows[toponym], own_name[b])
                    _begin(m, rows, vectors, toponym)
                    m["photo"], m["occurrence"], m["at_home"] = photo, i, at_home
                    m["own_name"], m["everyday"] = own_name[b], everyday[name[i]]
                    m["strength"] = max(prominence + fame[toponym] * own_name[b] - doubt, 0.1)
                    m["behind"], m["fame"] = best - prominence, fame[toponym]
                    m["zipf"], m["partial"] = zipf[name[i]], partial[i]
                    m["everyday"] |= _just_a_word(m, found[i])
                    if not obscure and m["strength"] > _VOUCHING_STRENGTH:
                        vouching[vouchers] = size
                        vouchers += 1
                    size += 1
    return size


@inline
def _just_a_word(m: Record, term: Record) -> bool:
    """A common word in running text, in lower case or only the foreign name of a modest town."""
    modest = m["kind"] == TOWN and not m["own_name"] and m["population"] < 5.5
    return term["field"] != TAG and m["zipf"] > 3.5 and (term["lower_case"] or modest)


@inline
def _prominence(row: Record, own_name: bool) -> float:
    """log10 of the population, less for a place that is better known by another name."""
    return quick_log(row["population"] * (1 if own_name else 0.2) + 100) / np.log(10)


@inline
def _begin(m: Record, rows: Array, vectors: Array, toponym: int) -> None:
    row = rows[toponym]
    m["toponym"], m["area"], m["kind"] = toponym, -1 - len(DISCS) * toponym, row["kind"]
    m["radius"], m["population"] = row["radius_m"] / RADIUS_M, _prominence(row, True)
    for axis in range(3):
        m["vector"][axis], m["within"][axis] = vectors[toponym, axis], row["within"][axis]
    m["state"] = m["country"] = m["neighbour"] = m["rival"] = m["repeats"] = 0


@inline
def _are_neighbours(m: Record, x: float, y: float, z: float, radius: Number) -> bool:
    dx, dy, dz = m["vector"][0] - x, m["vector"][1] - y, m["vector"][2] - z
    reach = np.float32(_NEIGHBOURHOOD) + m["radius"] + radius
    return dx * dx + dy * dy + dz * dz < reach * reach


@inline
def _vouches(other: Record, rows: Array, vectors: Array, toponym: int) -> bool:
    if other["kind"] < TOWN:
        return rows[toponym]["within"][other["kind"]] == other["toponym"]
    x, y, z = vectors[toponym, 0], vectors[toponym, 1], vectors[toponym, 2]
    return _are_neighbours(other, x, y, z, np.float32(0))


@inline
def _holds(outer: Record, inner: Record) -> bool:
    return outer["kind"] < TOWN and inner["within"][outer["kind"]] == outer["toponym"]


@inline
def _hear_from(m: Record, other: Record) -> None:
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
        x, y, z = other["vector"][0], other["vector"][1], other["vector"][2]
        if _are_neighbours(m, x, y, z, other["radius"]) and not other["everyday"]:
            m["neighbour"] = max(m["neighbour"], other["strength"])
    elif other["kind"] < TOWN and other["behind"] <= 0:
        m["rival"] = max(m["rival"], min(other["strength"], 3 * (other["strength"] - 3.5)))


@inline
def favoured(m: Record) -> bool:
    """Being at home speaks for a place, unless it is a village with a common word for a name."""
    return m["at_home"] and not m["everyday"] and (m["zipf"] < 3.7 or m["population"] > 4.5)


@inline
def _confirm(m: Record) -> None:
    """Beside its own state or country, an everyday word that names a city is that city's name."""
    if m["everyday"] and m["own_name"] and m["population"] > 5 and m["state"] + m["country"] > 0:
        m["everyday"], m["strength"] = False, m["strength"] + _EVERYDAY_DOUBT


@inline
def _promise(m: Record) -> float:
    """A rule of thumb for how likely a mention is, which the mixture's network corrects."""
    support = 0.5 * m["state"] + 0.3 * m["country"] - 0.25 * m["rival"] + 3 * favoured(m)
    return m["strength"] + support + (0.35 * m["neighbour"] if m["kind"] >= TOWN else -1.5)


@kernel
def _shortlist(mentions: Array, photos: int) -> tuple[Array, Array]:
    starts, chosen = np.zeros(photos + 1, np.int64), np.empty(photos * _SHORTLIST, np.int64)
    order, key = np.empty(len(mentions), np.int32), np.empty(len(mentions), np.float32)
    first = size = 0
    for photo in range(photos):
        end = first
        while end < len(mentions) and mentions[end]["photo"] == photo:
            end += 1
        for j in range(first, end):
            for i in range(first, end if mentions[j]["strength"] > _VOUCHING_STRENGTH else first):
                if mentions[i]["occurrence"] != mentions[j]["occurrence"]:
                    _hear_from(mentions[i], mentions[j])
        for i in range(first, end):
            _confirm(mentions[i])
            mentions[i]["promise"] = _promise(mentions[i])
            key[i - first] = -mentions[i]["promise"]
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
