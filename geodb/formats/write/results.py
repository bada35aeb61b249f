"""Results as CSV, GeoParquet, GeoJSON and GeoPackage."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl
import shapely

from geodb.errors import InputError
from geodb.formats.values.cells import to_csv
from geodb.formats.write.atomic import replacing

_REGIONS = {"region_50": 0.5, "region_75": 0.75, "region_90": 0.9, "region_95": 0.95}
_SCHEMA: dict[str, Any] = {
    "photo_id": pl.Int64,
    **dict.fromkeys(["source", "ref", "title"], pl.String),
    "tags": pl.List(pl.String),
    "url": pl.String,
    **dict.fromkeys(["lon", "lat", "radius_m"], pl.Float64),
    **dict.fromkeys(["located", "place", "model", "method"], pl.String),
    **dict.fromkeys(_REGIONS, pl.Binary),
}
_MEASURES = dict.fromkeys(["belief", "plausibility", "probability"], pl.Float64)
_DARWIN_CORE = {
    "source": "datasetName",
    "ref": "catalogNumber",
    "url": "associatedMedia",
    "lon": "decimalLongitude",
    "lat": "decimalLatitude",
    "radius_m": "coordinateUncertaintyInMeters",
    "place": "locality",
}

# The columns by which a GeoPackage's layer is known for an earlier export.
_LAYERS = {
    "photos": {"photo_id", "located", "model", "method"},
    "regions": {"photo_id", "source", "ref", "confidence"},
}

# Gives a batch the columns that the user asked for.
_Naming = Callable[[pl.DataFrame], pl.DataFrame]


def format_of(path: Path | str) -> str:
    suffix = ".csv" if str(path) == "-" else Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"Cannot tell a format from the name {Path(path).name!r}.",
            f"End it in one of {', '.join(_WRITERS)}.",
        )
    return suffix


def write_results(
    batches: Iterable[pl.DataFrame], path: Path | str, darwin_core: bool = False
) -> int:
    """Write the format that `path` ends in ("-" is CSV on standard output); count the photos."""
    suffix, count = format_of(path), 0

    def typed() -> Iterator[pl.DataFrame]:
        nonlocal count
        # An empty result still gets its header or its layers.
        frames = iter(batches)
        for batch in chain([next(frames, pl.DataFrame(schema=_SCHEMA))], frames):
            count += batch.height
            types = _SCHEMA | _MEASURES
            yield batch.with_columns(pl.col(n).cast(t) for n, t in types.items() if n in batch)

    naming = _darwin_core if darwin_core else lambda batch: batch
    if str(path) == "-":
        sys.stdout.flush()
        _write_csv_to(sys.stdout.buffer, typed(), naming)
        sys.stdout.buffer.flush()
    else:
        _WRITERS[suffix](Path(path), typed(), naming)
    return count


def _darwin_core(batch: pl.DataFrame) -> pl.DataFrame:
    """Columns that the standard has no term for keep their names."""
    estimated = pl.col("located") == "estimated"
    protocol = pl.concat_str(
        pl.lit("Estimated from tags and text by geodb"),
        pl.format("method {}", "method"),
        pl.format("model {}", "model"),
        separator=", ",
        ignore_nulls=True,
    )
    remarks = "The uncertainty and the footprint each hold the true location 9 times in 10."
    described = batch.with_columns(
        # Darwin Core does not allow an uncertainty of 0.
        pl.when(pl.col("radius_m") > 0).then(pl.col("radius_m").ceil()),
        geodeticDatum=pl.when(pl.col("lon").is_not_null()).then(pl.lit("EPSG:4326")),
        footprintWKT=_wkt(batch["region_90"]),
        footprintSRS=pl.when(pl.col("region_90").is_not_null()).then(pl.lit("EPSG:4326")),
        georeferenceProtocol=pl.when(estimated).then(protocol),
        georeferenceRemarks=pl.when(estimated).then(pl.lit(remarks)),
        georeferenceVerificationStatus=pl.when(estimated).then(pl.lit("requires verification")),
    )
    return described.drop("region_90").rename(_DARWIN_CORE)


def _write_csv(path: Path, batches: Iterable[pl.DataFrame], naming: _Naming) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        _write_csv_to(file, batches, naming)


def _write_csv_to(file: IO[bytes], batches: Iterable[pl.DataFrame], naming: _Naming) -> None:
    for number, batch in enumerate(batches):
        file.write(to_csv(_joined_tags(_regions_as_wkt(naming(batch))), header=number == 0))


def _write_geojson(path: Path, batches: Iterable[pl.DataFrame], naming: _Naming) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        separator = "\n"
        for batch in batches:
            point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
            feature = pl.struct(
                type=pl.lit("Feature"),
                geometry=pl.when(pl.col("lon").is_not_null()).then(point),
                properties=_regions_as_wkt(naming(batch)).to_struct(),
            )
            if batch.height:
                file.write(separator + ",\n".join(batch.select(feature.struct.json_encode())[:, 0]))
                separator = ",\n"
        file.write("\n]}\n")


def _write_parquet(path: Path, batches: Iterable[pl.DataFrame], naming: _Naming) -> None:
    import pyarrow.parquet as pq

    frames = (naming(batch).with_columns(_points(batch)) for batch in batches)
    first = next(frames)
    shapes = [name for name in ("geometry", *_REGIONS) if name in first]
    columns = {name: {"encoding": "WKB", "geometry_types": []} for name in shapes}
    columns["geometry"]["geometry_types"] = ["Point"]
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": columns}
    schema = first.to_arrow().schema.with_metadata({"geo": json.dumps(geo)})
    with replacing(path) as draft, pq.ParquetWriter(draft, schema, compression="zstd") as writer:
        for frame in chain([first], frames):
            writer.write_table(frame.to_arrow())


def _write_geopackage(path: Path, batches: Iterable[pl.DataFrame], naming: _Naming) -> None:
    from geodb.formats.write.geopackage import replacing_layers, write_layer

    with replacing_layers(path, _LAYERS) as draft:
        for number, batch in enumerate(batches):
            photos = _joined_tags(naming(batch)).drop(*_REGIONS, strict=False)
            write_layer(draft, "photos", "Point", photos.with_columns(_points(batch)), number > 0)
            # The largest first, so that a map draws the smaller ones on top.
            regions = pl.concat(
                batch.select("photo_id", "source", "ref", confidence=confidence, geometry=name)
                for name, confidence in reversed(_REGIONS.items())
            ).drop_nulls("geometry")
            write_layer(draft, "regions", "MultiPolygon", _as_multipolygons(regions), number > 0)


def _as_multipolygons(regions: pl.DataFrame) -> pl.DataFrame:
    shapes = shapely.from_wkb(regions["geometry"].to_numpy())
    single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    if single.any():
        shapes[single] = shapely.multipolygons(shapes[single][:, None])
    return regions.with_columns(pl.Series("geometry", shapely.to_wkb(shapes).tolist(), pl.Binary))


def _points(batch: pl.DataFrame) -> pl.Series:
    points = shapely.points(batch["lon"].to_numpy(), batch["lat"].to_numpy())
    points[batch["lon"].is_null().to_numpy()] = None
    return pl.Series("geometry", shapely.to_wkb(points).tolist(), pl.Binary)


def _wkt(regions: pl.Series) -> pl.Series:
    # Unrounded, since rounding can make a polygon invalid.
    texts = shapely.to_wkt(shapely.from_wkb(regions.to_numpy()), rounding_precision=-1)
    return pl.Series(regions.name, texts.tolist(), pl.String)


def _regions_as_wkt(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(_wkt(table[name]) for name in _REGIONS if name in table)


def _joined_tags(table: pl.DataFrame) -> pl.DataFrame:
    """A tag that holds a separator or a quote is quoted as a cell of CSV is."""
    tag = pl.element()
    quoted = pl.format('"{}"', tag.str.replace_all('"', '""', literal=True))
    whole = pl.when(tag.str.contains('[,;|"]')).then(quoted).otherwise(tag)
    return table.with_columns(pl.col("tags").list.eval(whole).list.join(","))


_WRITERS = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".geojson": _write_geojson,
    ".gpkg": _write_geopackage,
}
