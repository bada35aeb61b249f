"""Owners, and the photos that they take at a world's sites."""

import numpy as np
import polars as pl
import shapely

from geodb.sample.sites import TOWN, Sites, draw, scatter
from geodb.sample.words import COMMON, NONE, invented
from geodb.sample.world import World

PHOTOS_PER_OWNER = 12
DESTINATIONS_PER_OWNER = 8
MOST_PLACELESS_TAGS = 20
NO_PLACE_SHARE = 0.12
MISLEADING_SHARE = 0.04
FIRST_DAY = np.datetime64("2005-01-01", "us")
SECOND = np.timedelta64(1, "s")
YEAR_SECONDS = 365 * 86400

Rng = np.random.Generator


def photos(
    world: World, sites: Sites, count: int, bulk: float, owner_prefix: str, rng: Rng
) -> pl.DataFrame:
    distinct = max(1, round(count * (1 - bulk)))
    owners = -(-distinct // PHOTOS_PER_OWNER)
    owner = draw(rng.lognormal(0, 1.5, owners), distinct, rng)
    site = _visits(sites, owner, owners, rng)
    names = _place_names(world, sites, site, rng)
    placeless = _placeless_words(world, distinct, rng)
    # The joined spelling ("centralpark") is a habit of some owners.
    joins = (rng.random(owners) < 0.4)[owner]
    own_words, personal = _personal_words(world, owner, owners, rng)
    words = pl.concat([world.words, own_words])
    originals = pl.DataFrame(
        {
            "owner": f"u{owner_prefix}" + pl.Series(owner).cast(pl.String),
            "tags": _tag_lists(words, np.hstack([names, placeless, personal]), joins),
            "title": _titles(words, names, rng),
        }
    )
    source = _uploads(distinct, count, rng)
    lat, lon = _positions(sites, site, source, rng)
    years = rng.uniform(0, 12, owners)[owner] + rng.uniform(0, 3, distinct)
    seconds = (years[source] * YEAR_SECONDS + rng.uniform(0, 7200, count)).astype(np.int64)
    return originals[source].select(
        "owner",
        pl.Series("lat", lat),
        pl.Series("lon", lon),
        "tags",
        "title",
        pl.Series("taken", FIRST_DAY + seconds * SECOND),
    )


def _visits(sites: Sites, owner: np.ndarray, owners: int, rng: Rng) -> np.ndarray:
    """Each photo's site: in its owner's home town most often, or else on one of a few trips."""
    weight = np.bincount(sites.destination, sites.weight)
    visited = draw(weight, (owners, DESTINATIONS_PER_OWNER), rng)
    trip = (rng.geometric(0.35, len(owner)) - 1) % DESTINATIONS_PER_OWNER
    destination = visited[owner, trip]
    position = weight.cumsum()[destination] - weight[destination] * rng.random(len(owner))
    return np.searchsorted(sites.weight.cumsum(), position).clip(max=len(sites.weight) - 1)


def _uploads(distinct: int, count: int, rng: Rng) -> np.ndarray:
    """The original behind each row. A few originals are repeated many times: bulk uploads."""
    repeats = max(0, count - distinct)
    batches = rng.integers(distinct, size=repeats // 15 + 1)
    repeated = batches[draw(rng.lognormal(0, 1.3, len(batches)), repeats, rng)]
    return np.concatenate([np.arange(distinct), repeated])[:count]


def _positions(
    sites: Sites, site: np.ndarray, source: np.ndarray, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    lat, lon = scatter(sites.lat[site], sites.lon[site], sites.spread_m[site], rng)
    lat, lon = scatter(lat[source], lon[source], 15, rng)
    if sites.land is not None:
        wet = ~shapely.contains_xy(sites.land, lon, lat)
        lat[wet], lon[wet] = sites.lat[site[source[wet]]], sites.lon[site[source[wet]]]
    return lat, lon


def _place_names(world: World, sites: Sites, site: np.ndarray, rng: Rng) -> np.ndarray:
    count = len(site)
    used = rng.random((count, len(sites.name_use))) < sites.name_use
    used[rng.random(count) < NO_PLACE_SHARE] = False
    names = np.where(used, sites.names[site], NONE)
    misled = np.flatnonzero(rng.random(count) < MISLEADING_SHARE)
    names[misled, TOWN] = world.elsewhere.names[
        draw(world.elsewhere.weight, len(misled), rng), TOWN
    ]
    return names


def _placeless_words(world: World, count: int, rng: Rng) -> np.ndarray:
    """At least one a photo, by Zipf's law."""
    lengths = 1 + rng.negative_binomial(3, 0.37, count)
    used = np.arange(MOST_PLACELESS_TAGS) < lengths[:, None]
    ranks = draw((np.arange(len(world.placeless)) + 12.0) ** -1.5, int(used.sum()), rng)
    words = np.full(used.shape, NONE, dtype=np.int32)
    words[used] = world.placeless[ranks]
    return words


def _personal_words(
    world: World, owner: np.ndarray, owners: int, rng: Rng
) -> tuple[pl.Series, np.ndarray]:
    """Two new words for each owner, numbered after the world's, and who uses those and a camera."""
    own = len(world.words) + np.arange(2 * owners).reshape(owners, 2)
    habits = np.column_stack([own, rng.choice(world.cameras, owners)]).astype(np.int32)
    used = rng.random((len(owner), 3)) < (0.5, 0.25, 0.3)
    return invented(2 * owners, rng, syllables=5), np.where(used, habits[owner], NONE)


def _tag_lists(words: pl.Series, numbers: np.ndarray, joins: np.ndarray) -> pl.Series:
    numbers = np.sort(numbers, axis=1)
    kept = np.diff(numbers, axis=1, prepend=np.int32(NONE)) > 0
    row = np.repeat(np.arange(len(numbers)), kept.sum(axis=1))
    spellings = pl.concat([words, words.str.replace_all(" ", "")], rechunk=True)
    tags = spellings.gather(numbers[kept] + joins[row] * len(words))
    frame = pl.DataFrame({"row": row, "tag": tags}).set_sorted("row")
    return frame.group_by("row", maintain_order=True).agg("tag")["tag"]


def _titles(words: pl.Series, names: np.ndarray, rng: Rng) -> pl.Series:
    """Half have none; the rest a camera's file name, a subject, or a subject at a place."""
    count = len(names)
    finest = names[np.arange(count), -1 - np.argmax(names[:, ::-1] != NONE, axis=1)]
    frame = pl.DataFrame(
        {
            "style": rng.random(count),
            "named": finest != NONE,
            "place": words.str.to_titlecase().gather(finest),
            "subject": pl.Series(COMMON)
            .str.to_titlecase()
            .gather(rng.integers(len(COMMON), size=count)),
            "frame": rng.integers(1000, 10000, count),
        }
    )
    title = (
        pl.when(pl.col("style") < 0.12)
        .then(pl.format("IMG_{}", "frame"))
        .when((pl.col("style") < 0.35) & pl.col("named"))
        .then(pl.format("{}, {}", "subject", "place"))
        .when(pl.col("style") < 0.5)
        .then("subject")
    )
    return frame.select(title).to_series()
