"""Naive Bayes on a geodesic grid: the baseline of Wider, Palacio and Purves (2013), section 3.4."""

from dataclasses import dataclass
from typing import Annotated

from geodb.evidence.estimates import Scored
from geodb.evidence.masses import Masses
from geodb.kernels import Array
from geodb.methods import cells, language, postings, trials
from geodb.methods.cells import Gridded
from geodb.methods.corpus import Corpus, Photos
from geodb.methods.language import Smoothing
from geodb.methods.model import Model, Setting, TermTable
from geodb.methods.options import Between
from geodb.methods.postings import Bags
from geodb.terms import Terms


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
    return trials.score(model, postings.bags(model, terms), _evidence)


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
