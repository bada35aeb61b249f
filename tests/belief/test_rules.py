"""The closed forms against `evidencelib`, which lists every pair of focal sets."""

import functools

import numpy as np
import pytest
from evidencelib import Frame

from geodb.belief import rules
from geodb.belief.rules import Sources
from geodb.hierarchy.strata import COARSEST, UNIVERSE
from tests.methods.worlds import stacked

BELIEF = 0


def measures(hierarchy, combined, photo):
    """Belief, plausibility and pignistic probability of every area, as `rules.choose` sees them."""
    rows = slice(*combined.starts[photo : photo + 2])
    table = np.empty((hierarchy.size, rules._COLUMNS))
    tree = hierarchy.parent, hierarchy.last, hierarchy.subtree_sums(hierarchy.is_leaf)
    rules._measure(*tree, combined.members[rows], combined.mass[rows], table)
    return table[:, :3]


def random_case(seed):
    random = np.random.default_rng(seed)
    sizes = np.sort(random.integers(1, 9, random.integers(1, 5)))
    parents = [
        random.permutation(np.append(np.arange(above), random.integers(above, size=size - above)))
        for above, size in zip([1, *sizes], sizes, strict=False)
    ]
    hierarchy = stacked(parents).hierarchy
    area, mass = np.zeros((3, len(sizes), 3), np.int32), np.zeros((3, len(sizes), 3))
    for photo, level in np.ndindex(area.shape[:2]):
        choice = random.permutation(np.flatnonzero(hierarchy.level == COARSEST + level))
        choice = choice[: random.integers(0, 4)]
        shares = 1 + random.integers(4, size=len(choice) + 1)
        area[photo, level, : len(choice)] = choice
        mass[photo, level, : len(choice)] = shares[1:] / shares.sum()
    return hierarchy, Sources(area, mass)


def leaves_of(hierarchy, area):
    return tuple(f"x{a}" for a in range(area, hierarchy.last[area] + 1) if hierarchy.is_leaf[a])


def oracle(hierarchy, area, mass, rule):
    frame, functions = Frame.dst(leaves_of(hierarchy, UNIVERSE)), []
    for areas, masses in zip(area[::-1], mass[::-1], strict=True):
        values = {leaves_of(hierarchy, UNIVERSE): 1 - masses.sum()}
        for one, value in zip(areas, masses, strict=True):
            values[leaves_of(hierarchy, one)] = values.get(leaves_of(hierarchy, one), 0) + value
        functions.append(frame.mass(values))
    if rule == "dubois-prade" or len(functions) == 1:
        return functools.reduce(lambda a, b: a.dubois_prade(b), functions)
    return getattr(functions[0], rule)(*functions[1:])


@pytest.mark.parametrize("rule", rules.RULES)
def test_rules_measures_and_decisions_agree_with_an_independent_library(rule):
    for seed in range(40):
        hierarchy, sources = random_case(seed)
        combined = rules.combine(hierarchy, sources, rule, lightest=0)
        chosen, value = rules.choose(hierarchy, combined)
        for photo, (area, mass) in enumerate(zip(*sources, strict=True)):
            truth = oracle(hierarchy, area, mass, rule)
            bets = truth.pignistic()
            sets = [leaves_of(hierarchy, one) for one in range(hierarchy.size)]
            expected = np.array(
                [(truth.belief(x), truth.plausibility(x), sum(map(bets.get, x))) for x in sets]
            )
            found = measures(hierarchy, combined, photo)
            np.testing.assert_allclose(found[UNIVERSE:], expected[UNIVERSE:], rtol=0, atol=1e-9)
            for level in range(len(area)):
                best = expected[hierarchy.level == COARSEST + level].max(axis=0)
                np.testing.assert_allclose(value[photo, level], best, atol=1e-9)
                np.testing.assert_allclose(
                    expected[chosen[photo, level], range(3)], best, atol=1e-9
                )


def example_1(parents, coarse, fine):
    """Areas u and v, and leaves a and b. The other leaves keep each area from being its child."""
    hierarchy, _, leaf = stacked([[0, 0], [*parents, 0, 1]])
    a, b, u, v = *leaf[:2], *hierarchy.parent[leaf[2:]]
    sources = Sources(np.array([[[u, v], [a, b]]], np.int32), np.array([[coarse, fine]]))
    combined = rules.combine(hierarchy, sources, "dempster")
    masses = dict(zip(combined.members[:, 0], combined.mass, strict=True))
    belief = measures(hierarchy, combined, 0)[:, BELIEF]
    return [masses[one] for one in (a, b, u, v, UNIVERSE)], belief[[a, b, u, v]]


def test_example_1_two_close_areas_give_their_parent():
    masses, belief = example_1([0, 0], [0.9, 0.099], [0.55, 0.449])
    expected = np.array([0.55 * 0.901, 0.449 * 0.901, 0.001 * 0.9, 0.001 * 0.099, 0.001 * 0.001])
    assert masses == pytest.approx(expected / expected.sum(), abs=1e-12)
    assert belief == pytest.approx([0.55, 0.45, 1, 0], abs=0.002)


def test_example_1_the_coarse_level_settles_an_ambiguity():
    masses, belief = example_1([0, 1], [0.99, 0.009], [0.449, 0.55])
    expected = np.array([0.449 * 0.991, 0.55 * 0.01, 0.001 * 0.99, 0.001 * 0.009, 0.001 * 0.001])
    assert masses == pytest.approx(expected / expected.sum(), abs=1e-12)
    assert belief == pytest.approx([1, 0, 1, 0], abs=0.02)


def test_total_conflict_is_ignorance_and_discounting_prevents_it():
    hierarchy, _, leaf = stacked([[0, 0], [0, 1]])
    area = np.array([[[hierarchy.parent[leaf[0]]], [leaf[1]]]], np.int32)
    sources = Sources(area, np.ones(area.shape))
    combined = rules.combine(hierarchy, sources, "dempster")
    assert (combined.members.tolist(), combined.mass.tolist()) == ([[UNIVERSE]], [1])
    combined = rules.combine(hierarchy, rules.discount(sources, 0.99), "dempster")
    assert combined.mass == pytest.approx([0.99 / 1.99, 0.99 / 1.99, 0.01 / 1.99])


def test_a_union_is_stored_on_the_least_area_that_holds_it():
    hierarchy, _, leaf = stacked([[0, 0], [0, 0, 1], [0, 1, 2]])
    sibling = hierarchy.parent[leaf[1]]
    area = np.array([[[0], [sibling], [leaf[0]]]], np.int32)
    combined = rules.combine(hierarchy, Sources(area, (area > 0) * 1.0), "dubois-prade")
    heaviest = combined.mass.argmax()
    assert set(combined.members[heaviest]) == {leaf[0], sibling, -1}
    assert rules.on_areas(hierarchy, combined).area[heaviest] == hierarchy.parent[sibling]


def test_unions_too_light_to_form_lose_no_mass():
    for seed in range(40):
        hierarchy, sources = random_case(seed)
        combined = rules.combine(hierarchy, sources, "dubois-prade", lightest=0.05)
        assert combined.mass.min() >= 0
        assert np.add.reduceat(combined.mass, combined.starts[:-1]) == pytest.approx(1)
