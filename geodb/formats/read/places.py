"""Named polygons from any vector file that GDAL reads."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import shapely

from geodb.errors import InputError
from geodb.formats.read.files import vector
from geodb.formats.read.streams import as_file, open_stream
from geodb.formats.values import projections

_USUAL_NAMES = ("name", "name_en", "nom", "nombre", "nome", "naam", "title", "label", "admin")
# Published outlines overshoot the poles and the antimeridian by rounding.
_SLACK = 1e-3
_NUMBERS_SHOWN = 5

Place = tuple[str, dict[str, Any], shapely.Geometry]
Tell = Callable[[str], None]

_warn = logging.getLogger("geodb").warning


class _Feature(NamedTuple):
    """`number` counts through the file from 1. `fault` says why it has no polygon."""

    number: int
    attributes: dict[str, Any]
    polygon: shapely.Geometry
    fault: str | None


def read_places(
    path: Path | str, name_column: str | None = None, tell: Tell = _warn
) -> list[Place]:
    """Each polygon's name, its other attributes (as JSON values) and its valid WGS84 shape.

    `tell` gets a sentence for each kind of feature that is left out.
    """
    features = _usable(_features(path), path, tell)
    columns = list(dict.fromkeys(name for feature in features for name in feature.attributes))
    column = _name_column(columns, name_column)
    places, unnamed = [], []
    for number, attributes, polygon, _ in features:
        name = attributes.pop(column, None)
        if name is not None and str(name).strip():
            places.append((str(name).strip(), attributes, polygon))
        else:
            unnamed.append(number)
    if not places:
        raise InputError(f"The column {column!r} is empty.", _choose_from(columns))
    if unnamed:
        tell(_left_out(path, unnamed, f"no name in the column {column!r}"))
    return places


def read_region(path: Path | str, tell: Tell = _warn) -> shapely.Geometry:
    """The union of the file's polygons."""
    return shapely.union_all([feature.polygon for feature in _usable(_features(path), path, tell)])


def _usable(features: Iterable[_Feature], path: Path | str, tell: Tell) -> list[_Feature]:
    usable, faults = [], defaultdict(list)
    for feature in features:
        if feature.fault:
            faults[feature.fault].append(feature.number)
        else:
            usable.append(feature)
    told = [_left_out(path, numbers, fault) for fault, numbers in faults.items()]
    if not usable:
        raise InputError(f"{Path(path).name} has no polygons.", " ".join(told))
    for sentence in told:
        tell(sentence)
    return usable


def _left_out(path: Path | str, numbers: list[int], fault: str) -> str:
    shown = ", ".join(map(str, numbers[:_NUMBERS_SHOWN]))
    if len(numbers) > _NUMBERS_SHOWN:
        shown += f" and {len(numbers) - _NUMBERS_SHOWN:,} more"
    return f"Left out feature{'s' * (len(numbers) > 1)} {shown} of {Path(path).name}: {fault}."


def _features(path: Path | str) -> Iterator[_Feature]:
    with ExitStack() as stack:
        file = Path(path)
        if not file.is_dir():
            file = stack.enter_context(as_file(stack.enter_context(open_stream(path)), path))
        for number, (row, shape) in enumerate(_rows(file), 1):
            attributes = json.loads(json.dumps(row, default=str), parse_constant=lambda _: None)
            polygon = _valid_polygon(shape)
            yield _Feature(number, attributes, polygon, _fault(shape) if polygon.is_empty else None)


def _rows(path: Path) -> Iterator[tuple[dict[str, Any], shapely.Geometry | None]]:
    for layer in vector.list_layers(path):
        for features in vector.read_layer(path, layer) if layer.has_geometry else ():
            assert features.shapes is not None
            rows = features.attributes.to_dicts() or [{}] * len(features.shapes)
            yield from zip(rows, features.shapes, strict=True)


def _fault(shape: shapely.Geometry | None) -> str:
    if shape is None or shape.is_empty:
        return "the geometry is missing or malformed"
    if shapely.get_dimensions(shape) < 2:
        return "points and lines have no inside"
    return "the polygon has no area"


def _valid_polygon(shape: shapely.Geometry | None) -> shapely.Geometry:
    parts = projections.polygon_parts(shape)
    if not len(parts):
        return shapely.Polygon()
    west, south, east, north = shapely.total_bounds(parts)
    if not (max(-south, north) <= 90 + _SLACK and max(-west, east) <= 360 + _SLACK):
        raise InputError(
            f"A polygon reaches from {west:g}, {south:g} to {east:g}, {north:g},"
            " which are not longitudes and latitudes.",
            "The CRS is missing or wrong, or the axes are swapped. A shapefile needs its .prj.",
        )
    return projections.repaired(shapely.multipolygons(parts) if len(parts) > 1 else parts[0])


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
