"""New York's sites: real neighbourhoods and landmarks, on land."""

from collections.abc import Iterable

import numpy as np
import polars as pl
import shapely

from geodb.sample.sites import Sites, scatter
from geodb.sample.words import Vocabulary

# Name, latitude, longitude, spread in metres, popularity.
LANDMARKS = (
    ("Central Park", 40.7790, -73.9690, 350, 10),
    ("Times Square", 40.7580, -73.9855, 90, 9),
    ("Empire State Building", 40.7484, -73.9857, 70, 6),
    ("Rockefeller Center", 40.7587, -73.9787, 60, 4),
    ("Grand Central", 40.7527, -73.9772, 50, 4),
    ("High Line", 40.7480, -74.0048, 150, 4),
    ("Metropolitan Museum", 40.7794, -73.9632, 60, 3),
    ("Flatiron Building", 40.7411, -73.9897, 50, 2),
    ("Washington Square", 40.7308, -73.9973, 70, 2),
    ("Wall Street", 40.7069, -74.0100, 90, 3),
    ("Bryant Park", 40.7536, -73.9832, 50, 2),
    ("Apollo Theater", 40.8100, -73.9500, 30, 1),
    # One landmark at both its ends, so that its name does not tell the borough.
    ("Brooklyn Bridge", 40.7100, -74.0015, 120, 2),
    ("Brooklyn Bridge", 40.7020, -73.9930, 120, 3),
    ("Prospect Park", 40.6602, -73.9690, 300, 3),
    ("Brooklyn Museum", 40.6712, -73.9636, 50, 2),
    ("Wonder Wheel", 40.5741, -73.9791, 60, 2),
    ("Barclays Center", 40.6826, -73.9754, 60, 1),
    ("Unisphere", 40.7464, -73.8448, 120, 2),
    ("Citi Field", 40.7571, -73.8458, 80, 2),
    ("JFK Airport", 40.6446, -73.7822, 400, 2),
    ("Yankee Stadium", 40.8296, -73.9262, 80, 3),
    ("Bronx Zoo", 40.8506, -73.8770, 220, 2),
    ("Snug Harbor", 40.6425, -74.1020, 120, 1),
)
POPULARITY = {"Manhattan": 45, "Brooklyn": 35, "Queens": 20, "Bronx": 9, "Staten Island": 4}
NOT_NEIGHBOURHOODS = ("New York City", "The Bronx", "Times Square", *POPULARITY)
CORNERS_PER_NEIGHBOURHOOD = 30
COLUMNS = ("landmark", "lat", "lon", "spread_m", "weight")

Boroughs = dict[str, shapely.Geometry]


def new_york_sites(
    cities: pl.DataFrame, boroughs: Boroughs, vocabulary: Vocabulary, rng: np.random.Generator
) -> Sites:
    hoods = _with_borough(cities, boroughs).filter(~pl.col("name").is_in(NOT_NEIGHBOURHOODS))
    landmarks = pl.DataFrame(LANDMARKS, schema=COLUMNS, orient="row")
    sites = pl.concat(
        [_corners(hoods, boroughs, rng), _with_borough(landmarks, boroughs)], how="diagonal_relaxed"
    )
    count = len(sites)
    names: list[Iterable[str | None]] = [
        ["USA"] * count,
        rng.choice(["New York", "NYC", "New York City"], count, p=[0.5, 0.35, 0.15]),
        sites["borough"],
        sites["name"],
        sites["landmark"],
    ]
    return Sites(
        lat=sites["lat"].to_numpy(),
        lon=sites["lon"].to_numpy(),
        spread_m=sites["spread_m"].to_numpy(),
        weight=sites["weight"].to_numpy(),
        destination=np.zeros(count, dtype=np.int64),
        names=np.column_stack([vocabulary.number(column) for column in names]),
        name_use=(0.25, 0.75, 0.4, 0.55, 0.75),
        land=shapely.union_all(list(boroughs.values())),
    )


def _with_borough(points: pl.DataFrame, boroughs: Boroughs) -> pl.DataFrame:
    """The points that lie in a borough, each with its name."""
    return pl.concat(
        points.filter(
            shapely.contains_xy(outline, points.select("lon", "lat").to_numpy())
        ).with_columns(borough=pl.lit(name))
        for name, outline in boroughs.items()
    )


def _corners(hoods: pl.DataFrame, boroughs: Boroughs, rng: np.random.Generator) -> pl.DataFrame:
    """Nameless spots around each neighbourhood's centre, in its own borough."""
    corners = hoods[np.repeat(np.arange(len(hoods)), CORNERS_PER_NEIGHBOURHOOD)]
    lat, lon = scatter(corners["lat"].to_numpy(), corners["lon"].to_numpy(), 450, rng)
    moved = corners.select("name", home="borough", lat=lat, lon=lon, spread_m=120)
    kept = _with_borough(moved, boroughs).filter(pl.col("home") == pl.col("borough"))
    popularity = pl.col("borough").replace_strict(POPULARITY)
    return kept.with_columns(weight=popularity / pl.len().over("borough"))
