import numpy as np
import pytest

from geodb import methods
from geodb.belief.packing import MEASURES
from geodb.belief.rules import RULES
from geodb.errors import InputError
from geodb.methods.papers import levels, stratified
from geodb.methods.papers.language import Ranking
from tests.methods.worlds import BARE, errors_m, towns

TRAIN, TEST = towns(3000), towns(300, seed=1)
SMALL_PAPER = {
    "preset": "paper",
    "levels": [4, 12, 90],
    "terms_per_area": [500, 100, 20],
    "mu": 50,
    "least_bin": 10,
}


@pytest.fixture(scope="module")
def paper():
    return methods.train("levels", TRAIN, SMALL_PAPER, BARE)


def test_equation_7_stops_at_theta_and_never_passes_1():
    ranking = Ranking(
        np.ones((2, 4), np.int32), np.array([[0.5, 0.3, 0.1, 0.05], [0.7, 0.5, 0.1, 0]])
    )
    mass = levels.sources([ranking], theta=0.75).mass[:, 0]
    assert mass == pytest.approx(np.array([[0.5, 0.3, 0, 0], [7 / 12, 5 / 12, 0, 0]]))


def test_levels_have_the_sizes_asked_for_and_busy_areas_their_own_curves(paper):
    assert np.bincount(paper.hierarchy.level).tolist() == [1, 1, 4, 12, 90]
    level, area = paper.calibration[:2]
    assert set(level[area == 0]) == {2, 3, 4}
    assert area.any()
    assert np.array_equal(paper.hierarchy.level[area[area > 0]], level[area > 0])


def test_every_rule_and_decision_finds_the_town(paper):
    found = levels.choices(paper, TEST, BARE)
    truth = levels.areas_at(paper, TEST.lon, TEST.lat)
    alone = {("raw", "probability"), ("calibrated", "probability")}
    assert set(found) == alone | {(rule, measure) for rule in RULES for measure in MEASURES}
    for area, confidence in found.values():
        right = (area == truth)[:, 1]
        assert right.mean() > 0.65
        assert confidence[right, 1].mean() > confidence[~right, 1].mean()


def test_the_papers_decision_gives_a_medoid(paper):
    scored = methods.score(paper, TEST.documents)
    chosen = levels.choices(paper, TEST, BARE)["dempster", "probability"]
    assert np.array_equal(scored.points, stratified.anchors(paper)[chosen.area[:, -1]])


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_scores(rule):
    model = methods.train("levels", towns(1000), {"rule": rule, "levels": [4, 12, 90]}, BARE)
    scored = methods.score(model, TEST.documents)
    assert np.median(errors_m(scored, TEST)) < 5000
    assert np.bincount(scored.masses.photo, scored.masses.mass) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"levels": []},
        {"levels": [50, 10]},
        {"levels": [5, 10, 20], "terms_per_area": [5, 5]},
        {"lambda": 1},
        {"rule": "zadeh"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=list(options)[-1]):
        methods.parse_options("levels", options)
