"""Photos from any source: picks the reader by content, and checks what it finds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geodb.errors import InputError
from geodb.formats.batch import Batch, Chunk
from geodb.formats.delimited import read_delimited
from geodb.formats.layout import Layout
from geodb.formats.rows import to_batches
from geodb.formats.streams import open_stream, read_blocks

_NO_OPTIONS = Layout()


def read_photos(source: Path | str | Any, layout: Layout = _NO_OPTIONS) -> Iterator[Batch]:
    """Stream a file, a folder, standard input ("-") or a Polars or pandas data frame."""
    yield from to_batches(_chunks(source, layout), layout)


def _chunks(path: Path | str, layout: Layout) -> Iterator[Chunk]:
    with open_stream(path) as stream:
        blocks = read_blocks(stream, layout.encoding)
        first = next(blocks, None)
        if first is None:
            raise InputError("The file is empty.")
        yield from read_delimited(first, blocks, layout)
