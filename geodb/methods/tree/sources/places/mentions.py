"""The places that a photo's terms could name, and how those places bear each other out."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, Record, inline, kernel, prefetch, quick_log, sort_small
from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN, Gazetteer
from geodb.geometry.sphere import RADIUS_M
from geodb.methods.tree.sources.terms.matching import Matches
from geodb.text.terms import TAG, Terms

# The kind of a place that the user loaded.
OWN = TOWN + 1
# From this strength up, a mention is taken at its word.
CREDIBLE = 3.0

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
        ("conflict", "f4"),
        ("repeats", "f4"),
        ("score", "f4"),
    ],
    align=True,
)

# A name's first few bearers always count, and may support others. The rest count only if
# something supports them.
_FIRST_BEARERS = 3
_MOST_BEARERS = 40
_MOST_MENTIONS = 120
_SUPPORTING_STRENGTH = 2.5
_EVERYDAY_DOUBT = 2.0
_SHORTLIST = 6
_NEIGHBOURHOOD = 30_000 / RADIUS_M
# A photo's supporting mentions are columns, with rows for x, y, z and these.
_REACH, _TERRITORY, _NAME = 3, 4, 5


class Shortlist(NamedTuple):
    """Photo i's most likely mentions are `mentions[starts[i]:starts[i + 1]]`, best first."""

    starts: Array
    mentions: Array


def find(terms: Terms, matches: Matches, gazetteer: Gazetteer, home: Array) -> Array:
    """Mentions in order of photo. `home`, unless empty, marks the toponyms that are at home."""
    named, partial = np.flatnonzero(matches.name >= 0), matches.partial
    name = matches.name[named]
    # Read here, many at a time, these do not each wait for memory in the kernel.
    first, end = gazetteer.starts[name], gazetteer.starts[name + 1]
    end = np.minimum(end, first + _MOST_BEARERS)
    names = named, first, end, gazetteer.zipf[name], gazetteer.everyday[name], partial[named]
    out = np.empty(min(np.sum(end - first), terms.size * _MOST_MENTIONS), MENTION)
    starts = np.searchsorted(named, terms.starts)
    return out[: _find(starts, terms.found, names, gazetteer, home, out)]


def shortlist(mentions: Array, photos: int) -> Shortlist:
    starts, chosen = _shortlist(mentions, photos)
    return Shortlist(starts, mentions.take(chosen))


@kernel
def _find(
    starts: Array, found: Array, names: tuple, world: Gazetteer, home: Array, out: Array
) -> int:
    """Photo i has the names `starts[i]:starts[i + 1]`."""
    (_, first, end), bearers, rows, vectors = names[:3], world.bearers, world.rows, world.vectors
    size, supporters = 0, np.empty((_NAME + 1, _MOST_MENTIONS), np.float32)
    for photo in range(len(starts) - 1):
        for n in range(starts[photo + 1], starts[min(photo + 2, len(starts) - 1)]):
            for toponym in bearers[first[n] : end[n]]:
                prefetch(rows, toponym)
                prefetch(vectors, toponym)
        size += _find_one(photo, starts, found, names, world, home, supporters, out, size)
    return size


@inline
def _find_one(
    photo: int,
    starts: Array,
    found: Array,
    names: tuple,
    world: Gazetteer,
    home: Array,
    supporters: Array,
    out: Array,
    at: int,
) -> int:
    """Write a photo's mentions from `at` on, and return how many there are."""
    occurrence, first, end = names[:3]
    bearers, rows, vectors = world.bearers, world.rows, world.vectors
    size = count = 0
    for n in range(starts[photo], starts[photo + 1]):
        for b in range(
            first[n], min(end[n], first[n] + min(_FIRST_BEARERS, _MOST_MENTIONS - size))
        ):
            m = out[at + size]
            _mention(m, photo, n, b, found[occurrence[n]], names, world, home)
            size += 1
            if m["strength"] > _SUPPORTING_STRENGTH:
                _add_supporter(m, n - starts[photo], supporters, count)
                count += 1
    for n in range(starts[photo], starts[photo + 1] if count or len(home) else 0):
        for b in range(first[n] + _FIRST_BEARERS, end[n]):
            toponym = bearers[b]
            wanted = _is_supported(toponym, n - starts[photo], supporters, count, rows, vectors)
            if (wanted or (len(home) > 0 and home[toponym])) and size < _MOST_MENTIONS:
                _mention(out[at + size], photo, n, b, found[occurrence[n]], names, world, home)
                size += 1
    return size


@inline
def _mention(
    m: Record, photo: int, n: int, b: int, term: Record, names: tuple, world: Gazetteer, home: Array
) -> None:
    """Describe bearer b of the nth name."""
    occurrence, first, _, zipf, everyday, partial = names
    bearers, own_name, rows, fame = world.bearers, world.own_name, world.rows, world.fame
    toponym, row = bearers[b], rows[bearers[b]]
    m["photo"], m["occurrence"], m["toponym"] = photo, occurrence[n], toponym
    m["area"], m["kind"] = -1 - len(DISCS) * toponym, row["kind"]
    m["radius"], m["population"] = row["radius_m"] / RADIUS_M, _prominence(row, True)
    for axis in range(3):
        m["vector"][axis], m["within"][axis] = world.vectors[toponym, axis], row["within"][axis]
    m["own_name"], m["zipf"], m["partial"] = own_name[b], zipf[n], partial[n]
    m["at_home"], m["fame"] = len(home) > 0 and home[toponym], fame[toponym]
    doubt = 0.8 * max(float(zipf[n]) - 3.5, 0) + _EVERYDAY_DOUBT * everyday[n]
    doubt += 0.5 * max(5.0 - term["length"], 0) + 1.5 * partial[n] + 1.5 * term["lower_case"]
    prominence = _prominence(row, own_name[b])
    m["strength"] = max(prominence + fame[toponym] * own_name[b] - doubt, 0.1)
    m["behind"] = _prominence(rows[bearers[first[n]]], own_name[first[n]]) - prominence
    m["everyday"] = everyday[n] | _just_a_word(m, term)
    m["state"] = m["country"] = m["neighbour"] = m["conflict"] = m["repeats"] = 0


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
def _are_neighbours(m: Record, other: Record) -> bool:
    a, b = m["vector"], other["vector"]
    dx, dy, dz = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    reach = np.float32(_NEIGHBOURHOOD) + m["radius"] + other["radius"]
    return dx * dx + dy * dy + dz * dz < reach * reach


@inline
def _add_supporter(m: Record, name: int, supporters: Array, at: int) -> None:
    """A town supports its neighbours, and a territory what it holds."""
    for axis in range(3):
        supporters[axis, at] = m["vector"][axis]
    town = m["kind"] >= TOWN
    supporters[_REACH, at] = (np.float32(_NEIGHBOURHOOD) + m["radius"]) ** 2 * town
    supporters[_TERRITORY, at], supporters[_NAME, at] = -2 if town else m["toponym"], name


@inline
def _is_supported(
    toponym: int, name: int, supporters: Array, count: int, rows: Array, vectors: Array
) -> bool:
    x, y, z = vectors[toponym, 0], vectors[toponym, 1], vectors[toponym, 2]
    within, supported = rows[toponym]["within"], False
    a, b, c = np.float32(within[0]), np.float32(within[1]), np.float32(within[2])
    for v in range(count):
        dx, dy, dz = supporters[0, v] - x, supporters[1, v] - y, supporters[2, v] - z
        near = dx * dx + dy * dy + dz * dz < supporters[_REACH, v]
        holder = supporters[_TERRITORY, v]
        holds = (holder == a) | (holder == b) | (holder == c)
        supported |= (supporters[_NAME, v] != np.float32(name)) & (near | holds)
    return supported


@inline
def _holds(outer: Record, inner: Record) -> bool:
    return outer["kind"] < TOWN and inner["within"][outer["kind"]] == outer["toponym"]


@inline
def _compare(m: Record, other: Record) -> None:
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
        if _are_neighbours(m, other) and not other["everyday"]:
            m["neighbour"] = max(m["neighbour"], other["strength"])
    elif other["kind"] < TOWN and other["behind"] <= 0:
        m["conflict"] = max(m["conflict"], min(other["strength"], 3 * (other["strength"] - 3.5)))


@inline
def favoured(m: Record) -> bool:
    """Being at home favours a place, unless it is a village with a common word for a name."""
    return m["at_home"] and not m["everyday"] and (m["zipf"] < 3.7 or m["population"] > 4.5)


@inline
def _confirm(m: Record) -> None:
    """Beside its own state or country, an everyday word that names a city is that city's name."""
    if m["everyday"] and m["own_name"] and m["population"] > 5 and m["state"] + m["country"] > 0:
        m["everyday"], m["strength"] = False, m["strength"] + _EVERYDAY_DOUBT


@inline
def _score(m: Record) -> float:
    """A rule of thumb for how likely a mention is, which the mixture's network corrects."""
    support = 0.5 * m["state"] + 0.3 * m["country"] - 0.25 * m["conflict"] + 3 * favoured(m)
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
            for i in range(first, end if mentions[j]["strength"] > _SUPPORTING_STRENGTH else first):
                if mentions[i]["occurrence"] != mentions[j]["occurrence"]:
                    _compare(mentions[i], mentions[j])
        for i in range(first, end):
            _confirm(mentions[i])
            mentions[i]["score"] = _score(mentions[i])
            key[i - first] = -mentions[i]["score"]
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
