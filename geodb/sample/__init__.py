"""Synthetic photos over real GeoNames places, for the demo, tests and benchmarks."""

import numpy as np
import polars as pl

from geodb.errors import InputError
from geodb.sample.photos import photos
from geodb.sample.world import build_world

__all__ = ["generate"]


def generate(
    count: int, seed: int = 0, new_york: float = 0.02, world_seed: int = 0, bulk: float = 0.3
) -> pl.DataFrame:
    """`count` synthetic photos: ref, owner, lat, lon, tags, title (or null) and taken.

    The imaginary world depends on `world_seed` alone. Each `seed` gives other owners and refs in
    it, so one seed can train and another test, and a large collection can be made in chunks.
    A share `new_york` lies on land in the five boroughs, and a share `bulk` repeats the tags and
    title of another photo by the same owner.
    """
    for name, number in {"count": count, "seed": seed, "world_seed": world_seed}.items():
        if number < 0:
            raise InputError(f"{name} is {number}.", "Give a whole number from 0 up.")
    for name, share in {"new_york": new_york, "bulk": bulk}.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} is {share}.", "Give a share from 0 to 1.")
    world = build_world(world_seed)
    rng = np.random.default_rng([seed, world_seed, 1])
    in_new_york = round(count * new_york)
    parts = [
        photos(world, world.new_york, in_new_york, bulk, f"{seed}-n", rng),
        photos(world, world.elsewhere, count - in_new_york, bulk, f"{seed}-w", rng),
    ]
    shuffled = pl.concat(parts, rechunk=True)[rng.permutation(count)]
    return shuffled.select(pl.format(f"p{seed}-{{}}", pl.int_range(count)).alias("ref"), pl.all())
