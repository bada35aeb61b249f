"""The simplified outlines that ship with geodb; data/README.md has their credits."""

import gzip
import json
from typing import Literal

import shapely
from shapely.geometry import shape

from geodb.resources import DATA


def outlines(
    kind: Literal["countries", "states", "boroughs"],
) -> list[tuple[dict[str, str], shapely.Geometry]]:
    """Each place's properties ("" where unknown) and its valid (multi)polygon in WGS84."""
    collection = json.loads(gzip.decompress((DATA / f"{kind}.geojson.gz").read_bytes()))
    return [(place["properties"], shape(place["geometry"])) for place in collection["features"]]
