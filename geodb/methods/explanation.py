"""Each clue's part in an estimate, for any method: score again without it, and with it alone."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from geodb import methods
from geodb.arrays.kernels import Array, offsets
from geodb.belief.estimates import Scored
from geodb.geometry import sphere
from geodb.text import fields, terms
from geodb.text.batch import Batch
from geodb.training.model import Model

_FIELDS = ("tag", "title", "caption")
_MOST_TERMS = 200


class Part(NamedTuple):
    """`part` is the clue's share of the support for the estimate, and negative if it is against.

    `voices` is the most that used it in any one area. `ignored` says why it had no part.
    """

    term: str
    field: str
    ignored: str | None
    part: float | None
    voices: int


def explain(model: Model, document: str) -> tuple[list[Part], Scored]:
    """The parts, strongest first, and the estimate that each clue that was used gives alone."""
    batch = Batch.of([document])
    clues, found = methods.module(model.method).clues(model, batch), batch.terms.found
    used = dict.fromkeys(clue.at for clue in clues if not clue.unused)
    unused = {clue.at: clue.unused for clue in reversed(clues) if clue.at not in used}
    whole_fields = [at for at in used if isinstance(at, str)]
    in_use = np.isin(np.arange(len(found)), [at for at in used if not isinstance(at, str)])
    firsts = _first_uses(found, in_use)
    # Rows are clues. Columns are the occurrences, and then the whole fields.
    start, end = found["start"], found["start"] + found["length"]
    within = (start >= start[firsts, None]) & (end <= end[firsts, None])
    own, same = (
        np.block([[mask, np.zeros((len(firsts), len(whole_fields)), bool)],
                  [np.eye(len(whole_fields), len(found) + len(whole_fields), len(found), bool)]])
        for mask in (within, found["hash"] == found["hash"][firsts, None])
    )  # fmt: skip
    everything = np.ones(own.shape[1], bool)
    masks = np.vstack([everything, ~everything, ~(own | same), own])
    nearness = _nearness(methods.score(model, _variants(batch, whole_fields, masks)))
    (full, blank), (without, alone) = nearness[:2], np.split(nearness[2:], 2)
    # The mean of a clue's effect when added first and when added last, as in a Shapley value.
    effect = (full - without + alone - blank) / 2
    order, rows = np.argsort(-effect, kind="stable"), model.rows(batch.terms)
    shares = (effect / max(np.abs(effect).sum(), 1e-12)).round(3).tolist()
    ignore = set(map(terms.squeeze, model.options["ignore"]))

    def part(at: int | str, share: float | None) -> Part:
        if isinstance(at, str):
            return Part(fields.value(document, at), at, unused.get(at), share, 0)
        term = batch.terms.spell(np.array([at])).strings()[0]
        counts = model.terms.count[slice(*model.terms.starts[[rows[at], rows[at] + 1]])]
        voices = int(counts.max(initial=0)) if rows[at] >= 0 else 0
        reasons = {
            None: share is not None,
            "on the ignore list": term in ignore,
            "says nothing about the place": voices > 0,
            unused.get(at) or "unknown": True,
        }
        ignored = next(reason for reason, holds in reasons.items() if holds)
        return Part(term, _FIELDS[found["field"][at]], ignored, share, voices)

    listed = [*firsts.tolist(), *whole_fields]
    others = _first_uses(found, _worth_naming(found, in_use)).tolist()
    others += [at for at in unused if isinstance(at, str)]
    parts = [*(part(listed[i], shares[i]) for i in order), *(part(at, None) for at in others)]
    each_alone = methods.score(model, _variants(batch, whole_fields, own[order]))
    return parts + _coordinates(document), each_alone


def _first_uses(found: Array, mask: Array) -> Array:
    chosen = np.flatnonzero(mask)
    return np.sort(chosen[np.unique(found["hash"][chosen], return_index=True)[1]])[:_MOST_TERMS]


def _worth_naming(found: Array, used: Array) -> Array:
    """Whole tags and single words that are no part of a term that was used."""
    covered = np.zeros(found["start"].max(initial=0) + terms.LONGEST_TERM_BYTES + 1, np.int32)
    np.add.at(covered, found["start"][used], 1)
    np.add.at(covered, (found["start"] + found["length"])[used], -1)
    before = offsets(np.cumsum(covered) > 0)
    touched = before[found["start"] + found["length"]] > before[found["start"]]
    unit = np.where(found["field"] == terms.TAG, found["edges"] == terms.WHOLE, found["words"] == 1)
    return unit & ~touched & ~np.isin(found["hash"], found["hash"][used])


def _coordinates(document: str) -> list[Part]:
    tags = fields.value(document, "tags").split(fields.NEXT_ITEM)
    spelt = (tag for tag in tags if any(map(str.isdigit, tag)) and not terms.squeeze(tag))
    return [Part(tag, "tag", "spells out coordinates", None, 0) for tag in spelt]


def _variants(batch: Batch, whole_fields: list[str], masks: Array) -> Batch:
    """Copies of one photo, each with only the occurrences and fields that its mask has."""
    (document,), (_, found, letters) = batch
    kept, shown = np.split(masks, [len(found)], axis=1)
    hidden = [tuple(compress(whole_fields, ~row)) for row in shown]
    documents = {names: fields.without(document, names) for names in set(hidden)}
    variants = terms.Terms(offsets(kept.sum(axis=1)), found[kept.nonzero()[1]], letters)
    return Batch([documents[names] for names in hidden], variants)


def _nearness(scored: Scored) -> Array:
    """Minus the expected logarithm of each variant's distance from the first one's point."""
    masses, shapes, points = scored
    square = np.sum((shapes["centre"] - points[0]) ** 2, axis=1) + shapes["scatter"]
    loss = np.log(np.sqrt(square) * sphere.RADIUS_M + 100)
    return -np.bincount(masses.photo, masses.mass * loss, masses.size)
