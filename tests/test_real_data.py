"""The headline figures of docs/accuracy.md, on real photos. Skipped without GEODB_SHARED."""

import numpy as np
import polars as pl
import pytest

from geodb import formats, methods
from geodb.belief import estimates
from geodb.geometry import sphere
from tests.helpers import as_photos


def read(shared, name, part):
    batches = formats.read_photos(shared / "data" / f"{name}.{part}.csv.gz")
    return as_photos(pl.concat(batch.photos for batch in batches).drop_nulls("lon"))


@pytest.mark.parametrize(
    ("name", "median_km"), [("flickr_world", 0.8), ("nyc_listings", 1.3), ("wikivoyage", 4.5)]
)
def test_the_default_method_is_accurate_and_honest(shared, setting, name, median_km):
    test = read(shared, name, "test")
    model = methods.train("tree", read(shared, name, "train"), {}, setting)
    scored = methods.score(model, test.documents)
    error_m = sphere.distance_m(scored.points, sphere.to_vectors(test.lon, test.lat))
    assert np.median(np.where(scored.masses.placed, error_m, np.inf)) <= 1000 * median_km
    shortfall = estimates.shortfalls(scored, test.lon, test.lat)[:, [0, 0, 0, 0, 1]]
    excess = (shortfall <= model.enough).mean(axis=0) - estimates.PROMISED
    assert ((excess > -0.03) & (excess < 0.08)).all()
