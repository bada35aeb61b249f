"""The small kernels that scoring relies on, each against the obvious way."""

import numpy as np
import pytest

from geodb.arrays.kernels import kernel, offsets, sort_small
from geodb.belief import masses, points
from geodb.gazetteer import toponyms
from geodb.geometry import hulls
from geodb.methods.tree import mixture
from geodb.methods.tree.sources.terms import weights
from geodb.text import lexicon
from tests.helpers import random_shapes


@kernel
def order_of(key):
    order = np.full(len(key), -1, np.int32)
    sort_small(order, key, len(key))
    return order


def test_a_small_sort_is_stable_and_survives_what_is_not_a_number():
    random = np.random.default_rng(0)
    values = np.array([-np.inf, -2.5, -1e-30, 1e-30, 1, 7, np.inf], np.float32)
    for size in range(70):
        key = random.choice(values, size)
        assert order_of(key).tolist() == np.argsort(key, kind="stable").tolist()
        key[::3] = np.nan
        assert sorted(order_of(key)) == list(range(size))


@pytest.mark.parametrize("size", [0, 1, 7, 5000])
def test_a_lexicon_finds_what_a_dict_does_with_or_without_its_bloom_filter(size):
    random = np.random.default_rng(size)
    known = random.integers(2**64, size=size, dtype=np.uint64)
    asked = np.concatenate([known, random.integers(2**64, size=3000, dtype=np.uint64), known[::2]])
    row = {value: i for i, value in enumerate(known.tolist())}
    expected = [row.get(value, -1) for value in asked.tolist()]
    slots = lexicon.build(known)
    assert lexicon.find(slots, asked).tolist() == expected
    assert lexicon.find(slots, asked, lexicon.bloom(known)).tolist() == expected


@pytest.mark.parametrize("network", [mixture.network_for(39), weights.NETWORK])
def test_a_network_agrees_with_numpy_and_with_itself_in_any_batch(network):
    random = np.random.default_rng(1)
    learned = random.normal(0, 0.3, len(network.initial(random)))
    rows = random.normal(size=(300, network.inputs)).astype(np.float32)
    outputs = network.apply(learned, rows)
    assert outputs == pytest.approx(network.activations(learned, rows)[-1].T, abs=1e-4)
    for first, end in ((0, 1), (5, 140), (299, 300)):
        assert (network.apply(learned, rows[first:end]) == outputs[first:end]).all()


def test_the_best_point_is_no_worse_than_any_area_s_centre():
    random = np.random.default_rng(2)
    starts = offsets(random.integers(1, 11, 200))
    shapes = random_shapes(random, starts[-1])[0]
    mass = random.random(starts[-1]) ** 3
    found = points.best(masses.of(starts, np.arange(len(mass)), mass, mass > 0), shapes)
    for photo, point in enumerate(found):
        own = slice(*starts[photo : photo + 2])
        centres, widths = shapes["centre"][own], shapes["scatter"][own] + points._TOLERANCE
        squares = ((np.vstack([point, centres])[:, None] - centres) ** 2).sum(axis=2)
        losses = np.log(squares + widths) @ mass[own]
        assert losses[0] <= losses[1:].min() + 1e-3


def test_a_town_s_discs_are_the_hulls_around_it(setting):
    gazetteer, random = setting.gazetteer, np.random.default_rng(3)
    towns = np.flatnonzero(gazetteer.rows["kind"] == toponyms.TOWN)
    eastmost = towns[np.argsort(gazetteer.rows["lon"][towns])[-50:]]
    chosen = np.concatenate([random.choice(towns, 500), eastmost])
    rows, each, disc = gazetteer.rows[chosen], np.arange(550), random.integers(4, size=550)
    drawn = np.zeros(550, hulls.SHAPE)
    toponyms.draw(gazetteer, (-1 - 4 * chosen - disc).astype(np.int32), drawn)
    radius_m = rows["radius_m"] * toponyms.DISCS[disc]
    expected = hulls.around(rows["lon"], rows["lat"], each, each + 1, radius_m)
    assert (drawn["hulls"] == expected["hulls"]).all()
    assert (drawn["km2"] == expected["km2"]).all()
