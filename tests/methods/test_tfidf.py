import dataclasses

import numpy as np
import pytest

from geodb import methods
from geodb.geometry import sphere
from geodb.methods.papers import cells, postings, stratified, tfidf
from geodb.methods.papers.language import Ranking
from geodb.text import fields, terms
from geodb.training.model import WEIGHT_UNITS, TermTable, to_weights
from tests.methods.worlds import BARE, photos_of

LITERAL = {"count": "photos", "unseen_owners": 0, "lead_weight": 0, "decision": "centroid"}


def row_of_cells(**options):
    """Five cells of 1 km along the equator, of which the first three are in a row."""
    lon = np.repeat([0.004, 0.013, 0.022, 1, 2], 5)
    return methods.train("tfidf", photos_of([f"t{i}" for i in range(25)], lon), options, BARE)


def scores(model, term):
    row = model.terms.vocabulary.strings().index(term)
    return np.exp(model.terms.weights[slice(*model.terms.starts[row : row + 2]), 0] / WEIGHT_UNITS)


def test_figure_2():
    model = row_of_cells(**LITERAL)
    a, b, c, far, _ = np.flatnonzero(model.hierarchy.is_leaf)
    table = {
        "bristol": {a: 238_251, b: 90_000, c: 50_000},
        "cabotcircus": {a: 194_595 / 9, b: 194_595},
        "shoppingcentre": {b: 4285 / 4, far: 4285},
    }
    area = np.array([cell for cells in table.values() for cell in cells])
    weights = to_weights(np.log([[score] for cells in table.values() for score in cells.values()]))
    stored = TermTable(terms.Vocabulary.of([*table]), np.array([0, 3, 5, 7]), area, area, weights)
    model = methods.ready(dataclasses.replace(model, terms=stored))
    document = fields.document(["cabotcircus", "bristol", "shoppingcentre"])
    ranking, lead = tfidf.sums(model, postings.bags(model, terms.extract([document])))
    assert lead.tolist() == [0]
    assert ranking.area[0, :4].tolist() == [b, a, c, 0]
    assert ranking.score[0, :3] == pytest.approx([1.1, 0.1, 0], abs=1e-3)
    assert np.array_equal(methods.score(model, [document]).points[0], stratified.anchors(model)[b])


def test_equation_1_and_keeping_each_cells_best_terms():
    here = [",".join(f"t{k}" for k in range(n + 1)) for n in range(10)]
    photos = photos_of(
        [*here, "t0,t1,t2,t3,t4,t5,t6,t7,t8,t9", "t1", *(f"t0,u{n}" for n in range(18))],
        lon=[0] * 12 + [1] * 18,
        owner=[*range(11), 0, *range(11, 29)],
    )
    model = methods.train("tfidf", photos, LITERAL, BARE)
    assert sorted(scores(model, "t0")) == pytest.approx([11 * 30 / 29, 18 * 30 / 29], rel=1e-3)
    assert scores(model, "t2") == pytest.approx([9 * 30 / 9 * 9 / 11], rel=1e-3)
    model = methods.train("tfidf", photos, LITERAL | {"keep": 0.3}, BARE)
    kept = set(model.terms.vocabulary.strings()) & {f"t{k}" for k in range(1, 10)}
    assert kept == {"t1", "t2", "t3"}


def test_smoothing_shares_with_true_neighbours_and_can_change_the_winner():
    model = row_of_cells(neighbours=0.4, decision="centroid")
    leaves = np.flatnonzero(model.hierarchy.is_leaf)
    a, b, c, far, _ = leaves[np.argsort(sphere.to_degrees(stratified.anchors(model)[leaves])[0])]
    ranking = Ranking(np.array([[far, a, b]], np.int32), np.array([[0.31, 0.3, 0.29]], np.float32))
    masses, best = cells.evidence(model, ranking)
    found = dict(zip(masses.area, masses.mass, strict=True))
    expected = np.array([0.18 + 0.0145, 0.174 + 0.015, 0.0145, 0.186])
    assert [found[cell] for cell in (a, b, c, far)] == pytest.approx(
        expected * 0.9 / expected.sum()
    )
    assert best.tolist() == [a]
