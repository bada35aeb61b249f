"""The layers of any vector file that GDAL reads, in WGS84."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geodb.errors import InputError
from geodb.formats.read.batch import BATCH_ROWS
from geodb.formats.values.bounds import check_archive, check_wkb
from geodb.formats.values.projections import to_wgs84


@dataclass(frozen=True)
class Layer:
    name: str
    columns: list[str]
    has_geometry: bool
    size: int


@dataclass(frozen=True)
class Features:
    attributes: pl.DataFrame
    # Shapely geometries; None in a layer without them.
    shapes: np.ndarray | None


def list_layers(path: Path) -> list[Layer]:
    check_archive(path)
    with _gdal_errors():
        names = pyogrio.list_layers(path)[:, 0]
        infos = [pyogrio.read_info(path, layer=name) for name in names]
    return [
        Layer(
            info["layer_name"], list(info["fields"]), bool(info["geometry_type"]), info["features"]
        )
        for info in infos
    ]


def read_layer(path: Path, layer: Layer) -> Iterator[Features]:
    with (
        _gdal_errors(),
        pyogrio.open_arrow(
            path,
            layer=layer.name,
            return_fids=True,
            batch_size=BATCH_ROWS,
            use_pyarrow=True,
            datetime_as_string=True,
        ) as (meta, reader),
    ):
        id_name = None
        for batch in reader:
            # GDAL puts the feature id first and the geometry last.
            ids, batch = batch.column(0), batch.remove_column(0)
            shapes = None
            if layer.has_geometry:
                last = batch.num_columns - 1
                wkb = batch.column(last).to_numpy(zero_copy_only=False)
                shapes = to_wgs84(from_wkb(wkb), meta["crs"])
                batch = batch.remove_column(last)
            attributes = from_arrow(batch)
            if id_name is None:
                id_name = _id_name(reader.schema.names[0], ids.to_numpy(), layer, path)
            if id_name:
                attributes = attributes.with_columns(pl.Series(id_name, ids))
            yield Features(attributes, shapes)


def from_arrow(batch: pa.RecordBatch) -> pl.DataFrame:
    """Without the fields' metadata, which names extension types that Polars does not know."""
    columns = [getattr(column, "storage", column) for column in batch.columns]
    return pl.DataFrame(pa.RecordBatch.from_arrays(columns, names=batch.schema.names))


def from_wkb(wkb: np.ndarray) -> np.ndarray:
    """None for what is malformed."""
    for geometry in wkb:
        check_wkb(geometry or b"")
    return shapely.from_wkb(wkb, on_invalid="fix")


def _id_name(name: str, ids: np.ndarray, layer: Layer, path: Path) -> str:
    """The column name for feature ids that are the user's; empty for GDAL's row numbers."""
    if any(column.lower() in ("id", name.lower()) for column in layer.columns):
        return ""
    if name.lower() not in ("", "fid", "ogc_fid"):
        return name
    numbered = np.array_equal(ids, np.arange(len(ids)))
    return "id" if not numbered and pyogrio.read_info(path, 0)["driver"] == "GeoJSON" else ""


@contextmanager
def _gdal_errors() -> Iterator[None]:
    try:
        yield
    except (DataSourceError, DataLayerError, pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).split("; It might help")[0]
        raise InputError(f"GDAL cannot read the file: {cause}") from None
