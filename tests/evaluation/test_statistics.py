import numpy as np
import pytest

from geodb.evaluation import statistics


@pytest.mark.parametrize("seed", range(20))
def test_placeable_is_the_best_that_any_threshold_gives(seed):
    random = np.random.default_rng(seed)
    confidence = random.integers(0, 12, 200) / 11
    hit = random.random(200) < confidence
    kept = [confidence >= threshold for threshold in confidence]
    expected = max((some.mean() for some in kept if hit[some].mean() >= 0.8), default=0)
    assert statistics.placeable(confidence, hit, 0.8) == pytest.approx(expected)


def test_ties_do_not_flatter():
    hit = np.array([True] * 5 + [False] * 5)
    assert statistics.placeable(np.ones(10), hit, 0.9) == 0
    assert statistics.placeable(-np.arange(10.0), hit, 0.9) == 0.5


def test_a_precision_that_is_met_exactly_counts():
    assert statistics.placeable(np.ones(10), np.arange(10) > 0, 0.9) == 1


def test_independent_cases_get_the_binomial_interval():
    found = statistics.share(np.arange(2500) % 5 > 0, np.arange(2500))
    assert (found.value, found.count) == (0.8, 2500)
    assert [found.low, found.high] == pytest.approx([0.8 - 0.0157, 0.8 + 0.0157], abs=0.002)


def test_an_owners_photos_count_as_one_draw():
    hit, owner = np.arange(100) % 5 > 0, np.arange(100)
    once, often = statistics.share(hit, owner), statistics.share(hit.repeat(25), owner.repeat(25))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_no_cases_give_no_share():
    found = statistics.share(np.zeros(0, bool), np.zeros(0, int))
    assert found.count == 0 and np.isnan(found.value)


def test_reliability_bins_by_tenths():
    bins = statistics.reliability(np.array([0, 0.08, 0.9, 1]), np.array([0, 1, 1, 1], bool))
    assert [(b.stated, b.observed, b.count) for b in bins] == [(0.04, 0.5, 2), (0.95, 1, 2)]


def test_medians_by_group():
    random = np.random.default_rng(0)
    values, group = random.random(300), random.integers(0, 20, 300)
    expected = [np.median(values[group == one]) for one in range(20)]
    assert statistics.medians(values, group) == pytest.approx(expected)
