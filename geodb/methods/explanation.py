"""Each term's part in an estimate, for any method: score again without it, and with it alone."""

from typing import NamedTuple

import numpy as np

from geodb import methods
from geodb.arrays.kernels import Array, offsets
from geodb.belief.estimates import Scored
from geodb.geometry import sphere
from geodb.text import lexicon, terms
from geodb.training.model import Model

_FIELDS = ("tag", "title", "caption")
_MOST_TERMS = 200


class Part(NamedTuple):
    """`part` is the term's share of the pull towards the estimate; it is negative if it pulls away.

    `voices` is the most that used it in any one area. `ignored` says why it had no part.
    """

    term: str
    field: str
    ignored: str | None
    part: float | None
    voices: int


def explain(model: Model, document: str) -> tuple[list[Part], Scored]:
    """The parts, strongest first, and the estimate that each heeded term gives alone."""
    method, whole = methods.module(model.method), terms.extract([document])
    found, heeded = whole.found, method.heeded(model, whole)
    used, unused = _first_uses(found, heeded), _first_uses(found, _worth_naming(found, heeded))
    start, end = found["start"], found["start"] + found["length"]
    own = (start >= start[used, None]) & (end <= end[used, None])
    same = found["hash"] == found["hash"][used, None]
    masks = np.vstack([np.ones(len(found), bool), np.zeros(len(found), bool), ~(own | same), own])
    nearness = _nearness(method.score(model, _variants(whole, masks)))
    (full, blank), (without, alone) = nearness[:2], np.split(nearness[2:], 2)
    # The mean of a term's effect when added first and when added last, as in a Shapley value.
    pull = (full - without + alone - blank) / 2
    order = np.argsort(-pull, kind="stable")
    shares = (pull[order] / max(np.abs(pull).sum(), 1e-12)).round(3).tolist()
    rows, ignore = model.rows(whole), set(map(terms.squeeze, model.options.get("ignore", [])))

    named = np.zeros(len(found), bool)
    if model.gazetteer and model.method == "tree":
        named = lexicon.find(model.gazetteer.slots, found["hash"]) >= 0

    def part(i: int, share: float | None) -> Part:
        term = whole.spell(np.array([i])).strings()[0]
        counts = model.terms.count[slice(*model.terms.starts[[rows[i], rows[i] + 1]])]
        voices = int(counts.max(initial=0)) if rows[i] >= 0 else 0
        reasons = {
            None: share is not None,
            "on the ignore list": term in ignore,
            "says nothing about the place": voices > 0,
            "a place name that nothing else supports": named[i],
            "unknown": True,
        }
        ignored = next(reason for reason, holds in reasons.items() if holds)
        return Part(term, _FIELDS[found["field"][i]], ignored, share, voices)

    parts = [*map(part, used[order], shares), *(part(i, None) for i in unused)]
    return parts + _coordinates(document), method.score(model, _variants(whole, own[order]))


def _first_uses(found: Array, mask: Array) -> Array:
    chosen = np.flatnonzero(mask)
    return np.sort(chosen[np.unique(found["hash"][chosen], return_index=True)[1]])[:_MOST_TERMS]


def _worth_naming(found: Array, heeded: Array) -> Array:
    """Whole tags and single words that are no part of a heeded term."""
    covered = np.zeros(found["start"].max(initial=0) + terms.LONGEST_TERM_BYTES + 1, np.int32)
    np.add.at(covered, found["start"][heeded], 1)
    np.add.at(covered, (found["start"] + found["length"])[heeded], -1)
    before = offsets(np.cumsum(covered) > 0)
    touched = before[found["start"] + found["length"]] > before[found["start"]]
    unit = np.where(found["field"] == terms.TAG, found["edges"] == terms.WHOLE, found["words"] == 1)
    return unit & ~touched & ~np.isin(found["hash"], found["hash"][heeded])


def _coordinates(document: str) -> list[Part]:
    tags = document.split("\x1e")[0].split("\x1f")
    spelt = (tag for tag in tags if any(map(str.isdigit, tag)) and not terms.squeeze(tag))
    return [Part(tag, "tag", "spells out coordinates", None, 0) for tag in spelt]


def _variants(whole: terms.Terms, masks: Array) -> terms.Terms:
    return terms.Terms(offsets(masks.sum(axis=1)), whole.found[masks.nonzero()[1]], whole.letters)


def _nearness(scored: Scored) -> Array:
    """Minus the expected logarithm of each variant's distance from the first one's point."""
    masses, shapes, points = scored
    square = np.sum((shapes["centre"] - points[0]) ** 2, axis=1) + shapes["scatter"]
    loss = np.log(np.sqrt(square) * sphere.RADIUS_M + 100)
    return -np.bincount(masses.photo, masses.mass * loss, masses.size)
