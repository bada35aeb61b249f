"""Small synthetic collections for testing methods without a database."""

import numpy as np

from geodb.geometry import sphere
from geodb.hierarchy import strata
from geodb.hierarchy.strata import Stratum
from geodb.text import fields
from geodb.training.corpus import Photos
from geodb.training.model import Setting

BARE = Setting(None, [], None, None)


def photos_of(tags, lon=0.0, lat=0.0, owner=None, **columns):
    """`tags` has one string for each photo. Without `owner`, each photo has its own."""
    size = len(tags)
    documents = np.array([fields.document(one.split(",")) for one in tags], object)
    photos = Photos(
        documents,
        np.zeros(size) + lon,
        np.zeros(size) + lat,
        np.arange(size, dtype=np.int32) if owner is None else np.array(owner, np.int32),
        np.full(size, -1, np.int32),
        np.full(size, -1, np.int16),
        np.zeros(size, bool),
    )
    return photos._replace(**{name: np.array(column) for name, column in columns.items()})


def towns(count, seed=0, west=5.0):
    """Twelve towns of eight spots. A photo may name its town, its spot, or a wrong town."""
    world, random = np.random.default_rng(99), np.random.default_rng(seed)
    centres = world.uniform([west, 44], [west + 8, 50], (12, 1, 2))
    spots = centres + world.normal(0, 0.03, (12, 8, 2))
    town, spot = random.integers(12, size=count), random.integers(8, size=count)
    lon, lat = (spots[town, spot] + random.normal(0, 0.002, (count, 2))).T
    named = np.where(random.random(count) < 0.1, random.integers(12, size=count), town)
    tags = [
        f"word{random.integers(300)}"
        + f",town{n},alias{n}" * (random.random() < 0.7)
        + f",spot{t}x{s}" * (random.random() < 0.4)
        for n, t, s in zip(named, town, spot, strict=True)
    ]
    return photos_of(tags, (lon + 180) % 360 - 180, lat, random.integers(count // 3, size=count))


def stacked(parents):
    """A hierarchy from each level's list of parents, with one photo in each leaf."""
    levels = [
        Stratum(np.array(one), np.zeros((len(one), 3)), np.zeros(len(one))) for one in parents
    ]
    leaves = np.arange(len(parents[-1]))
    return strata.stack(levels, leaves, leaves * 1.0, leaves * 0.0, leaves, np.ones(len(leaves)))


def errors_m(scored, photos):
    return sphere.distance_m(scored.points, sphere.to_vectors(photos.lon, photos.lat))
