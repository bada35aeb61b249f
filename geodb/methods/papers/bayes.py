"""Naive Bayes on a geodesic grid: the baseline of Wider, Palacio and Purves (2013), section 3.4."""

from dataclasses import dataclass
from typing import Annotated

from geodb.arrays.kernels import Array
from geodb.methods.papers import cells, language, postings, stratified
from geodb.methods.papers.cells import Gridded
from geodb.methods.papers.language import Smoothing
from geodb.methods.papers.stratified import Uncorrected
from geodb.text.batch import Batch
from geodb.training.corpus import Corpus
from geodb.training.holdout import Fold
from geodb.training.model import Model, TermTable
from geodb.training.options import Between
from geodb.training.preparation import Job


@dataclass(frozen=True)
class Options(Smoothing, Gridded):
    """Described in docs/grid.md."""

    terms_per_area: Annotated[int, Between(1)] | None = 100


PRESETS = {"paper": cells.PAPER | {"terms_per_area": None}}


def fit(job: Job) -> tuple[Model, list[Fold]]:
    return cells.fit("bayes", job, _tabulate, derive)


def derive(model: Model) -> dict[str, Array]:
    return cells.derive(model) | language.derive(model, _finest(model))


def evidence(model: Model, batch: Batch) -> list[Uncorrected]:
    pieces = stratified.pieces(model, batch.terms)
    return [cells.evidence(model, language.rank(model, _finest(model), bags)) for bags in pieces]


clues, conclude, recalibrate = postings.clues, stratified.conclude, stratified.recalibrate


def _finest(model: Model) -> int:
    return int(model.hierarchy.level[-1])


def _tabulate(found: Corpus, leaf: Array, options: Options) -> TermTable:
    voice = postings.voices(found, options.count)
    counts = postings.uses(found, leaf).tally(leaf, voice)
    if options.terms_per_area:
        counts = language.select(counts, postings.voices_in(leaf, voice, 0), options.terms_per_area)
    return postings.table(found.vocabulary, [counts])
