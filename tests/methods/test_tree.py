"""The method `tree`: each kernel against a slow twin, and its promises on synthetic photos."""

import numpy as np
import polars as pl
import pytest

from geodb import methods, sample
from geodb.arrays import cache
from geodb.arrays.kernels import take_runs
from geodb.belief import estimates
from geodb.belief.estimates import PROMISED
from geodb.geometry import sphere
from geodb.methods.tree import Options, fitting, shipped
from geodb.methods.tree.source import EXTENTS, Split
from geodb.methods.tree.sources import terms
from geodb.methods.tree.sources.terms import matching, paths
from geodb.methods.tree.sources.terms.forks import DISCOUNT_POWER, REDUNDANCY, Forks
from geodb.methods.tree.sources.terms.weights import NETWORK
from geodb.text import fields
from geodb.text.batch import Batch
from geodb.training import holdout
from geodb.training.model import WEIGHT_UNITS
from geodb.training.preparation import Job
from tests.helpers import as_photos
from tests.methods.worlds import photos_of


@pytest.fixture(scope="module")
def frame():
    return sample.generate(8000, new_york=0.6)


@pytest.fixture(scope="module")
def model(frame, setting):
    return methods.train("tree", as_photos(frame), {}, setting)


@pytest.fixture(scope="module")
def unseen():
    frame = sample.generate(12_000, seed=5, new_york=0.6, bulk=0)
    return as_photos(frame.group_by("owner", maintain_order=True).head(5))


def coverage(model, photos):
    shortfall = estimates.shortfalls(methods.score(model, photos.documents), photos.lon, photos.lat)
    return (shortfall[:, [0, 0, 0, 0, 1]] <= model.enough).mean(axis=0)


def within_1_km(model, photos):
    points = methods.score(model, photos.documents).points
    return np.mean(sphere.distance_m(points, sphere.to_vectors(photos.lon, photos.lat)) < 1000)


def counted(job, kept, held):
    split = Split.of(job.corpus, kept, held, True)
    return *terms.fitting.count(fitting.untrained(split, job), split, job), split


def test_counts_are_distinct_voices(setting):
    job = Job.of(as_photos(sample.generate(600, new_york=0.8)), Options(), setting)
    found, grown = job.corpus, counted(job, np.arange(job.corpus.size), np.arange(0))[0]
    hierarchy, table = grown.hierarchy, grown.terms
    words, own = table.vocabulary.strings(), found.vocabulary.strings()
    voices, (used, starts) = {}, found.uses.fetch("")
    for photo in range(found.size):
        for term in used[starts[photo] : starts[photo + 1]]:
            voices.setdefault(own[term], set()).add(found.voice[photo])
    assert dict(zip(words[1:], table.count[table.starts[1:-1]], strict=True)) == {
        term: len(users) for term, users in voices.items()
    }
    for row in range(0, len(words), 7):
        entries = slice(*table.starts[row : row + 2])
        count = dict(zip(table.area[entries], table.count[entries], strict=True))
        for area in set(count) - set(np.flatnonzero(hierarchy.is_leaf)):
            below = [count[child] for child in count if hierarchy.parent[child] == area]
            assert max(below) <= count[area] <= sum(below)


def test_descent_agrees_with_multiplying_shares_down_the_tree(model, unseen):
    found = Batch.of(unseen.documents[:40])
    bags = matching.bags(found.terms, matching.match(model, found.terms).row)
    masses, table = terms.SOURCE.propose(model, found, []).extents, model.terms
    children = cache.restore("forks", Forks, model.derived).children

    def reaching(area, weights):
        fork = model.hierarchy.parent[area]
        if fork == 0:
            return 1.0
        total = sum((term[fork] for term in weights if fork in term), np.zeros(6))
        logit = (
            table.weights[fork] / WEIGHT_UNITS + total / (1 + total[REDUNDANCY]) ** DISCOUNT_POWER
        )
        odds = np.exp(logit[:5]) * np.append(children[fork] >= 0, True)
        return reaching(fork, weights) * odds[list(children[fork]).index(area)] / odds.sum()

    for photo in range(found.size):
        runs = (
            slice(*table.starts[r : r + 2])
            for r in bags.row[slice(*bags.starts[photo : photo + 2])]
        )
        weights = [
            dict(zip(table.area[r], table.weights[r] / WEIGHT_UNITS, strict=True)) for r in runs
        ]
        own = masses.take(np.array([EXTENTS * photo]))
        for area in own.area:
            below = (own.area >= area) & (own.area <= model.hierarchy.last[area])
            assert own.mass[below].sum() == pytest.approx(reaching(area, weights), rel=5e-3)


def test_the_gradient_of_the_paths_is_the_slope_of_their_loss(frame, setting):
    job = Job.of(as_photos(frame.head(400)), Options(), setting)
    made = terms.fitting.observe(*counted(job, *next(holdout.splits(job.corpus.voice, 400))), job)
    row_starts, chosen = take_runs(made.row_starts, made.entry)

    def loss(weights):
        values = NETWORK.activations(weights.astype(np.float32), made.rows[chosen])
        given = (made.choice, made.starts, row_starts, made.strength)
        slope, total = paths._slope(values[-1].T.copy(), *given)
        return total, NETWORK.gradient(weights.astype(np.float32), values, slope)

    weights = shipped.load()["paths"]
    gradient = loss(weights)[1]
    step = 2e-3 * gradient / np.linalg.norm(gradient)
    rise = loss(weights + step)[0] - loss(weights - step)[0]
    assert rise == pytest.approx(2 * step @ gradient, rel=0.05)


def test_masses_sum_to_one_and_do_not_depend_on_the_batch(model, unseen):
    together = methods.score(model, unseen.documents).masses
    assert np.bincount(together.photo, together.mass) == pytest.approx(1, abs=1e-4)
    for photo in range(20):
        alone = methods.score(model, [unseen.documents[photo]]).masses
        own = together.take(np.array([photo]))
        assert alone.area.tolist() == own.area.tolist()
        assert alone.mass == pytest.approx(own.mass, abs=1e-4)


def test_regions_are_honest(model, unseen):
    excess = coverage(model, unseen) - PROMISED
    assert (excess > -0.03).all()
    assert (excess < 0.08).all()


@pytest.mark.parametrize("owner", [None, "the archive"])
def test_a_collection_without_owners_trains_well(frame, model, unseen, setting, owner):
    anonymous = as_photos(frame.with_columns(owner=pl.lit(owner, pl.String)))
    trained = methods.train("tree", anonymous, {}, setting)
    assert within_1_km(trained, unseen) > within_1_km(model, unseen) - 0.02
    assert (coverage(trained, unseen) > PROMISED - 0.03).all()


def test_one_owners_uploads_count_as_a_handful(frame, setting):
    def share_in_paris(uploads, owners):
        number = pl.int_range(uploads, eager=True)
        spam = pl.DataFrame({"ref": "s" + number.cast(pl.String)}).with_columns(
            owner="spam" + (number % owners).cast(pl.String),
            lon=2.35 + number % 50 * 1e-4,
            lat=48.85,
            tags=pl.concat_list(pl.lit("times square"), "n" + number.cast(pl.String)),
        )
        photos = as_photos(pl.concat([frame, spam], how="diagonal_relaxed"))
        trained = methods.train("tree", photos, {}, setting)
        masses, shapes, _ = methods.score(trained, [fields.document(["times square"])])
        return masses.mass[sphere.to_degrees(shapes["centre"])[0] > 0].sum()

    assert share_in_paris(5000, 1) <= share_in_paris(5, 5) < share_in_paris(300, 300) / 2


def test_a_checked_sample_calibrates_and_does_not_train(frame, model, setting):
    random, checked = np.random.default_rng(0), sample.generate(1200, seed=7, new_york=0.6, bulk=0)
    photos = as_photos(pl.concat([frame, checked]))
    mask = np.arange(photos.size) >= len(frame)
    photos.lon[mask] += random.normal(0, 0.05, mask.sum())  # Far rougher than the training photos.
    recalibrated = methods.train(
        "tree", photos._replace(checked=mask), {"calibrate_on": "c"}, setting
    )
    assert recalibrated.facts["photos"] == model.facts["photos"]
    assert coverage(model, photos.take(mask))[2] < 0.8
    assert coverage(recalibrated, photos.take(mask))[2] >= 0.9


def test_photos_of_one_spot_place_their_like(frame, setting):
    photos = as_photos(frame.head(300).with_columns(lon=8.0, lat=47.0))
    scored = methods.score(methods.train("tree", photos, {}, setting), photos.documents)
    assert scored.masses.placed.mean() > 0.9
    assert np.median(sphere.distance_m(scored.points, sphere.to_vectors(8, 47))) < 200


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_any_number_of_photos_makes_a_model(frame, setting, count):
    trained = methods.train("tree", as_photos(frame.head(count)), {}, setting)
    lon, lat = sphere.to_degrees(methods.score(trained, [fields.document(["Lisbon"])]).points[0])
    assert (lon, lat) == pytest.approx((-9.14, 38.72), abs=0.1)


def test_the_photo_that_the_manual_works_through(setting):
    tags = ["fourviere,lyon", "fourviere,night", "louvre,paris", "louvre,night"]
    photos = photos_of(tags, np.repeat([4.8226, 2.3358], 2), np.repeat([45.7623, 48.8611], 2))
    trained = methods.train("tree", photos, {}, setting)
    scored = methods.score(trained, [fields.document(["Lyon", "night"])])
    assert np.sort(scored.masses.mass)[-3:] == pytest.approx([0.043, 0.071, 0.853], abs=0.002)
    assert trained.enough == pytest.approx([0.09, 0.47, 0.77, 0.87, 0.85], abs=0.006)
    assert estimates.summarise(scored, trained.enough).radius_m == pytest.approx([2800], abs=50)
