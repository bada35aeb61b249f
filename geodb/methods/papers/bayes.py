"""Naive Bayes on a geodesic grid: the baseline of Wider, Palacio and Purves (2013), section 3.4."""

from dataclasses import dataclass
from typing import Annotated

from geodb.arrays.kernels import Array
from geodb.belief.estimates import Scored
from geodb.belief.masses import Masses
from geodb.methods.papers import cells, language, postings, stratified
from geodb.methods.papers.cells import Gridded
from geodb.methods.papers.language import Smoothing
from geodb.methods.papers.postings import Bags
from geodb.text.terms import Terms
from geodb.training.corpus import Corpus, Photos
from geodb.training.model import Model, Setting, TermTable
from geodb.training.options import Between


@dataclass(frozen=True)
class Options(Smoothing, Gridded):
    """Described in docs/grid.md."""

    terms_per_area: Annotated[int, Between(1)] | None = 100


PRESETS = {"paper": cells.PAPER | {"terms_per_area": None}}


def fit(photos: Photos, options: Options, setting: Setting) -> Model:
    return cells.fit("bayes", photos, options, setting, _tabulate, derive, _evidence)


def derive(model: Model) -> dict[str, Array]:
    return cells.derive(model) | language.derive(model, _finest(model))


def score(model: Model, terms: Terms) -> Scored:
    return stratified.score(model, postings.bags(model, terms), _evidence)


heeded = postings.heeded


def _finest(model: Model) -> int:
    return int(model.hierarchy.level[-1])


def _tabulate(found: Corpus, leaf: Array, options: Options) -> TermTable:
    voice = postings.voices(found, options.count)
    counts = postings.uses(found, leaf).tally(leaf, voice)
    if options.terms_per_area:
        counts = language.select(counts, postings.voices_in(leaf, voice, 0), options.terms_per_area)
    return postings.table(found.vocabulary, [counts])


def _evidence(model: Model, bags: Bags) -> tuple[Masses, Array | None]:
    return cells.evidence(model, language.rank(model, _finest(model), bags))
