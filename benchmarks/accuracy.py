"""Accuracy and honesty on real photos, through a database: `python -m benchmarks.accuracy FOLDER`.

FOLDER has `data/NAME.train.csv.gz` and `data/NAME.test.csv.gz` for each set, and
`boundaries/countries.geojson` and `boundaries/nyc_boroughs.geojson`. Each run gets a scratch
database, which is never told where the test photos are. Prints Markdown.
"""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from scipy import sparse

from benchmarks import scratch
from geodb import formats, methods
from geodb.errors import NotReadyError
from geodb.evaluation import frames, runs, scorecards, splits, tables
from geodb.evaluation.outcomes import BELIEF, CIRCLES_M, Claims, Outcomes, Places
from geodb.evaluation.scorecards import Scorecard
from geodb.evaluation.tables import Cell, Table
from geodb.geometry import encoding
from geodb.store import training
from geodb.store.client import Client

SETS = ("flickr_world", "flickr_lyon", "flickr_manhattan", "nyc_listings", "wikivoyage")
IN_NEW_YORK = ("flickr_manhattan", "nyc_listings")
VARIANTS = {
    "untrained": lambda train: train.clear(),
    "no_owner": lambda train: train.with_columns(owner=pl.lit(None, pl.String)),
    "one_owner": lambda train: train.with_columns(owner=pl.lit("archive")),
}
NAMES = (*SETS, *(f"flickr_world+{variant}" for variant in VARIANTS))

# EPSG:6933 keeps areas, and unlike geography it takes regions larger than a hemisphere.
_STORED = """
    SELECT e.photo_id, ST_X(e.geom) AS lon, ST_Y(e.geom) AS lat, e.radius_m, r.*, c.*
    FROM geodb.estimate e
    JOIN unnest($1::bytea[]) WITH ORDINALITY truth (point, photo_id) USING (photo_id),
    LATERAL (SELECT array_agg(ST_Intersects(geom, point::geometry) ORDER BY confidence) AS covered,
                    array_agg(ST_Area(ST_Transform(ST_Segmentize(geom, 1), 6933)) / 1e6
                              ORDER BY confidence) AS km2
             FROM geodb.photo_region WHERE photo_id = e.photo_id) r,
    LATERAL (SELECT array_agg(geodb.belief(e.photo_id, circle) ORDER BY metres) AS belief,
                    array_agg(geodb.probability(e.photo_id, circle) ORDER BY metres) AS probability
             FROM unnest($2::float8[]) metres, geodb.circle(e.geom, metres) circle) c
    WHERE e.geom IS NOT NULL"""
_FOUND = (
    "SELECT photo_id FROM geodb.photos_in($1::bytea::geometry, $2::float8) WHERE photo_id <= $3"
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", nargs="+", action="extend", help="such as levels:preset=paper")
    parser.add_argument("--set", nargs="+", action="extend", choices=NAMES, help="default: all")
    parser.add_argument("--load-boroughs", action="store_true", help="as places, before training")
    parser.add_argument("--in-memory", action="store_true", help="quicker: skip the database")
    given = parser.parse_args()
    entrants = [runs.entrant(text) for text in given.method or [methods.DEFAULT]]
    with scratch.server() as url:
        for name in given.set or NAMES:
            train, test, places = _read(given.folder, name)
            cards = {}
            for entrant in entrants:
                print(f"{name}: {entrant.label}", file=sys.stderr)
                try:
                    if given.in_memory:
                        sides = frames.located(train), frames.located(test)
                        choice = entrant.method, entrant.options
                        cards[entrant.label] = runs.scorecard(
                            *sides, *choice, places.get("boroughs")
                        )
                        continue
                    with scratch.fresh(url) as client:
                        if given.load_boroughs and "boroughs" in places:
                            _load(client, places["boroughs"])
                        cards[entrant.label] = measure(client, train, test, entrant, places)
                except NotReadyError as error:
                    print(f"  skipped: {error.message}", file=sys.stderr)
            print(f"## {name}\n\n{train.height:,} training and {test.height:,} test photos.\n")
            for table in tables.of(cards) if cards else []:
                print(_markdown(table), flush=True)


def measure(
    client: Client,
    train: pl.DataFrame,
    test: pl.DataFrame,
    entrant: runs.Entrant,
    places: Mapping[str, Places],
) -> Scorecard:
    """In an empty database, where test photo i gets the id i + 1."""
    _insert(
        client, pl.concat([test.with_columns(lon=None, lat=None), train], how="vertical_relaxed")
    )
    training.train(client, entrant.method, entrant.options)
    # The database trained on every row, whether or not the test file has its like.
    known = frames.located(train)
    split = splits.against(known, frames.located(test))._replace(train=known)
    claims = {kind: _claims(client, some, test.height) for kind, some in places.items()}
    return scorecards.summarise(split, _outcomes(client, test), claims)


def _read(folder: Path, name: str) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Places]]:
    name, _, variant = name.partition("+")
    files = (folder / "data" / f"{name}.{part}.csv.gz" for part in ("train", "test"))
    train, test = (pl.concat(batch.photos for batch in formats.read_photos(f)) for f in files)
    boundaries = {"countries": "countries", "boroughs": "nyc_boroughs"}
    places = {}
    for kind in boundaries if name in IN_NEW_YORK else ["countries"]:
        found = formats.read_places(folder / "boundaries" / f"{boundaries[kind]}.geojson")
        places[kind] = Places([one[0] for one in found], np.array([one[-1] for one in found]))
    return VARIANTS[variant](train) if variant else train, test.drop_nulls("lon"), places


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


def _outcomes(client: Client, test: pl.DataFrame) -> Outcomes:
    truth = encoding.points(test["lon"].to_numpy(), test["lat"].to_numpy())
    rows = client.query(_STORED, truth, CIRCLES_M.tolist())
    photo = np.array([row["photo_id"] - 1 for row in rows], int)
    placed, columns = np.isin(np.arange(test.height), photo), []
    for name in Outcomes._fields[1:]:
        values = np.array([row[name] for row in rows])
        columns.append(np.zeros((test.height, *values.shape[1:]), values.dtype))
        columns[-1][photo] = values
    return Outcomes(placed, *columns)


def _claims(client: Client, places: Places, photos: int) -> Claims:
    believed = np.zeros((photos, len(places.names)), bool)
    for place, polygon in enumerate(shapely.to_wkb(places.polygons)):
        found = client.query(_FOUND, polygon, BELIEF, photos)
        believed[[row["photo_id"] - 1 for row in found], place] = True
    return Claims(places, sparse.csr_array(believed))


def _markdown(table: Table) -> str:
    lines = [[table.title, *table.columns], ["---", *["---:"] * len(table.columns)]]
    lines += [[label, *map(_cell, cells)] for label, cells in table.rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(cell: Cell) -> str:
    text = {"": "{}", "best": "**{}**", "broken": "{} ✗"}[cell.mark].format(cell.text)
    return f"{text} ({cell.detail})" if cell.detail else text


if __name__ == "__main__":
    main()
