"""The steps that clean located photos before any method trains on them (Wider et al., 3.1)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from geodb.arrays.kernels import Array, offsets
from geodb.text import fields, terms, wordlists
from geodb.training import corpus, voices
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Setting
from geodb.training.options import Between
from geodb.training.runs import Part


@dataclass(frozen=True)
class Preparation:
    """Options that every method takes. A method's own options extend this class."""

    require_tags: bool = False
    least_accuracy: Annotated[int, Between(0, 16)] = 12
    boundary: str | None = None
    buffer_m: Annotated[float, Between(0, 1_000_000)] = 5000
    ignore: list[str] = field(default_factory=list)
    drop_stop_words: bool = False
    drop_photo_words: bool = False
    drop_bulk_uploads: bool = True
    least_owner_photos: Annotated[int, Between(1)] = 1
    most_owner_photos: Annotated[int, Between(1)] | None = None
    least_term_owners: Annotated[int, Between(1)] = 1
    least_term_uses: Annotated[int, Between(1)] = 1
    calibrate_on: str | None = None
    seed: Annotated[int, Between(0)] = 0

    def least_uses(self, photos: int) -> int:
        """How often a term must be used, among so many photos, to be read at all."""
        return 1


@dataclass(frozen=True)
class Job:
    """One training: the corpus that is left of the `given` photos, and the `checked` ones.

    `guessed_owners` is the share of held-out photos whose owner's others may have been trained on.
    """

    options: Any
    setting: Setting
    given: int
    corpus: Corpus
    removed: dict[str, int]
    checked: Photos
    guessed_owners: float
    random: np.random.Generator

    @staticmethod
    def of(photos: Photos, options: Preparation, setting: Setting) -> "Job":
        checked, random = photos.take(photos.checked), np.random.default_rng(options.seed)
        guessed = 0 if checked.size else voices.guessed(photos.owner).sum() / max(photos.size, 1)
        prepared = prepare(photos, options, setting)
        return Job(
            options, setting, photos.size, *prepared, checked, round(float(guessed), 3), random
        )


def prepare(
    photos: Photos, options: Preparation, setting: Setting
) -> tuple[Corpus, dict[str, int]]:
    """The corpus to train on, and how much each step removed. Checked photos are left out.

    Steps named "terms: ..." count distinct terms. The others count photos, each of them once.
    """
    removed, kept = {}, ~photos.checked
    for step, unwanted in _unusable(photos, options, setting):
        removed[step] = int(np.sum(unwanted & kept))
        kept &= ~unwanted
    setting.report("Reading terms")
    least = options.least_uses(photos.size)
    found = corpus.read(
        photos.take(kept), setting.executor, least_uses=least, ignore=options.ignore
    )
    setting.report(corpus.CLEANING)
    for step, on, listed in (
        ("terms: stop words", options.drop_stop_words, wordlists.STOP_WORDS),
        ("terms: photographic words", options.drop_photo_words, wordlists.PHOTO_WORDS),
    ):
        if on:
            hashes = terms.Vocabulary.of([terms.squeeze(word) for word in listed]).hashes()
            unwanted = np.isin(found.vocabulary.hashes(), hashes)
            found, removed[step] = found.keep_terms(~unwanted), int(unwanted.sum())
    for step, clean in _photo_steps(options):
        cleaned = clean(found)
        found, removed[step] = cleaned, found.size - cleaned.size
    if options.least_term_owners > 1 or options.least_term_uses > 1:
        found, counts = _without_rare_terms(found, options)
        removed |= counts
    return found, removed


def _unusable(
    photos: Photos, options: Preparation, setting: Setting
) -> Iterator[tuple[str, Array]]:
    if options.require_tags:
        tags = (fields.value(document, "tags").strip() for document in photos.documents)
        yield "photos without tags", np.array([not text for text in tags], bool)
    yield "coarse locations", (photos.accuracy >= 0) & (photos.accuracy < options.least_accuracy)
    if options.boundary is not None:
        setting.report("Applying the boundary")
        inside = setting.inside(options.boundary, photos.lon, photos.lat, options.buffer_m)
        yield "outside the boundary", ~np.asarray(inside, bool)


def _photo_steps(options: Preparation) -> Iterator[tuple[str, Callable[[Corpus], Corpus]]]:
    yield "photos without terms", _with_terms
    if options.drop_bulk_uploads:
        yield "bulk uploads", corpus.without_bulk_uploads
    if (least := options.least_owner_photos) > 1:
        yield "occasional owners", lambda found: _by_owners(found, least, found.size)
    if (most := options.most_owner_photos) is not None:
        yield "prolific owners", lambda found: _by_owners(found, 1, most)


def _with_terms(found: Corpus) -> Corpus:
    return found if (kept := found.has_terms).all() else found.take(kept)


def _by_owners(found: Corpus, least: int, most: int) -> Corpus:
    """Photos of unknown owners stay."""
    owner = found.photos.owner
    count = np.bincount(owner + 1)[owner + 1]
    return found.take(np.flatnonzero((owner < 0) | ((least <= count) & (count <= most))))


def _without_rare_terms(found: Corpus, options: Preparation) -> tuple[Corpus, dict[str, int]]:
    uses, owners = np.zeros((2, found.vocabulary.size), int)
    for term, *counts in found.uses.by_value("Removing rare terms", found.voice, _uses_and_voices):
        uses[term], owners[term] = counts
    private = (uses > 0) & (owners < options.least_term_owners)
    rare = (uses > 0) & (uses < options.least_term_uses) & ~private
    kept = _with_terms(found.keep_terms(~private & ~rare))
    return kept, {
        "terms: too few owners": int(private.sum()),
        "terms: too few uses": int(rare.sum()),
        "photos with only rare terms": found.size - kept.size,
    }


def _uses_and_voices(term: Array, voices: Part) -> tuple[Array, Array, Array]:
    other = np.diff(voices.values, prepend=-1) != 0
    other[voices.starts[:-1]] = True
    return term, np.diff(voices.starts), np.diff(offsets(other)[voices.starts])
