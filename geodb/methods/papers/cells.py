"""What the two methods of Wider et al. share: the grid, training on it, and neighbour smoothing."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from geodb.arrays.kernels import Array, offsets, run_of
from geodb.belief import estimates
from geodb.belief.masses import Masses
from geodb.geometry import sphere
from geodb.hierarchy import grid, strata
from geodb.hierarchy.grid import Grid
from geodb.hierarchy.strata import UNIVERSE
from geodb.methods.papers import postings, stratified
from geodb.methods.papers.language import Ranking
from geodb.methods.papers.stratified import Stratified, Uncorrected
from geodb.training.corpus import Corpus
from geodb.training.holdout import Fold
from geodb.training.model import Model, TermTable
from geodb.training.options import Between, plain
from geodb.training.preparation import Job

PAPER: dict[str, Any] = {
    "least_accuracy": 16,
    "drop_stop_words": True,
    "drop_photo_words": True,
    "least_owner_photos": 2,
    "most_owner_photos": 10_000,
    "least_term_owners": 2,
    "least_term_uses": 10,
    "count": "photos",
    "neighbours": 0,
    "decision": "centroid",
}
_RING = 8
# Terms choose a cell, not a spot in it, so its sample points stray by this share of its side.
_BLUR = 0.2


@dataclass(frozen=True)
class Gridded(Stratified):
    """Described in docs/grid.md."""

    cell_km: Annotated[float, Between(0.02, 2000)] = 1.0
    neighbours: Annotated[float, Between(0, 0.9)] = 0.0
    decision: Literal["distance", "centroid"] = "distance"


def fit(
    method: str,
    job: Job,
    tabulate: Callable[[Corpus, Array, Any], TermTable],
    derive: Callable[[Model], dict[str, Array]],
) -> tuple[Model, list[Fold]]:
    """`tabulate(corpus, leaf, options)` makes the method's term table from each photo's leaf."""
    stratified.require_enough(job)
    found, options, setting = job.corpus, job.options, job.setting
    finest, settings = Grid(1000 * options.cell_km), plain(options)
    levels = grid.depth(finest, found.photos.lon, found.photos.lat)

    def build(part: Corpus) -> Model:
        setting.report("Measuring cells")
        lon, lat = part.photos.lon, part.photos.lat
        cells, cell = np.unique(finest.cell(lon, lat), return_inverse=True)
        nested = grid.nest(finest, cells, levels)
        hierarchy, anchors, leaf = strata.stack(
            nested, cell, lon, lat, part.voice, part.weight, _BLUR * finest.size_m
        )
        setting.report("Counting terms")
        sizes = postings.voices_in(leaf, postings.voices(part, options.count), hierarchy.size)
        table, facts = tabulate(part, leaf, options), {"photos": part.size}
        model = Model(method, settings, facts, hierarchy, table, estimates.PROMISED)
        model = model.updated({"anchors": anchors, "sizes": sizes * 1.0})
        setting.report("Indexing terms")
        return dataclasses.replace(model, derived=derive(model))

    folds = stratified.folds([(build(kept), held) for kept, held in stratified.splits(job)])
    return build(found), folds


def grid_of(model: Model) -> Grid:
    return Grid(1000 * model.options["cell_km"])


def derive(model: Model) -> dict[str, Array]:
    """With neighbour smoothing, the matrix that shares each cell's score with its ring."""
    if not (share := model.options["neighbours"]):
        return postings.derive(model)
    leaves, finest = np.flatnonzero(model.hierarchy.is_leaf), grid_of(model)
    a, b = finest.neighbours(finest.cell(*sphere.to_degrees(stratified.anchors(model)[leaves])))
    weights = np.repeat(np.array([1 - share, share / _RING], np.float32), [len(leaves), len(a)])
    pairs = np.concatenate([leaves, leaves[a]]), np.concatenate([leaves, leaves[b]])
    rings = sparse.csr_array((weights, pairs), (model.hierarchy.size,) * 2)
    return postings.derive(model) | {
        "ring_weight": rings.data,
        "ring_cell": rings.indices.astype(np.int32),
        "ring_starts": rings.indptr.astype(np.int32),
    }


def evidence(model: Model, ranking: Ranking) -> Uncorrected:
    """Masses from the cells' scores, which sum to at most 1. The universe gets the rest."""
    listed = ranking.score > 0
    starts, area, mass = offsets(listed.sum(axis=1)), ranking.area[listed], ranking.score[listed]
    size, photos = model.hierarchy.size, len(listed)
    best = ranking.area[:, 0]
    if model.options["neighbours"]:
        parts = tuple(model.derived[f"ring_{name}"] for name in ("weight", "cell", "starts"))
        scores = sparse.csr_array((mass, area, starts.astype(np.int32)), (photos, size))
        scores = scores @ sparse.csr_array(parts, (size, size))
        starts, area, mass = scores.indptr.astype(np.int64), scores.indices, scores.data
        photo = run_of(starts)
        # Shares of cells without photos are lost, so restore each photo's total.
        mass *= ranking.score.sum(axis=1)[photo] / np.bincount(photo, mass)[photo]
        top = np.zeros(photos, np.float32)
        np.maximum.at(top, photo, mass)
        best = best.copy()
        best[photo[mass == top[photo]]] = area[mass == top[photo]]
    rest = np.maximum(1 - ranking.score.sum(axis=1), 0)
    area = np.insert(area.astype(np.int32), starts[1:], UNIVERSE)
    mass = np.insert(mass, starts[1:], rest)
    masses = Masses(starts + np.arange(photos + 1), area, mass, area != UNIVERSE)
    return Uncorrected.of(masses, best if model.options["decision"] == "centroid" else None)
