"""GeoJSON that is too large to parse whole, or names a CRS.

GDAL would read it too, but takes a malformed point for a missing one.
"""

import codecs
import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import ijson
import numpy as np
import shapely

from geodb.errors import InputError
from geodb.formats.read.files.documents import feature_record
from geodb.formats.read.records import Record
from geodb.formats.read.streams import BLOCK_LENGTH
from geodb.formats.values.bounds import check_json
from geodb.formats.values.coordinates import MAX_POINT_LENGTH
from geodb.formats.values.limits import MAX_FEATURE_BYTES
from geodb.formats.values.projections import to_wgs84


def feature_records(path: Path) -> Iterator[Record | None]:
    """A record's line is its feature's position."""
    check_json(path, MAX_FEATURE_BYTES)
    crs, size = _crs(path), path.stat().st_size
    features = enumerate(_items(path, "features.item"), 1)
    for _, some in groupby(features, lambda feature: feature[1][1] // BLOCK_LENGTH):
        records = [(number, feature_record(item), at / size) for number, (item, at) in some]
        if crs is not None:
            _project([record for _, record, _ in records if isinstance(record, dict)], crs)
        yield from records
        yield None


def _items(path: Path, prefix: str) -> Iterator[tuple[Any, int]]:
    """Each with the number of bytes read so far."""
    with path.open("rb") as file:
        file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
        try:
            for item in ijson.items(file, prefix, use_float=True):
                yield item, file.tell()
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
    texts = np.array([json.dumps(one["geometry"])[:MAX_POINT_LENGTH] for one in located], object)
    shapes = to_wgs84(shapely.from_geojson(texts, on_invalid="ignore"), crs)
    for record, text, wkb in zip(located, texts, shapely.to_wkb(shapes, hex=True), strict=True):
        record["geometry"] = wkb or text
