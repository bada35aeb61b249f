"""A candidate for each place that a photo names: a town's four discs, or else its outline."""

from collections.abc import Sequence

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array, Number, Record, inline, kernel, quick_log
from geodb.belief.masses import Masses
from geodb.gazetteer.toponyms import COUNTRY, DISCS, TOWN, Gazetteer
from geodb.geometry.sphere import RADIUS_M
from geodb.methods.tree.source import ABROAD, EXTENTS, Proposal, as_matrix, feature_type
from geodb.methods.tree.sources.places import mentions, territories
from geodb.methods.tree.sources.places.mentions import CREDIBLE, OWN, Shortlist, favoured
from geodb.methods.tree.sources.terms.counts import EVERYONE
from geodb.methods.tree.sources.terms.matching import Matches, lookup
from geodb.methods.tree.sources.terms.proposal import CITY
from geodb.text.batch import Batch, Clue
from geodb.text.terms import CAPTION, CLOSES, TAG, WHOLE, Terms
from geodb.training.model import Model

FEATURES = (
    "population", "is_country", "is_territory", "own_name", "behind", "zipf", "strength",
    "everyday", "length", "phrase", "whole", "in_text", "at_end", "state", "country", "neighbour",
    "conflict", "repeats", "radius", "score", "partial", "lower_case", "fame",
    "log_near", "near", "around", "term_voices", "term_distance", "term_spread",
)  # fmt: skip
PHOTO_FEATURES = ("best_strength",)

_OF_MENTION = feature_type(FEATURES)
# A mention's prior log-odds are this multiple of its feature `score`.
_PRIOR = np.float32(3.5)
# A place in a caption has half the odds.
_IN_CAPTION, _ABROAD = np.log(2), np.log(ABROAD)
# With this much of the terms' mass around it, training photos bear a place out.
_NEAR = 0.3


def propose(model: Model, batch: Batch, earlier: Sequence[Proposal]) -> Proposal:
    derived, terms, (matches, descent) = model.derived, batch.terms, earlier[0].details
    named = _shortlist(model, terms, matches)
    count = len(named.mentions)
    features, penalty = np.zeros(count, _OF_MENTION), np.empty(count, np.float32)
    best, confirms = np.zeros((batch.size, 1), np.float32), np.zeros(batch.size, bool)
    known = tuple(
        derived[name] for name in ("centres", "term_voices", "term_means", "voices_around")
    )
    given = terms.found, matches.row, descent.extents, "home" in model.parameters
    supported = _describe(named, given, known, (features, penalty, best, confirms))
    return Proposal(
        named.starts,
        Masses(*_extents(named.mentions, supported)),
        as_matrix(features),
        best,
        _PRIOR * features["score"],
        penalty,
        confirms=confirms,
        limit=territories.lone(terms.starts, matches.row, *named),
        details=named.mentions["occurrence"][supported],
    )


def clues(model: Model, batch: Batch, proposal: Proposal) -> list[Clue]:
    names = np.flatnonzero(lookup(model.world, batch.terms.found["hash"]) >= 0)
    unused = [Clue(at, "a place name that nothing else supports") for at in names.tolist()]
    return [*map(Clue, proposal.details.tolist()), *unused]


def _shortlist(model: Model, terms: Terms, matches: Matches) -> Shortlist:
    found = mentions.find(terms, matches, model.world, model.derived["at_home"])
    if len(model.derived["own.rows"]):
        found = np.concatenate([found, _own_mentions(model, terms, matches)], dtype=found.dtype)
        found = found[np.argsort(found["photo"], kind="stable")]
    return mentions.shortlist(found, terms.size)


def _own_mentions(model: Model, terms: Terms, matches: Matches) -> Array:
    own, hashes = cache.restore("own", Gazetteer, model.derived), terms.found["hash"]
    name = lookup(own, hashes)
    # A name that the world's gazetteer has too is overruled or ignored as it was there.
    name[(matches.name < 0) & (lookup(model.world, hashes) >= 0)] = -1
    name[np.isin(hashes, model.derived["ignored"])] = -1
    found = mentions.find(terms, Matches(name, name, name < -1), own, np.zeros(0, bool))
    found["area"], found["at_home"] = model.derived["own.areas"][found["toponym"]], True
    return found


@kernel
def _extents(found: Array, supported: Array) -> tuple[Array, Array, Array, Array]:
    starts, size = np.zeros(EXTENTS * len(found) + 1, np.int64), 0
    area, spread = np.empty(len(starts), np.int32), np.empty(len(starts), np.bool_)
    for i in range(len(found)):
        town = found[i]["kind"] == TOWN
        for disc in range(EXTENTS):
            area[size], spread[size] = found[i]["area"] - disc, town
            size += supported[i] & (disc < (len(DISCS) if town else 1))
            starts[EXTENTS * i + disc + 1] = size
    return starts, area[:size], np.ones(size, np.float32), spread[:size]


@kernel
def _describe(shortlist: Shortlist, given: tuple, known: tuple, out: tuple) -> Array:
    """Returns which mentions count. An everyday word does so only if something bears it out."""
    (starts, named), (centres, voices, means, around) = shortlist, known
    found, term_row, (mass_starts, area, mass, _), has_home = given
    features, penalty, best, confirms = out
    supported = np.empty(len(named), np.bool_)
    for photo in range(len(best)):
        first, end = mass_starts[EXTENTS * photo], mass_starts[EXTENTS * photo + 1]
        for i in range(starts[photo], starts[photo + 1]):
            m, term = named[i], found[named[i]["occurrence"]]
            best[photo, 0] = named[starts[photo]]["strength"] / 3
            abroad = has_home and not m["at_home"]
            penalty[i] = _IN_CAPTION * (term["field"] == CAPTION) + _ABROAD * abroad
            supported[i] = _of_mention(features[i], m, term) | (not m["everyday"])
            if end > first:
                near = _mass_near(m, area, mass, first, end, centres)
                used = term_row[m["occurrence"]]
                share = around[m["toponym"]] / voices[EVERYONE] if m["kind"] != OWN else 1.0
                supported[i] |= _of_usage(features[i], m, near, share, used, voices, means)
                confirms[photo] |= near > _NEAR and m["strength"] > CREDIBLE
    return supported


@inline
def _mass_near(m: Record, area: Array, mass: Array, first: int, end: int, centres: Array) -> Number:
    x, y, z = m["vector"][0], m["vector"][1], m["vector"][2]
    reach = np.float32(max(2 * m["radius"], CITY) ** 2)
    near = np.float32(0)
    for i in range(first, end):
        centre = centres[area[i]]
        dx, dy, dz = centre[0] - x, centre[1] - y, centre[2] - z
        width = reach + centre[3]
        falloff = width / (width + dx * dx + dy * dy + dz * dz)
        near += mass[i] * reach / width * falloff * falloff
    return near


@inline
def _of_mention(row: Record, m: Record, term: Record) -> bool:
    """Fill in what the gazetteer and the text say. Returns whether anything bears the place out."""
    row["population"], row["strength"] = m["population"] / 1.5 - 3, m["strength"] / 1.5 - 2
    row["is_country"], row["is_territory"] = m["kind"] == COUNTRY, m["kind"] != TOWN
    row["own_name"], row["behind"], row["zipf"] = m["own_name"], m["behind"], m["zipf"] / 3
    row["everyday"], row["partial"], row["fame"] = m["everyday"], m["partial"], 2 * m["fame"]
    row["radius"] = quick_log(m["radius"] * RADIUS_M) / 2 - 4
    in_text = term["field"] != TAG
    row["length"], row["lower_case"] = quick_log(term["length"]) * 2 - 4, term["lower_case"]
    row["in_text"], row["whole"] = in_text, term["edges"] == WHOLE
    row["phrase"] = in_text and term["words"] > 1
    row["at_end"] = in_text and term["edges"] & CLOSES > 0
    row["state"], row["country"] = m["state"] / 4, max(m["country"] / 5, 1.3 * favoured(m))
    row["neighbour"], row["conflict"] = m["neighbour"] / 4, m["conflict"] / 5
    row["repeats"], row["score"] = min(m["repeats"], 3) / 2, (m["score"] - 4) / 3
    return max(m["state"], m["country"], m["neighbour"]) > 3 or m["kind"] == OWN


@inline
def _of_usage(
    row: Record, m: Record, near: float, share: float, used: int, voices: Array, means: Array
) -> bool:
    """Fill in what training photos say. Returns whether those with the term are at the place."""
    row["log_near"], row["near"] = quick_log(near + 1e-5) / 4 + 1.5, near
    row["around"] = quick_log(share + 1e-6) / 4 + 2
    if used < 0:
        return near > _NEAR
    square = length = 0.0
    for axis in range(3):
        square += (means[used, axis] - m["vector"][axis]) ** 2
        length += means[used, axis] ** 2
    reach = max(2 * m["radius"], CITY) ** 2
    row["term_voices"] = quick_log(1 + voices[used]) / 2
    row["term_distance"] = quick_log(1 + square / reach) / 6
    row["term_spread"] = quick_log(1 + max(1 - length, 0) / reach) / 6
    return near > _NEAR or square < 4 * reach
