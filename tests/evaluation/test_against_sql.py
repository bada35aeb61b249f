"""What evaluation computes in memory is what a database answers for stored estimates."""

import numpy as np
import pytest
import shapely

from benchmarks import accuracy
from geodb import methods, sample
from geodb.evaluation import beliefs, frames, outcomes, runs, scorecards, splits
from geodb.evaluation.outcomes import CIRCLES_M, Places
from geodb.gazetteer.outlines import outlines
from geodb.gazetteer.toponyms import TOWN, decode
from geodb.geometry import encoding, sphere
from geodb.store.client import Client
from geodb.store.estimation import gazetteer, models

NAMES = ["China", "France", "India", "United States of America"]
COUNTRIES = Places(NAMES, np.array([*map(dict(zip(*runs.countries(), strict=True)).get, NAMES)]))

_CIRCLES = """
    SELECT geodb.belief(id, circle), geodb.probability(id, circle)
    FROM unnest($1::bytea[]) WITH ORDINALITY centre (point, id),
         unnest($2::float8[]) metres, geodb.circle(point::geometry, metres) circle
    ORDER BY id, metres"""
_POLYGON = "SELECT geodb.belief(id, $1::bytea::geometry) FROM generate_series(1, $2::int) id"


@pytest.fixture(scope="module", params=["tree", "levels"])
def stored(request, clone, empty_template):
    """A database in which synthetic test photo i has the id i + 1, and the benchmark's card."""
    train, test = (
        sample.generate(count, seed=seed, new_york=0.3).with_columns(caption=None, accuracy=-1)
        for count, seed in ((1000, 0), (120, 1))
    )
    places = {"countries": COUNTRIES}
    with clone(empty_template) as url, Client(url) as client:
        card = accuracy.measure(client, train, test, runs.variant(request.param), places).card
        model, names = models.current(client).model, gazetteer.read(client)
        yield client, model, names, frames.located(train), frames.located(test), places, card


@pytest.fixture(scope="module")
def sampled(stored):
    _, model, names, _, test, *_ = stored
    scored = methods.score(model, test.documents.tolist())
    if model.method == "tree":
        kinds = names.rows["kind"][decode(scored.masses.area[scored.masses.area < 0])[0]]
        assert (kinds == TOWN).any() and (kinds != TOWN).any()
    return beliefs.sampled(scored.masses, model.hierarchy, names), scored.points


def test_circles(stored, sampled):
    """SQL's circle is a polygon, which is inside the circle and around one 0.2% smaller."""
    found, centres = sampled
    points = encoding.points(*sphere.to_degrees(centres))
    rows = stored[0].query(_CIRCLES, points, CIRCLES_M.tolist())
    inner, outer = (beliefs.in_circles(found, centres, CIRCLES_M * by) for by in (0.998, 1))
    for name, least, most in zip(("belief", "probability"), inner, outer, strict=True):
        answer = np.reshape([row[name] for row in rows], most.shape)
        assert np.all((least <= answer) & (answer <= most))
        assert np.mean(answer == most) > 0.8 and answer.max() > 0.5


def test_polygons(stored, sampled):
    found = sampled[0]
    polygons = [*(outline for _, outline in outlines("boroughs")), *COUNTRIES.polygons]
    polygons += [shapely.box(-180, -90, 180, north) for north in (30, 89, 90)]
    ours = beliefs.in_polygons(found, np.array(polygons)).toarray()
    for polygon, column in zip(polygons, ours.T, strict=True):
        rows = stored[0].query(_POLYGON, polygon.wkb, len(column))
        assert column.tolist() == [row["belief"] for row in rows]
    assert np.all(ours[:, -1] == 1) and ours[:, :5].max() > 0.5


def test_the_benchmark_and_evaluate_give_the_same_card(stored):
    _, model, names, train, test, places, theirs = stored
    split = splits.against(train, test)._replace(train=train)
    ours = scorecards.summarise(split, *outcomes.observe(model, test, names, places))
    assert (ours.placed, ours.within_km) == (theirs.placed, theirs.within_km)
    assert ours.radius.covered == theirs.radius.covered
    assert ours.places["countries"].belief == theirs.places["countries"].belief
    for here, there in zip(ours.regions, theirs.regions, strict=True):
        assert here.covered == there.covered
        assert here.median == pytest.approx(there.median, rel=0.01)  # A sphere and an ellipsoid.
