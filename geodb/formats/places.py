"""Named polygons from any vector file that GDAL reads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate

from geodb.errors import InputError
from geodb.formats import vector
from geodb.formats.streams import as_file, open_stream

_USUAL_NAMES = ("name", "name_en", "nom", "nombre", "nome", "naam", "title", "label", "admin")
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)
# Published outlines overshoot the poles and the antimeridian by rounding.
_SLACK = 1e-3

Place = tuple[str, dict[str, Any], shapely.Geometry]


def read_places(path: Path | str, name_column: str | None = None) -> list[Place]:
    """Each polygon's name, its other attributes (as JSON values) and its valid WGS84 shape.

    Features that are not polygons, or have no name, are left out.
    """
    features = list(_polygons(path))
    columns = list(dict.fromkeys(name for attributes, _ in features for name in attributes))
    column = _name_column(columns, name_column)
    places = []
    for attributes, shape in features:
        name = attributes.pop(column, None)
        if name is not None and str(name).strip():
            places.append((str(name).strip(), attributes, shape))
    if not places:
        raise InputError(f"The column {column!r} is empty.", _choose_from(columns))
    return places


def read_region(path: Path | str) -> shapely.Geometry:
    """The union of the file's polygons."""
    return shapely.union_all([shape for _, shape in _polygons(path)])


def _polygons(path: Path | str) -> list[tuple[dict[str, Any], shapely.Geometry]]:
    if Path(path).is_dir():
        found = list(_features(Path(path)))
    else:
        with open_stream(path) as stream, as_file(stream, path) as file:
            found = list(_features(file))
    if not found:
        raise InputError(f"{Path(path).name} has no polygons.", "Points and lines have no inside.")
    return found


def _features(path: Path) -> Iterator[tuple[dict[str, Any], shapely.Geometry]]:
    for layer in vector.list_layers(path):
        for features in vector.read_layer(path, layer) if layer.has_geometry else ():
            assert features.shapes is not None
            rows = features.attributes.to_dicts() or [{}] * len(features.shapes)
            for row, shape in zip(rows, features.shapes, strict=True):
                if not (polygon := _valid_polygon(shape)).is_empty:
                    text = json.dumps(row, default=str)
                    yield json.loads(text, parse_constant=lambda _: None), polygon


def _valid_polygon(shape: shapely.Geometry | None) -> shapely.Geometry:
    parts = shapely.get_parts(shapely.get_parts(shape))
    parts = parts[np.isin(shapely.get_type_id(parts), _POLYGONS) & ~shapely.is_empty(parts)]
    if not len(parts):
        return shapely.Polygon()
    west, south, east, north = shapely.total_bounds(parts)
    if not (max(-south, north) <= 90 + _SLACK and max(-west, east) <= 360 + _SLACK):
        raise InputError(
            f"A polygon reaches from {west:g}, {south:g} to {east:g}, {north:g},"
            " which are not longitudes and latitudes.",
            "The CRS is missing or wrong, or the axes are swapped. A shapefile needs its .prj.",
        )
    polygon = _repaired(shapely.multipolygons(parts) if len(parts) > 1 else parts[0])
    if max(-west, east) <= 180 and max(-south, north) <= 90:
        return polygon
    world = shapely.box(-180, -90, 180, 90)
    turns = [translate(polygon, turn) & world for turn in (-360, 0, 360)]
    return shapely.union_all([_valid_polygon(turn) for turn in turns])


def _repaired(polygon: shapely.Geometry) -> shapely.Geometry:
    if polygon.is_valid:
        return polygon
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)


def _name_column(columns: list[str], wanted: str | None) -> str:
    folded = {column.casefold(): column for column in reversed(columns)}
    if wanted is not None:
        if wanted in columns or wanted.casefold() in folded:
            return wanted if wanted in columns else folded[wanted.casefold()]
        raise InputError(f"There is no column {wanted!r}.", _choose_from(columns))
    for usual in _USUAL_NAMES:
        if usual in folded:
            return folded[usual]
    likely = [column for column in columns if "name" in column.casefold()] or columns
    if len(likely) != 1:
        raise InputError("Cannot tell which column names the places.", _choose_from(columns))
    return likely[0]


def _choose_from(columns: list[str]) -> str:
    if not columns:
        return "The file has no attributes: give each polygon a name."
    return f"Choose the name column from {', '.join(columns)}."
