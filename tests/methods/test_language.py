import dataclasses

import numpy as np
import pytest
from scipy import special, stats

from geodb import methods
from geodb.methods.papers import index, isotonic, language, postings
from geodb.methods.papers.postings import Postings
from geodb.text import fields, terms
from geodb.text.batch import Batch
from tests.methods.worlds import BARE, photos_of, towns


@pytest.mark.parametrize("smoothing", ["dirichlet", "jelinek-mercer"])
def test_sparse_scores_are_equations_1_and_2(smoothing):
    options = {"smoothing": smoothing, "mu": 40, "lambda": 0.7, "cell_km": 2}
    model = methods.train("bayes", towns(600), options, BARE)
    known, leaves = postings.stored(model), np.flatnonzero(model.hierarchy.is_leaf)
    counts = np.zeros((model.terms.vocabulary.size, model.hierarchy.size))
    counts[known.term, known.area] = known.counts
    counts = counts[:, leaves]
    overall, length = counts.sum(axis=1, keepdims=True) / counts.sum(), counts.sum(axis=0)
    chance = (counts + 40 * overall) / (length + 40)
    if smoothing == "jelinek-mercer":
        chance = 0.7 * counts / length + 0.3 * overall
    bags = postings.bags(model, terms.extract(towns(60, seed=1).documents))
    ranking = language.rank(model, model.hierarchy.level[-1], bags)
    assert len(leaves) > language.CANDIDATES
    for photo in np.flatnonzero(np.diff(bags.starts)):
        logs = np.log(chance[bags.slice(photo, photo + 1).row]).sum(axis=0)
        expected = special.softmax(logs + np.log(model.parameters["sizes"][leaves]))
        area, score = ranking.area[photo, :8], ranking.score[photo, :8]
        assert score == pytest.approx(np.sort(expected)[::-1][:8], rel=1e-4, abs=1e-8)
        assert score == pytest.approx(expected[np.searchsorted(leaves, area)], rel=1e-4, abs=1e-8)


def test_a_shortlist_keeps_the_odds_between_its_areas():
    photos = towns(3000)
    photos.documents[:] = "everywhere\x1f" + photos.documents
    model = methods.train("bayes", photos, {"cell_km": 0.3, "shortlist": 10**6}, BARE)
    short = dataclasses.replace(model, options=model.options | {"shortlist": 32})
    level = model.hierarchy.level[-1]
    bags = postings.bags(model, terms.extract(["everywhere\x1fspot3x3\x1ftown3"]))
    whole, part = language.rank(model, level, bags), language.rank(short, level, bags)
    assert model.derived[f"dense_{level}"].shape[0] > 0
    assert np.array_equal(part.area[0, :3], whole.area[0, :3])
    odds = part.score[0, :3] / whole.score[0, :3]
    assert odds == pytest.approx(odds[0], rel=1e-4)


def test_ranks_within_groups():
    value = np.array([-2.5, 3, 0, -0.1, 7, 1e-9, -np.inf])
    assert index.rank_within(np.array([0, 0, 0, 0, 2, 2, 2]), value).tolist() == [
        3,
        0,
        1,
        2,
        0,
        1,
        2,
    ]


def test_selection_keeps_each_areas_best_terms_by_chi_squared():
    random = np.random.default_rng(0)
    sizes, counts = np.array([200, 300, 500]), random.integers(1, 150, (40, 3))

    def chi2(term, area):
        used = np.array([counts[term, area], counts[term].sum() - counts[term, area]])
        table = [used, [sizes[area], sizes.sum() - sizes[area]] - used]
        test = stats.chi2_contingency(table, correction=False)
        return test.statistic * np.sign(used[0] - test.expected_freq[0, 0])

    expected = {t for a in range(3) for t in sorted(range(40), key=lambda t: -chi2(t, a))[:4]}
    found = Postings(np.arange(41) * 3, np.tile(np.arange(3), 40), counts.ravel())
    assert set(language.select(found, sizes, 4).term) == expected


def test_pooling_adjacent_violators():
    starts, shares = isotonic.curve(np.arange(1, 8) / 10, np.array([0, 1, 0, 0, 1, 0, 1]), 1)
    assert starts == pytest.approx([0, 0.15, 0.45, 0.65])
    assert shares == pytest.approx([0, 1 / 3, 1 / 2, 1])


def test_no_bin_is_smaller_than_the_least():
    random = np.random.default_rng(0)
    score = random.random(5000)
    starts, shares = isotonic.curve(score, random.random(5000) < score**2, 100)
    bins = np.searchsorted(starts, score, side="right") - 1
    assert np.bincount(bins).min() >= 100
    assert np.all(np.diff(shares) > 0)
    assert np.abs(shares[bins] - score**2).mean() < 0.03


def test_an_established_phrase_overrides_its_words_and_repeats_count_once():
    tags = [f"{name},filler{n}" for n in range(10) for name in ("New Mexico", "mexico")]
    model = methods.train("bayes", photos_of([*tags, "rare bird"]), {}, BARE)
    batch = Batch.of([fields.document(["new+mexico", "newmexico", "unknown"], "Rare bird")])
    used = batch.terms.spell(np.array([clue.at for clue in postings.clues(model, batch)]))
    assert used.strings() == ["newmexico", "rarebird", "rare", "bird"]
