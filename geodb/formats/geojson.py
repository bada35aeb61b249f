"""GeoJSON that is too large to parse whole, or names a CRS.

GDAL would read it too, but takes a malformed point for a missing one.
"""

import codecs
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import ijson
import numpy as np
import shapely

from geodb.errors import InputError
from geodb.formats.documents import feature_record
from geodb.formats.records import CHUNK_RECORDS, Record
from geodb.formats.vector import to_wgs84


def feature_records(path: Path) -> Iterator[Record]:
    """A record's line is its feature's position."""
    crs, features = _crs(path), enumerate(_items(path, "features.item"), 1)
    while some := list(islice(features, CHUNK_RECORDS)):
        records = [(number, feature_record(item), done) for number, (item, done) in some]
        if crs is not None:
            _project([record for _, record, _ in records if isinstance(record, dict)], crs)
        yield from records


def _items(path: Path, prefix: str) -> Iterator[tuple[Any, float]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
        try:
            for item in ijson.items(file, prefix, use_float=True):
                yield item, file.tell() / size
        except (ijson.JSONError, UnicodeError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"The file is not valid JSON in UTF-8: {cause}.") from None


def _crs(path: Path) -> str | None:
    crs = next((item for item, _ in _items(path, "crs")), None)
    match crs:
        case None:
            return None
        case str(name) | {"properties": {"name": str(name)}}:
            return name
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
    raise InputError(f"The CRS {json.dumps(crs)[:200]} has no name.", "Save the file in WGS84.")


def _project(records: list[dict[str, Any]], crs: str) -> None:
    """What is not a geometry stays as JSON, to be rejected with its row."""
    located = [record for record in records if record["geometry"] is not None]
    texts = np.array([json.dumps(record["geometry"]) for record in located], dtype=object)
    shapes = to_wgs84(shapely.from_geojson(texts, on_invalid="ignore"), crs)
    for record, text, wkb in zip(located, texts, shapely.to_wkb(shapes, hex=True), strict=True):
        record["geometry"] = wkb or text
