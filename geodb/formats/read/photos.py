"""Photos from any source: picks the reader by content, and checks what it finds."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from geodb.errors import InputError
from geodb.formats.read.batch import BATCH_ROWS, Batch, Chunk
from geodb.formats.read.files import documents, yfcc
from geodb.formats.read.files.delimited import read_delimited
from geodb.formats.read.files.flickr import EXPORTED_PHOTO
from geodb.formats.read.layout import Layout
from geodb.formats.read.media import folders
from geodb.formats.read.records import read_records
from geodb.formats.read.rows import check_rows
from geodb.formats.read.sanity import refuse_mostly_bad
from geodb.formats.read.streams import Stream, as_file, open_stream, os_errors, read_blocks
from geodb.formats.values.bounds import nesting_errors

_NO_OPTIONS = Layout()
_BATCH_BYTES = 32 * 2**20
_FEATURES = re.compile(rb'\A[^{]{0,20}\{.*?(?:"FeatureCollection"|"features"\s*:\s*\[\s*\{)', re.S)
_GDAL_SUFFIXES = {".fgb", ".gml", ".gpkg", ".kml", ".kmz", ".shp"}
_WORKBOOK_SUFFIXES = {".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"}


def read_photos(source: Path | str | Any, layout: Layout = _NO_OPTIONS) -> Iterator[Batch]:
    """Stream a file, a folder, standard input ("-") or a Polars or pandas data frame.

    `InputError` can come after some batches, so keep nothing until the last has been read.
    """
    with os_errors(), nesting_errors():
        batches = _evened(check_rows(_chunks(source, layout), layout))
        # One file's rows share a layout, whereas a folder's photos say nothing about each other.
        is_folder = isinstance(source, str | os.PathLike) and Path(source).is_dir()
        yield from refuse_mostly_bad(batches, by_majority=not is_folder)


def _chunks(source: Any, layout: Layout) -> Iterator[Chunk]:
    if not isinstance(source, str | os.PathLike):
        from geodb.formats.read.files.tables import read_frame

        yield from read_frame(source, layout)
    elif str(source) != "-" and (Path(source).is_dir() or folders.list_photos([Path(source)])):
        yield from _folder_chunks(Path(source), layout)
    else:
        with open_stream(Path(source)) as stream:
            yield from _file_chunks(stream, Path(source), layout)


def _folder_chunks(path: Path, layout: Layout) -> Iterator[Chunk]:
    path.stat()
    folder, files = (path, folders.list_files(path)) if path.is_dir() else (path.parent, [path])
    photos = folders.list_photos(files)
    exported = [file for file in files if EXPORTED_PHOTO.search(file.name)]
    if not exported and not photos:
        exported = [file for file in files if file.suffix == ".zip"]
        exported = [file for file in exported if documents.exported_photos(file)]
    if exported:
        return read_records(documents.export_records(exported), layout)
    if not photos:
        raise InputError(
            "The folder has no photos, XMP sidecars or Flickr export.",
            "To read tables in it, name the files.",
        )
    chunks = read_records(folders.photo_records(folder, photos), layout)
    return (replace(chunk, people_apart=True) for chunk in chunks)


def _file_chunks(stream: Stream, path: Path, layout: Layout) -> Iterator[Chunk]:
    head = stream.data.peek(4096)[:4096]
    if not (
        head.startswith((b"PAR1", b"SQLite format 3\0", b"PK\3\4"))
        or _FEATURES.match(head)
        or path.suffix.lower() in _GDAL_SUFFIXES | _WORKBOOK_SUFFIXES
    ):
        yield from _text_chunks(stream, layout)
        return
    # Imported late, because Arrow and GDAL take longer to load than a small CSV file does.
    from geodb.formats.read.files import geojson, parquet, tables, workbooks

    with as_file(stream, path) as file:
        if head.startswith(b"PAR1"):
            yield from parquet.read_parquet(file, layout)
        elif path.suffix.lower() in _WORKBOOK_SUFFIXES:
            yield from workbooks.read_workbook(file, layout)
        elif head.startswith(b"SQLite") and not head[68:].startswith(b"GP"):
            yield from tables.read_sqlite(file, layout)
        elif head.startswith(b"PK") and path.suffix.lower() not in _GDAL_SUFFIXES:
            if not documents.exported_photos(file):
                raise InputError(
                    "The zip file has no photo_ID.json files of a Flickr export.", "Unzip it first."
                )
            yield from read_records(documents.export_records([file]), layout)
        elif not _FEATURES.match(head):
            yield from tables.read_vector(file, layout)
        elif _is_plain_geojson(file):
            with open_stream(file) as text:
                yield from _text_chunks(text, layout)
        else:
            yield from read_records(geojson.feature_records(file), layout)


def _is_plain_geojson(file: Path) -> bool:
    """Small and in WGS84, so a JSON document like any other."""
    if file.stat().st_size > _BATCH_BYTES:
        return False
    content = file.read_bytes()
    return b'"crs"' not in content or b"urn:ogc:def:crs:OGC:1.3:CRS84" in content


def _text_chunks(stream: Stream, layout: Layout) -> Iterator[Chunk]:
    blocks = read_blocks(stream, layout.encoding)
    first = next(blocks, None)
    if first is None or first.text.isspace():
        raise InputError("The file is empty.")
    if documents.is_json(first):
        return read_records(documents.json_records(first, blocks), layout)
    if width := yfcc.yfcc_width(first):
        return yfcc.read_yfcc(chain([first], blocks), width)
    return read_delimited(first, blocks, layout)


def _evened(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small batches and cut large ones, to between one and two times `BATCH_ROWS`."""
    held: list[Batch] = []
    for batch in batches:
        if held and batch.fields != held[0].fields:
            yield from _joined(held)
            held = []
        held.append(batch)
        frames = [frame for part in held for frame in (part.photos, part.rejects, part.undated)]
        size = sum(frame.estimated_size() for frame in frames)
        if sum(map(len, frames)) >= BATCH_ROWS or size >= _BATCH_BYTES:
            yield from _joined(held)
            held = []
    if held:
        yield from _joined(held)


def _joined(batches: list[Batch]) -> Iterator[Batch]:
    photos = pl.concat([batch.photos for batch in batches], rechunk=True)
    rejects = pl.concat(batch.rejects for batch in batches)
    undated = pl.concat(batch.undated for batch in batches)
    rows = max(1, photos.height)
    size = -(-rows // max(1, rows // BATCH_ROWS))
    for start in range(0, rows, size):
        part = photos.slice(start, size)
        yield Batch(part, rejects, batches[0].fields, batches[-1].progress, undated)
        rejects, undated = rejects.clear(), undated.clear()
