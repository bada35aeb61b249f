"""A table of polygons as a GIS layer."""

import json
from pathlib import Path

import polars as pl
import shapely

from geodb.errors import InputError
from geodb.formats.write.atomic import replacing


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".gpkg", ".geojson"):
        hint = "End it in .gpkg or .geojson."
        raise InputError(f"Cannot tell a format from the name {path.name!r}.", hint)


def write_polygons(table: pl.DataFrame, path: Path, layer: str) -> None:
    """`geometry` is WKB in WGS84."""
    check_name(path)
    if path.suffix.lower() == ".gpkg":
        from geodb.formats.write import geopackage

        with geopackage.replacing_layers(path, {layer: set(table.columns) - {"geometry"}}) as draft:
            geopackage.write_layer(draft, layer, "Polygon", table, append=False)
        return
    with replacing(path) as draft:
        shapes, rows = shapely.from_wkb(table["geometry"].to_numpy()), table.drop("geometry")
        features = [
            {"type": "Feature", "geometry": shape.__geo_interface__, "properties": row}
            for shape, row in zip(shapes, rows.iter_rows(named=True), strict=True)
        ]
        collection = {"type": "FeatureCollection", "name": layer, "features": features}
        draft.write_text(json.dumps(collection), "utf-8")
