"""Combining, calibrating and explaining serve a source that they were not written for."""

import dataclasses

import numpy as np
import polars as pl
import pytest

from geodb import methods, sample
from geodb.geometry import sphere
from geodb.methods import explanation
from geodb.methods.tree import candidates, scoring
from geodb.methods.tree.sources import SOURCES
from geodb.text import fields
from tests.helpers import as_photos
from tests.methods import toy_learner, toy_source
from tests.methods.worlds import photos_of

TOWNS = {"Tromsø": (18.96, 69.65), "Hobart": (147.33, -42.88), "Quito": (-78.52, -0.23)}
BY_TROMSO = fields.document(["qwxzzk"], owner="Tromsø")


@pytest.fixture
def with_toy():
    SOURCES.append(toy_source.SOURCE)
    yield
    SOURCES.remove(toy_source.SOURCE)


@pytest.fixture
def with_learner():
    SOURCES.append(toy_learner.SOURCE)
    yield
    SOURCES.remove(toy_learner.SOURCE)


@pytest.fixture(scope="module")
def model(setting):
    return methods.train("tree", as_photos(sample.generate(2000)), {}, setting)


def share_near(scored, town):
    near = sphere.distance_m(scored.shapes["centre"], sphere.to_vectors(*TOWNS[town])) < 20_000
    return scored.masses.mass[near].sum()


def test_sources_read_only_inputs_and_share_no_feature():
    assert {name for source in SOURCES for name in source.inputs} == set(fields.INPUTS)
    names = candidates.feature_names(SOURCES)
    assert len(set(names)) == len(names)


def test_a_new_source_changes_only_the_photos_that_it_knows(model, request):
    photos = [BY_TROMSO, fields.document(["japan"]), fields.document(["paris"], owner="qwxzzk")]
    before = methods.score(model, photos)
    request.getfixturevalue("with_toy")
    after = methods.score(model, photos)
    assert not before.masses.placed[0]
    assert sphere.distance_m(after.points[0], sphere.to_vectors(*TOWNS["Tromsø"])) < 5000
    assert after.points[1:] == pytest.approx(before.points[1:], abs=1e-6)


def test_it_shows_in_explain(model, with_toy):
    (owner, tag), alone = explanation.explain(model, BY_TROMSO)
    assert owner == ("Tromsø", "owner", None, 1.0, 0)
    assert tag.ignored == "unknown"
    assert share_near(alone, "Tromsø") > 0.5
    parts, _ = explanation.explain(model, fields.document(["paris"], owner="qwxzzk"))
    assert [(part.field, part.ignored) for part in parts] == [
        ("tag", None),
        ("owner", "names no town"),
    ]


def test_training_learns_how_far_to_trust_it(setting, model, with_toy):
    """Here owners are named for towns that they never photographed."""
    frame = sample.generate(4000, bulk=0)
    wrong = pl.Series(list(TOWNS)).gather(frame["owner"].rank("dense") % 3)
    photos = as_photos(frame)
    rows = frame.select("tags", owner=wrong).iter_rows(named=True)
    photos.documents[:] = [fields.document(**row) for row in rows]
    trained = methods.train("tree", photos, {}, setting)
    assert np.any(trained.parameters["mixture.is_owners_town"])
    before, after = (
        share_near(methods.score(one, [BY_TROMSO]), "Tromsø") for one in (model, trained)
    )
    assert after < before / 2


def test_what_a_source_learns_is_in_the_stored_parts_and_is_its_own(setting, with_learner):
    archive, noise = np.arange(900) % 6, np.random.default_rng(0).normal(0, 0.02, (2, 900))
    photos = photos_of([""] * 900, archive + noise[0], 45 + noise[1])
    photos.documents[:] = [fields.document(["qqq"], source=f"archive {one}") for one in archive]
    trained = methods.train("tree", photos, {}, setting)
    given = [fields.document(["qwxzzk"], source="archive 2"), fields.document(["archive 2"])]
    scored, again = (methods.score(one, given) for one in (trained, methods.ready(trained)))
    assert all(map(np.array_equal, scored.masses, again.masses))
    assert scored.masses.placed.tolist() == [True, False]
    assert sphere.to_degrees(scored.points[0]) == pytest.approx((2, 45), abs=0.1)
    assert explanation.explain(trained, given[0])[0][0] == ("archive 2", "source", None, 1.0, 0)


def test_a_proposal_must_match_its_sources_features(model, monkeypatch):
    unnamed = dataclasses.replace(toy_source.SOURCE, features=())
    monkeypatch.setattr(scoring, "SOURCES", [*SOURCES, unnamed])
    with pytest.raises(AssertionError, match="each candidate"):
        methods.score(model, [BY_TROMSO])
