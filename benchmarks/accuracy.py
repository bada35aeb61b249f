"""Accuracy and honesty on real photos, through a database: `python -m benchmarks.accuracy FOLDER`.

FOLDER has `data/NAME.test.csv.gz` for each set, `data/NAME.train.csv.gz` for most, and
`boundaries/countries.geojson` and `boundaries/nyc_boroughs.geojson`. Each run gets a scratch
database, which is never told where the test photos are. Prints Markdown.

A run is NAME (trained on its own), NAME@nothing, NAME@OTHER (under another set's model), or NAME
with +no_owner or +one_owner. By default every set is run in the first three ways.
"""

import argparse
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely
from scipy import sparse

from benchmarks import scratch
from geodb import formats, methods
from geodb.errors import NotReadyError
from geodb.evaluation import frames, runs, scorecards, splits, tables
from geodb.evaluation.outcomes import BELIEF, CIRCLES_M, Claims, Outcomes, Places, densest, errors_m
from geodb.evaluation.scorecards import Scorecard
from geodb.evaluation.tables import Cell, Table
from geodb.geometry import encoding, sphere
from geodb.store.client import Client
from geodb.store.estimation import training
from geodb.training.corpus import Photos

IN_NEW_YORK = ("flickr_manhattan", "nyc_listings")
# The models that every other set is put under by default. Each is of one city.
CITIES = ("flickr_lyon", "oldnyc")
OWNERS = {"no_owner": None, "one_owner": "archive"}
_CITY_M = 30_000
_BANDS_M = (0, 1e3, 25e3, 1e6)
_COLUMNS = (
    "Run", "Placed", "Within 0.1 / 1 / 10 / 25 km", "Median km",
    "In region 0.5 / 0.75 / 0.9 / 0.95", "In `radius_m`; if under 1 / 25 / 1,000 km",
    "Believed in the city; there",
)  # fmt: skip

# EPSG:6933 keeps areas, and unlike geography it takes regions larger than a hemisphere.
_STORED = """
    SELECT e.photo_id, ST_X(e.geom) AS lon, ST_Y(e.geom) AS lat, e.radius_m, r.*, c.*
    FROM geodb.estimate e
    JOIN unnest($1::bytea[]) WITH ORDINALITY truth (point, photo_id) USING (photo_id),
    LATERAL (SELECT array_agg(ST_Intersects(geom, point::geometry) ORDER BY confidence) AS covered,
                    array_agg(ST_Area(ST_Transform(ST_Segmentize(geom, 1), 6933)) / 1e6
                              ORDER BY confidence) AS km2
             FROM geodb.photo_region WHERE photo_id = e.photo_id) r,
    LATERAL (SELECT array_agg(coalesce(belief, 0) ORDER BY metres) AS belief,
                    array_agg(coalesce(probability, 0) ORDER BY metres) AS probability
             FROM unnest($2::float8[]) metres LEFT JOIN LATERAL (
                 SELECT geodb.belief(e.photo_id, circle), geodb.probability(e.photo_id, circle)
                 FROM geodb.circle(e.geom, metres) circle WHERE $3::boolean OFFSET 0) m ON true) c
    WHERE e.geom IS NOT NULL"""
_FOUND = (
    "SELECT photo_id FROM geodb.photos_in($1::bytea::geometry, $2::float8) WHERE photo_id <= $3"
)


class Measured(NamedTuple):
    """`city` is where belief reaches 0.9 in the 30 km round the densest training location."""

    card: Scorecard
    test: Photos
    outcomes: Outcomes
    city: Claims


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", nargs="+", action="extend", help="such as levels:preset=paper")
    parser.add_argument("--set", nargs="+", action="extend", metavar="RUN", help="default: all")
    parser.add_argument("--load-boroughs", action="store_true", help="as places, before training")
    parser.add_argument("--details", action="store_true", help="every table of geodb evaluate")
    given = parser.parse_args()
    chosen, rows = [runs.variant(text) for text in given.method or [methods.DEFAULT]], []
    with scratch.server() as url:
        for name in given.set or _every_run(given.folder):
            (train, test), cards = read(given.folder, name), {}
            places = _places(given.folder, name) if given.details or given.load_boroughs else {}
            for variant in chosen:
                print(f"{name}: {variant.label}", file=sys.stderr)
                with scratch.fresh(url) as client:
                    if given.load_boroughs and "boroughs" in places:
                        _load(client, places["boroughs"])
                    try:
                        found = measure(client, train, test, variant, places)
                    except NotReadyError as error:
                        print(f"  skipped: {error.message}", file=sys.stderr)
                        continue
                cards[variant.label] = found.card
                rows.append(
                    [f"{name} {variant.label * (len(chosen) > 1)}".strip(), *summary(found)]
                )
            for table in tables.of(cards) if cards and given.details else []:
                print(f"{name}\n\n{_markdown(table)}", flush=True)
    print(_lines(_COLUMNS, rows))


def measure(
    client: Client,
    train: pl.DataFrame,
    test: pl.DataFrame,
    variant: runs.Variant,
    places: Mapping[str, Places],
) -> Measured:
    """In an empty database, where test photo i gets the id i + 1.

    Without `places`, belief in circles is not measured either, which takes most of the time.
    """
    hidden = test.with_columns(lon=None, lat=None)
    _insert(client, pl.concat([hidden, train], how="vertical_relaxed"))
    training.train(client, variant.method, variant.options)
    # The database trained on every row, whether or not the test file has its like.
    known = frames.located(train)
    split = splits.against(known, frames.located(test))._replace(train=known)
    claims = {kind: _claims(client, some, test.height) for kind, some in places.items()}
    found = _outcomes(client, test, circles=bool(places))
    city = _claims(client, _city(client, known), test.height)
    return Measured(scorecards.summarise(split, found, claims), split.test, found, city)


def summary(found: Measured) -> list[str]:
    """Percentages of the test photos, of which an unplaced one is a miss; then of the placed."""
    card, test, outcomes, city = found
    error_m, radius_m = errors_m(outcomes, test, None), outcomes.radius_m
    bands = [outcomes.placed & (a < radius_m) & (radius_m <= b) for a, b in pairwise(_BANDS_M)]
    held = [(error_m <= radius_m)[band].mean() if band.sum() >= 100 else None for band in bands]
    there = city.believed.multiply(city.places.holding(test.lon, test.lat))
    return [
        _percent(card.placed),
        _percent(*(float(np.mean(error_m <= metres)) for metres in (100, 1e3, 10e3, 25e3))),
        f"{np.median(error_m) / 1000:,.2f}".replace("inf", "–"),
        _percent(*(region.covered.value for region in card.regions)),
        f"{_percent(card.radius.covered.value)}; {_percent(*held)}",
        f"{city.believed.sum():,}; {there.sum():,}",
    ]


def read(folder: Path, run: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A run's training and test photos."""

    def rows(name: str) -> pl.DataFrame:
        return pl.concat(b.photos for b in formats.read_photos(folder / "data" / f"{name}.csv.gz"))

    run, _, owners = run.partition("+")
    name, _, model = run.partition("@")
    test = rows(f"{name}.test").drop_nulls("lon")
    train = test.clear() if model == "nothing" else rows(f"{model or name}.train")
    return train.with_columns(owner=pl.lit(OWNERS[owners], pl.String)) if owners else train, test


def _every_run(folder: Path) -> list[str]:
    own, tested = (
        sorted(path.name.split(".")[0] for path in folder.glob(f"data/*.{part}.csv.gz"))
        for part in ("train", "test")
    )
    models = ["nothing", *(city for city in CITIES if city in own)]
    return own + [f"{name}@{model}" for model in models for name in tested if name != model]


def _places(folder: Path, run: str) -> dict[str, Places]:
    boundaries, places = {"countries": "countries", "boroughs": "nyc_boroughs"}, {}
    for kind in boundaries if run.startswith(IN_NEW_YORK) else ["countries"]:
        found = formats.read_places(folder / "boundaries" / f"{boundaries[kind]}.geojson")
        places[kind] = Places([one[0] for one in found], np.array([one[-1] for one in found]))
    return places


def _city(client: Client, known: Photos) -> Places:
    if (centre := densest(known)) is None:
        return Places([], np.zeros(0, object))
    circle = "SELECT ST_AsBinary(geodb.circle(ST_Point($1::float8, $2::float8), $3::float8)) AS wkb"
    found = client.query(circle, *map(float, sphere.to_degrees(centre)), _CITY_M)
    return Places(["city"], shapely.from_wkb([found[0]["wkb"]]))


def _insert(client: Client, photos: pl.DataFrame) -> None:
    points = encoding.points(photos["lon"].to_numpy(), photos["lat"].to_numpy())
    columns = ("owner text", "tags text[]", "title text", "caption text", "taken timestamp")
    client.write(
        "geodb.photo",
        {
            "id int8": range(1, photos.height + 1),
            **{column: photos[column.split()[0]].to_list() for column in columns},
            "geom bytea": [
                p if on else None for p, on in zip(points, photos["lon"].is_not_null(), strict=True)
            ],
        },
    )


def _load(client: Client, places: Places) -> None:
    insert = "INSERT INTO geodb.place (name, geom) VALUES ($1, ST_Multi($2::bytea::geometry))"
    for name, polygon in zip(places.names, places.polygons, strict=True):
        client.query(insert, name, polygon.wkb)


def _outcomes(client: Client, test: pl.DataFrame, circles: bool) -> Outcomes:
    truth = encoding.points(test["lon"].to_numpy(), test["lat"].to_numpy())
    rows = client.query(_STORED, truth, CIRCLES_M.tolist(), circles)
    photo = np.array([row["photo_id"] - 1 for row in rows], int)
    placed, columns = np.isin(np.arange(test.height), photo), []
    for name in Outcomes._fields[1:]:
        values = np.array([row[name] for row in rows], bool if name == "covered" else float)
        columns.append(np.zeros((test.height, *values.shape[1:]), values.dtype))
        columns[-1][photo] = values
    return Outcomes(placed, *columns)


def _claims(client: Client, places: Places, photos: int) -> Claims:
    believed = np.zeros((photos, len(places.names)), bool)
    for place, polygon in enumerate(shapely.to_wkb(places.polygons)):
        found = client.query(_FOUND, polygon, BELIEF, photos)
        believed[[row["photo_id"] - 1 for row in found], place] = True
    return Claims(places, sparse.csr_array(believed))


def _percent(*shares: float | None) -> str:
    return " / ".join("–" if share is None else f"{100 * share:.1f}" for share in shares)


def _markdown(table: Table) -> str:
    rows = [[label, *map(_cell, cells)] for label, cells in table.rows]
    return _lines([table.title, *table.columns], rows)


def _lines(columns: Sequence[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---", *["---:"] * (len(columns) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(cell: Cell) -> str:
    text = {"": "{}", "best": "**{}**", "broken": "{} ✗"}[cell.mark].format(cell.text)
    return f"{text} ({cell.detail})" if cell.detail else text


if __name__ == "__main__":
    main()
