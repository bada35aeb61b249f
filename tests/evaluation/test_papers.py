"""Synthetic photos at four landmarks, each with a tag of its own, so every answer is known."""

import numpy as np
import pytest

from geodb.arrays import cache
from geodb.evaluation import comparison, runs, splits
from geodb.gazetteer import installed
from geodb.geometry.sphere import to_degrees
from geodb.hierarchy.grid import Grid
from geodb.text import fields
from geodb.training.corpus import Photos

SPOTS = {"aaa": (4.85, 45.75), "bbb": (2.35, 48.85), "ccc": (13.74, 51.05), "ddd": (139.7, 35.7)}
TRAINING = [*SPOTS] * 100 + ["ddd"]  # An abstention counts as Tokyo.
GRID = Grid(1000)


def photos(tags, spots, north_km=0):
    lon, lat = to_degrees(GRID.centroid(GRID.cell(*np.array([SPOTS[s] for s in spots]).T)))
    documents, each = (
        np.array([fields.document([tag]) for tag in tags], object),
        np.arange(len(lon)),
    )
    unknown = np.full(len(lon), -1, np.int16)
    lat = lat + np.array(north_km) / 111.2
    return Photos(documents, lon, lat, each.astype(np.int32), unknown, unknown, each < 0)


@pytest.fixture(scope="module")
def evaluate(setting):
    names = installed.toponyms(cache.client_folder())[0]
    context, train = runs.Context(setting, names, {}), photos(TRAINING, TRAINING)
    return lambda method, test: comparison.compare(
        [splits.against(train, test)], [runs.variant(method)], context, 0.9
    )


def test_the_tables_of_levels(evaluate):
    # One photo from Paris has Lyon's tag: the right country and coarse area, and 390 km off.
    test = photos(["aaa", "aaa", "ccc", "ddd"], ["aaa", "bbb", "ccc", "ddd"], 0.01)
    found = evaluate("levels:levels=[2,4],balance=0,mu=1", test)
    (run,), (tables,) = found.runs.values(), found.level_tables().values()
    assert len({(one.rule, one.decision) for one in run.decisions}) == 11
    for one in run.decisions:
        assert one.accuracy == {2: 1, 4: 0.75}[one.areas]
        if one.areas == 4:
            assert (one.within_km[1], one.within_km[100], one.within_km[1000]) == (0.75, 0.75, 1)
            assert one.same == {"city": 0.75, "state": 0.75, "country": 1}
            assert one.classifiable[0.75] == 1 and one.classifiable[0.95] <= 0.5
    numbers = [int(table.title.split()[1].rstrip(":")) for table in tables]
    assert numbers == [4, 5, 6, 7, 8, 10, 11, 12, 13]


@pytest.mark.parametrize("method", ["tfidf", "bayes"])
def test_rings_and_cells(evaluate, method):
    test = photos(["aaa"] * 7 + ["unheard"], ["aaa"] * 8, [0.1, 0.2, -0.3, 1, -2, 3, 9, 0.05])
    found = evaluate(f"{method}:decision=centroid", test)
    (run,), cells = found.runs.values(), found.cells()
    assert run.rings.shares == [3 / 8, 1 / 8, 1 / 8, 1 / 8]
    assert cells["photos"].to_list() == [1, 4, 1, 1, 1] and cells["placed"].sum() == 7
    assert cells["median_km"].to_list() == pytest.approx([2, 0.25, 1, 3, 9], abs=0.02)
