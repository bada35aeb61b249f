"""The gazetteer as arrays, and the areas that stand for its toponyms."""

from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, kernel, offsets, run_of
from geodb.gazetteer import everyday
from geodb.geometry import hulls, sphere
from geodb.text import lexicon
from geodb.text.terms import Vocabulary

KINDS = ("country", "region", "state", "town")
COUNTRY, REGION, STATE, TOWN = range(4)

# A town is four discs, of these multiples of its radius: centre, town, outskirts and district.
# `geodb.toponym_area` draws the same discs in SQL.
DISCS = np.array([0.7, 2.0, 6.0, 24.0])
DISC_SAMPLE = sphere.sunflower(16)

_NOTABLE, _CITY = 15_000, 100_000
# A word this common, on the Zipf scale, is an everyday word unless it names a country.
_TOO_COMMON = 6.0

TOPONYM = np.dtype(
    [
        ("kind", "i1"),
        ("within", "<i4", 3),  # its country, region and state, or -1
        ("population", "<f4"),
        ("lon", "<f8"),
        ("lat", "<f8"),
        ("radius_m", "<f4"),
        ("land", "<i8"),  # one bit for each sample point of each disc: is it in the country?
    ]
)


class Toponyms(NamedTuple):
    """What the database holds. Territories come first, and only they have shapes and samples.

    Toponym i is called `names[name_starts[i]:name_starts[i + 1]]`, by its own name first.
    `zipf` says how common each of `words` is in running text.
    """

    rows: Array
    labels: Vocabulary
    names: Vocabulary
    name_starts: Array
    shapes: Array
    samples: Array
    words: Vocabulary
    zipf: Array


class Gazetteer(NamedTuple):
    """Toponyms by name. Name n means `bearers[starts[n]:starts[n + 1]]`, the largest first.

    A `notable` name is that of a sizeable place. `city_slots` finds only the own names of cities.
    A town's `fame` grows with how many names it has; it is 0 for an ordinary one.
    """

    rows: Array
    shapes: Array
    vectors: Array
    fame: Array
    slots: Array
    bloom: Array
    city_slots: Array
    starts: Array
    bearers: Array
    own_name: Array
    zipf: Array
    everyday: Array
    notable: Array


def index(toponyms: Toponyms) -> Gazetteer:
    rows, bearer = toponyms.rows, run_of(toponyms.name_starts)
    hashes, name = np.unique(toponyms.names.hashes(), return_inverse=True)
    own_name = np.arange(len(name)) == toponyms.name_starts[bearer]
    order = np.lexsort((-rows["population"][bearer] * np.where(own_name, 5, 1), name))
    bearer, own_name = bearer[order], own_name[order]
    starts, slots = offsets(np.bincount(name)).astype(np.int32), lexicon.build(hashes)
    zipf = np.zeros(len(hashes), np.float32)
    zipf[lexicon.find(slots, toponyms.words.hashes())] = toponyms.zipf
    common = np.isin(hashes, Vocabulary.of(everyday.WORDS).hashes())
    common |= (zipf > _TOO_COMMON) & (rows["kind"][bearer[starts[:-1]]] != COUNTRY)
    size = rows["population"][bearer] * ~common[name[order]]
    is_city = (size > _CITY) & (rows["kind"][bearer] == TOWN) & (own_name | (size > 30 * _CITY))
    cities = np.unique(name[order][is_city])
    return Gazetteer(
        rows=rows,
        shapes=toponyms.shapes,
        vectors=sphere.to_vectors(rows["lon"], rows["lat"]).astype(np.float32),
        fame=(np.log10(np.diff(toponyms.name_starts) + 3) - 1).astype(np.float32)
        * (rows["kind"] == TOWN),
        slots=slots,
        bloom=lexicon.bloom(hashes),
        city_slots=lexicon.build(hashes[cities], cities),
        starts=starts,
        bearers=bearer,
        own_name=own_name,
        zipf=zipf,
        everyday=common,
        notable=size[starts[:-1]] > _NOTABLE,
    )


def town_radius_m(population: Array) -> Array:
    """600 m for a village, 4 km for a city of half a million, 10 km for one of ten million."""
    return 1000 * (np.maximum(population, 1000) / 5000) ** 0.3


def decode(area: Array) -> tuple[Array, Array]:
    """The toponym and the disc that each negative area id stands for."""
    return np.divmod(-1 - area, len(DISCS))


def draw(gazetteer: Gazetteer, area: Array, shapes: Array) -> None:
    """Fill in the shapes of those areas that are negative."""
    _draw(area, gazetteer.rows, gazetteer.vectors, gazetteer.shapes, shapes)


@kernel
def _draw(area: Array, rows: Array, vectors: Array, territories: Array, shapes: Array) -> None:
    reach = np.empty(hulls.SIDES)
    for i in range(len(area)):
        if area[i] >= 0:
            continue
        toponym, disc = divmod(-1 - area[i], len(DISCS))
        row = rows[toponym]
        if row["kind"] != TOWN:
            shapes[i] = territories[toponym]
            continue
        radius_m = row["radius_m"] * DISCS[disc]
        hulls.disc(row["lon"], row["lat"], radius_m, reach, shapes[i])
        shapes[i]["scatter"] = (radius_m / sphere.RADIUS_M) ** 2 / 2
        for axis in range(3):
            shapes[i]["centre"][axis] = vectors[toponym, axis]


def disc_points(rows: Array, disc: Array | int) -> tuple[Array, Array]:
    """Longitudes and latitudes of the sample of one disc of each town, on land or not."""
    east, north = DISC_SAMPLE.T[:, None, :] * (rows["radius_m"] * DISCS[disc])[:, None]
    return sphere.displace(rows["lon"][:, None], rows["lat"][:, None], east, north)
