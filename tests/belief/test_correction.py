import numpy as np
import pytest

from geodb.belief import correction, masses
from geodb.belief.correction import MOST_FOCAL, Outcome
from geodb.hierarchy.areas import EARTH
from tests.methods.worlds import stacked

HIERARCHY, _, LEAF = stacked([[0] * 10, np.arange(100) // 10])


def certain(leaves):
    return masses.of(np.arange(len(leaves) + 1), LEAF[leaves], np.ones(len(leaves)), leaves >= 0)


def test_certainty_falls_to_how_often_it_was_right():
    random = np.random.default_rng(0)
    said = random.integers(100, size=3000)
    near = said // 10 * 10 + random.integers(10, size=len(said))
    truth = np.where(random.random(len(said)) < 0.6, said, near)
    fitted = correction.fit(
        [Outcome(HIERARCHY, certain(said), truth * 1.0, truth * 0.0, LEAF[truth])]
    )
    found = correction.apply(HIERARCHY, certain(said[:1]), fitted)
    by_level = np.bincount(HIERARCHY.level[found.area], found.mass)
    assert by_level == pytest.approx([0, 0, 0.4, 0.6], abs=0.03)


def test_photos_beyond_every_footprint_give_mass_to_the_earth():
    said = np.arange(1000) % 100
    lat = np.where(np.arange(1000) < 100, 70.0, 0.0)
    fitted = correction.fit([Outcome(HIERARCHY, certain(said), said * 1.0, lat, LEAF[said])])
    found = correction.apply(HIERARCHY, certain(said[:1]), fitted)
    assert found.mass[found.area == EARTH] == pytest.approx([0.1], abs=0.02)


def test_pruning_moves_mass_only_to_ancestors():
    random = np.random.default_rng(0)
    mass = random.dirichlet(np.ones(100), 50)
    raw = masses.of(np.arange(51) * 100, np.tile(LEAF, 50), mass.ravel(), np.ones(5000))
    found = correction.apply(HIERARCHY, raw, correction.none(3))
    assert MOST_FOCAL // 2 < np.diff(found.starts).max() <= MOST_FOCAL
    after = np.zeros((50, HIERARCHY.size))
    after[found.photo, found.area] = found.mass
    kept = after[:, LEAF] > 0
    assert after[:, LEAF][kept] == pytest.approx(mass[kept], rel=1e-5)
    lost = (mass * ~kept).reshape(50, 10, 10).sum(axis=2)
    passed = after[:, HIERARCHY.parent[LEAF[::10]]]
    assert passed[passed > 0] == pytest.approx(lost[passed > 0], rel=1e-5)
    assert after.sum(axis=1) == pytest.approx(1)
