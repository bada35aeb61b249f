"""Replacing geodb's layers in a GeoPackage that may hold the user's own too."""

import sqlite3
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from geodb.errors import InputError
from geodb.formats.write import atomic


@contextmanager
def replacing_layers(path: Path, layers: Mapping[str, set[str]]) -> Iterator[Path]:
    """A copy of `path` to write `layers` in, which takes its place if the block has no error.

    A layer that is there already is geodb's, and may be replaced, if it has these columns.
    """
    if not _is_database(path):
        with atomic.replacing(path) as draft:
            yield draft
        return
    atomic.remove_abandoned(path.resolve().parent)
    # SQLite copies both ways, because a GIS may have the file open and changes in its journal.
    try:
        with atomic.scratch(path) as draft, closing(sqlite3.connect(path)) as kept:
            version = _version(kept)
            with closing(sqlite3.connect(draft)) as copy:
                _copy(kept, copy)
            # GDAL's remarks on the user's layers do not bear on the export.
            with warnings.catch_warnings(action="ignore"):
                _refuse_namesakes(draft, path, layers)
            yield draft
            if _version(kept) != version:
                raise InputError(f"Another program changed {path} meanwhile.", "Export again.")
            with closing(sqlite3.connect(draft)) as copy:
                _copy(copy, kept)
    except (sqlite3.Error, DataSourceError, DataLayerError) as error:
        hint = "Close it in other programs, or name another file."
        raise InputError(f"Cannot write {path}: {error}.", hint) from None


def write_layer(path: Path, name: str, kind: str, table: pl.DataFrame, append: bool) -> None:
    """Write rows whose `geometry` is WKB in WGS84. Other layers stay."""
    try:
        pyogrio.write_arrow(
            table.to_arrow(),
            path,
            layer=name,
            driver="GPKG",
            geometry_name="geometry",
            geometry_type=kind,
            crs="EPSG:4326",
            append=append,
            # Older GDAL and QGIS warn about later versions.
            dataset_options={"VERSION": "1.2"},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(str(error)) from None


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _version(database: sqlite3.Connection) -> int:
    """Changes when another connection commits."""
    return database.execute("PRAGMA data_version").fetchone()[0]


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    def give_up_if_locked(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("it is locked")

    source.backup(target, progress=give_up_if_locked)


def _refuse_namesakes(copy: Path, path: Path, layers: Mapping[str, set[str]]) -> None:
    for name in pyogrio.list_layers(copy)[:, 0]:
        columns = layers.get(name.lower())
        if columns and not columns <= set(pyogrio.read_info(copy, layer=name)["fields"]):
            raise InputError(
                f"{path} has a layer {name!r} that geodb did not write.",
                "Name another file, or rename that layer.",
            )
