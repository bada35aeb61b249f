"""What `levels`, `tfidf` and `bayes` all promise, on synthetic photos."""

import dataclasses
import json

import numpy as np
import pytest

from geodb import methods
from geodb.belief import estimates
from geodb.belief.correction import MOST_FOCAL
from geodb.errors import NotReadyError
from geodb.geometry import sphere
from geodb.training.corpus import Photos
from tests.methods.worlds import BARE, errors_m, photos_of, towns

TRAIN, TEST = towns(4000), towns(1500, seed=1)


@pytest.fixture(scope="module", params=["levels", "tfidf", "bayes"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def model(method):
    return methods.train(method, TRAIN, {}, BARE)


def belief_in_circles(model, scored, radius_m):
    masses = scored.masses
    samples = sphere.to_vectors(*np.moveaxis(model.hierarchy.samples, -1, 0))[masses.area]
    inside = sphere.distance_m(samples, scored.points[masses.photo, None]) <= radius_m
    share = np.where(masses.spread, inside.mean(axis=1), inside.all(axis=1))
    return np.bincount(masses.photo, masses.mass * share)


def test_masses_are_few_and_whole_and_estimates_close(model):
    scored = methods.score(model, TEST.documents)
    assert np.diff(scored.masses.starts).max() <= MOST_FOCAL
    assert np.bincount(scored.masses.photo, scored.masses.mass) == pytest.approx(1, abs=1e-5)
    at_spots = np.array(["spot" in document for document in TEST.documents])
    assert np.median(errors_m(scored, TEST)[at_spots]) < 500


def test_regions_and_the_radius_keep_their_promises(model):
    shortfall = estimates.shortfalls(methods.score(model, TEST.documents), TEST.lon, TEST.lat)
    held = (shortfall[:, [0, 0, 0, 0, 1]] <= model.enough).mean(axis=0)
    assert np.all(held > estimates.PROMISED - 0.04)
    assert held[0] < 0.65


@pytest.mark.parametrize("radius_m", [100, 300, 1000, 20_000])
def test_belief_is_honest_in_circles_around_the_estimate(model, radius_m):
    scored = methods.score(model, TEST.documents)
    belief, inside = belief_in_circles(model, scored, radius_m), errors_m(scored, TEST) <= radius_m
    for least in (0.05, 0.3, 0.5, 0.7, 0.9):
        found = inside[belief >= least]
        assert found.sum() >= least * len(found) - 2 * np.sqrt(len(found) * least * (1 - least))
    assert belief.max() > (0.8 if radius_m > 1000 else 0.05)


def test_the_correction_curbs_overconfidence():
    claimed = []
    for correct in (False, True):
        model = methods.train("bayes", TRAIN, {"correct": correct, "mu": 0.1}, BARE)
        scored = methods.score(model, TEST.documents)
        belief = belief_in_circles(model, scored, 1000)
        claimed.append(belief.mean() - np.mean(errors_m(scored, TEST) <= 1000))
    assert claimed[0] > 0.05 > claimed[1]


def test_unknown_terms_abstain(model):
    masses = methods.score(model, ["", "neverseen", "town3"]).masses
    assert masses.placed.tolist() == [False, False, True]
    assert masses.mass[:2].tolist() == [1, 1]
    assert methods.score(model, []).masses.size == 0


def test_scoring_needs_only_what_is_stored_and_ignores_the_batch(model):
    stored = dataclasses.replace(model, derived={}, options=json.loads(json.dumps(model.options)))
    again = methods.score(methods.ready(stored), TEST.documents[1100:])
    first = methods.score(model, TEST.documents)
    assert np.array_equal(again.points, first.points[1100:])
    methods.parse_options(model.method, model.options)


def test_one_owners_uploads_do_not_move_a_name(method, model):
    flood = photos_of([f"town3,frame{n}" for n in range(5000)], 30, 30, owner=[9999] * 5000)
    both = Photos(*map(np.concatenate, zip(TRAIN, flood, strict=True)))
    flooded = methods.train(method, both, {}, BARE)
    before, after = (methods.score(one, ["town3"]).points for one in (model, flooded))
    assert sphere.distance_m(before, after) < 10_000


def test_checked_photos_calibrate_and_never_train(method):
    photos = towns(600)._replace(checked=np.arange(600) < 100)
    photos.documents[:100] = "secret\x1f" + photos.documents[:100]
    model = methods.train(method, photos, {}, BARE)
    assert model.facts["held_out"] == 100
    assert "checked" in model.facts["calibrated_on"]
    assert "secret" not in model.terms.vocabulary.strings()


@pytest.mark.parametrize(
    "photos",
    [
        towns(200, west=176),
        towns(200)._replace(owner=np.zeros(200, np.int32)),
        towns(200)._replace(owner=np.full(200, -1, np.int32), day=np.zeros(200, np.int32)),
        photos_of([f"only{n}" for n in range(20)], 10, 50),
        photos_of([f"ice,only{n}" for n in range(40)], np.linspace(-180, 180, 40), 90),
    ],
    ids=["antimeridian", "one owner", "one day", "one point and no shared term", "pole"],
)
def test_small_and_odd_collections_train(method, photos):
    scored = methods.score(methods.train(method, photos, {}, BARE), photos.documents)
    assert scored.masses.placed.mean() > 0.9
    assert np.median(errors_m(scored, photos)) < 10_000


@pytest.mark.parametrize("count", [0, 7])
def test_too_few_photos_say_how_many_and_what_to_do(method, count):
    with pytest.raises(NotReadyError, match=f"has {count} of {count}") as error:
        methods.train(method, photos_of([f"t{n}" for n in range(count)]), {}, BARE)
    assert "Import more" in error.value.hint


def test_the_papers_presets_train(method):
    model = methods.train(method, TRAIN, {"preset": "paper"}, BARE)
    assert np.median(errors_m(methods.score(model, TEST.documents), TEST)) < 10_000
