"""Remake the simplified outlines in geodb/data: `python tools/outlines.py FOLDER`."""

import argparse
import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping, shape

from geodb.resources import DATA

NO_CODE = ("-99", "-1")  # Natural Earth's marks for a territory without an ISO code


@dataclass(frozen=True)
class Recipe:
    source: str
    properties: dict[str, str]  # our name -> the source's
    tolerance: float  # degrees
    decimals: int


RECIPES = {
    "countries": Recipe(
        "countries.geojson",
        {"name": "name", "name_long": "name_long", "iso": "iso_a2_eh"},
        tolerance=0.002,
        decimals=3,
    ),
    "states": Recipe(
        "states.geojson.gz",
        {
            "name": "name",
            "name_alt": "name_alt",
            "iso_3166_2": "iso_3166_2",
            "country": "iso_a2",
            "geonunit": "geonunit",
        },
        tolerance=0.05,
        decimals=3,
    ),
    "boroughs": Recipe("nyc_boroughs.geojson", {"name": "name"}, tolerance=0.00006, decimals=5),
}


def simplified(outline: shapely.Geometry, recipe: Recipe) -> shapely.Geometry:
    """Small outlines get a smaller tolerance, so that a city state keeps its shape."""
    outline = shapely.make_valid(outline, method="structure", keep_collapsed=False)
    size = np.sqrt(outline.area)
    coarse = outline.simplify(min(recipe.tolerance, size / 30))
    decimals = max(recipe.decimals, int(np.ceil(-np.log10(size / 30))))
    snapped = shapely.set_precision(shapely.make_valid(coarse, method="structure"), 10**-decimals)
    return shapely.transform(snapped, lambda points: points.round(decimals))


def feature(original: dict[str, Any], recipe: Recipe) -> dict[str, Any]:
    values = {ours: original["properties"][theirs] for ours, theirs in recipe.properties.items()}
    return {
        "type": "Feature",
        "properties": {k: v if v and v not in NO_CODE else "" for k, v in values.items()},
        "geometry": mapping(simplified(shape(original["geometry"]), recipe)),
    }


def remake(kind: str, folder: Path) -> None:
    recipe = RECIPES[kind]
    source = folder / recipe.source
    content = source.read_bytes()
    originals = json.loads(gzip.decompress(content) if source.suffix == ".gz" else content)
    features = [feature(f, recipe) for f in originals["features"] if f["properties"]["name"]]
    text = json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":"))
    (DATA / f"{kind}.geojson.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the full outlines")
    arguments = parser.parse_args()
    for name in RECIPES:
        remake(name, arguments.folder)
