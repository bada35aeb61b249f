"""How long layers and tiles take, on synthetic photos: `python -m benchmarks.layers [PHOTOS]`.

A layer's first screen is every column of the rows in a box, or of its first 2,000. Tiles are those
of every zoom over the most crowded place. Each figure is a median of three.
"""

import argparse
import math
from typing import Any

import geodb
from benchmarks import scratch, timing
from geodb import sample
from geodb.store.client import Client
from geodb.store.estimation import summaries

_MIDTOWN = (-73.985, 40.755)
_CHUNK = 100_000
_WORLD = "geom && ST_MakeEnvelope(-180, -85, 180, 85, 4326)"
_TOWN = "geom && ST_MakeEnvelope(-74.15, 40.65, -73.8, 40.85, 4326)"
_SCREENS = {
    "density, the world": f"density WHERE {_WORLD}",
    "area_layer, the world": f"area_layer WHERE {_WORLD} AND from_zoom <= 2 AND to_zoom >= 2",
    "area_layer, New York": f"area_layer WHERE {_TOWN} AND from_zoom <= 12 AND to_zoom >= 12",
    "estimate, all in New York": f"estimate WHERE {_TOWN}",
    **{
        f"{layer}, the first 2,000 in {name}": f"{layer} WHERE {box} LIMIT 2000"
        for layer in ("estimate", "photo_location", "photo_region")
        for name, box in {"the world": _WORLD, "New York": _TOWN}.items()
    },
    "photo_region, one by id": "photo_region WHERE id = {middle}",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.layers", description=__doc__)
    parser.add_argument("photos", type=int, nargs="?", default=1_000_000)
    count = parser.parse_args().photos
    with scratch.server() as url:
        fill(url, count)
        with Client(url) as client:
            report(client)


def fill(url: str, count: int) -> None:
    """`count` photos to place, and a quarter as many to learn from."""
    geodb.import_photos(sample.generate(count // 4), source="known", db=url)
    for seed, done in enumerate(range(0, count, _CHUNK), 1):
        photos = sample.generate(min(_CHUNK, count - done), seed).drop("lat", "lon")
        geodb.import_photos(photos, source="unknown", db=url)
    geodb.train(db=url)


def report(client: Client) -> None:
    client.query("VACUUM ANALYZE")  # As autovacuum does within a minute or two.
    refreshing = timing.seconds(lambda: summaries.refresh_current(client))
    print(f"| What | ms |\n|---|--:|\n| Refreshing | {1000 * refreshing:,.0f} |")
    middle = client.query("SELECT 4 * avg(photo_id)::bigint AS id FROM geodb.estimate")[0]["id"]
    for name, rows in _SCREENS.items():
        taken = _milliseconds(client, f"SELECT * FROM geodb.{rows.format(middle=middle)}")
        print(f"| {name} | {taken:,.0f} |")
    for tile in ("photo_tile", "region_tile", "area_tile", "density_tile"):
        sql = f"SELECT geodb.{tile}($1::integer, $2::integer, $3::integer)"
        taken, zoom = max((_milliseconds(client, sql, *_tile(z)), z) for z in range(19))
        print(f"| {tile}, at its slowest zoom ({zoom}) | {taken:,.0f} |", flush=True)


def _tile(zoom: int) -> tuple[int, int, int]:
    lon, lat = _MIDTOWN
    down = (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2
    return zoom, int((lon + 180) / 360 * 2**zoom), int(down * 2**zoom)


def _milliseconds(client: Client, sql: str, *values: Any) -> float:
    return 1000 * timing.seconds(lambda: client.query(sql, *values), repeats=3)


if __name__ == "__main__":
    main()
