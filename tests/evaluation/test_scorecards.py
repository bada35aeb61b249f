"""Four photos on the equator, whose figures can be worked out by hand."""

import numpy as np
import pytest
import shapely
from scipy import sparse

from geodb.evaluation import scorecards, tables
from geodb.evaluation.outcomes import Claims, Outcomes, Places
from geodb.evaluation.splits import Split
from geodb.training.corpus import Photos

KM = 1 / 111.19508


def photos(*km):
    unknown = np.full(len(km), -1)
    return Photos(unknown, np.array(km) * KM, np.zeros(len(km)), *[unknown] * 4)


def card(train):
    """The errors are 0.05, 3 and 50 km, and the last photo is not placed."""
    sure = np.array([[0.95] * 4, [0, 0.9, 1, 1], [0, 0, 0.2, 0.89], [1] * 4])
    found = Outcomes(
        placed=np.array([True, True, True, False]),
        lon=np.array([0.05, 13, 70, 0]) * KM,
        lat=np.zeros(4),
        radius_m=np.array([100, 2000, 60_000, 0]),
        covered=np.array([[1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]], bool),
        km2=np.outer([1, 2, 3, 99], [1, 5, 10, 10_000]),
        belief=sure,
        probability=sure,
    )
    west = Places(["West"], np.array([shapely.box(-KM, -1, 15 * KM, 1)]))
    claims = Claims(west, sparse.csr_array(np.array([[True], [False], [True], [False]])))
    split = Split("file", train, photos(0, 10, 20, 500), np.arange(4), "")
    return scorecards.summarise(split, found, {"halves": claims})


@pytest.fixture(scope="module")
def four():
    return card(photos(-900, 300, 300, 800))


def test_an_abstention_is_put_at_the_densest_training_location(four):
    assert list(four.within_km.values()) == [0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 0.75, 1]
    assert (four.placed, four.median_km) == pytest.approx((0.75, 26.5))
    assert four.mean_km == pytest.approx(253.05 / 4)


def test_without_training_photos_an_abstention_is_a_miss():
    found = card(photos())
    assert found.within_km[1000] == 0.75 and found.mean_km == np.inf


def test_regions_count_placed_photos_only(four):
    assert [r.covered.value for r in four.regions] == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1])
    assert [r.median for r in four.regions] == [2, 10, 20, 20_000]
    assert (four.radius.covered.value, four.radius.median) == pytest.approx((2 / 3, 2))
    assert four.km2_at_90 == pytest.approx(20 * 1000**0.7)


def test_circles(four):
    assert [circle.placeable for circle in four.circles] == [0.25, 0.25, 0.5, 0.75]
    assert [circle.belief.reach for circle in four.circles] == [0.25, 0.5, 0.5, 0.5]
    assert [circle.belief.right.value for circle in four.circles] == [1, 0.5, 1, 1]


def test_a_search_has_precision_and_recall(four):
    (west,) = four.places["halves"].each
    assert (west.name, west.photos, west.precision.value, west.recall) == ("West", 2, 0.5, 0.5)


def test_a_region_that_always_holds_the_truth_is_flagged_unless_it_promises_as_much(four):
    always = four.regions[-1].covered
    regions = [scorecards.Coverage(confidence, always, 1) for confidence in (0.5, 0.95)]
    table = tables.coverage({"": scorecards.Scorecard(**vars(four) | {"regions": regions})})
    assert [cells[0].mark for _, cells in table.rows[:2]] == ["broken", ""]
