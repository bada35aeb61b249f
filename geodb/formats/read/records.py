"""Python values, such as parsed JSON, as columns of text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from geodb.formats.read.batch import Chunk, Reject
from geodb.formats.read.columns import check_width, field_of, is_exiftool, match_columns
from geodb.formats.read.layout import LISTS, Layout
from geodb.formats.values.tags import ARRAY, split_tags

# A line number, the record or the reason why there is none with its text, and the progress.
Record = tuple[int, Mapping[str, Any] | tuple[str, str], float | None]

# Parsed JSON takes many times the memory of its text.
CHUNK_RECORDS = 5_000
# Where Flickr and others put the text of an object that stands for a tag, a title or an owner.
_TEXT_KEYS = ("raw", "tag", "_content", "nsid", "id", "text", "name")
_SEQUENCES = (list, tuple, set, np.ndarray)


def read_records(records: Iterable[Record | None], layout: Layout) -> Iterator[Chunk]:
    """A reader puts None between records to say that it has parsed enough text for a chunk."""
    names: dict[str, Any] = {}
    for some in _grouped(records):
        rejects: list[Reject] = [(at, *item) for at, item, _ in some if isinstance(item, tuple)]
        rows = [(at, item) for at, item, _ in some if not isinstance(item, tuple)]
        for _, row in rows:
            check_width(max(len(names), len(row)))
            names.update(row)
        keys = list(names)
        cells = {"line": pl.Series([at for at, _ in rows], dtype=pl.Int64)}
        for key, at in (match_columns(keys, layout) if rows else {}).items():
            values = [row.get(keys[at]) for _, row in rows]
            if field_of(key) in LISTS and is_exiftool(keys) and not layout.tag_separator:
                # ExifTool writes a single keyword without brackets.
                values = [[value] if isinstance(value, str) else value for value in values]
            cells[key] = to_column(key, values, layout)
        yield Chunk(pl.DataFrame(cells), rejects, some[-1][2], names=keys)


def _grouped(records: Iterable[Record | None]) -> Iterator[list[Record]]:
    some: list[Record] = []
    for record in chain(records, [None]):
        if record is not None:
            some.append(record)
        if some and (record is None or len(some) == CHUNK_RECORDS):
            yield some
            some = []


def to_column(key: str, values: Sequence[Any], layout: Layout) -> pl.Series:
    """Text, or lists of text for tags and people that come as lists."""
    if field_of(key) not in LISTS or not any(isinstance(value, _SEQUENCES) for value in values):
        return _strings([value if type(value) is str else _text(value) for value in values])
    lists = [_joined(value) if isinstance(value, _SEQUENCES) else None for value in values]
    loose = _strings([None if isinstance(value, _SEQUENCES) else _text(value) for value in values])
    separator = layout.tag_separator or ARRAY
    return _strings(lists).str.split("\x1f").fill_null(split_tags(loose, separator))


def _joined(tags: Any) -> str:
    """Polars splits text far faster than it takes in Python lists."""
    return "\x1f".join([tag if type(tag) is str else _text(tag) or "" for tag in tags])


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        key = next((key for key in _TEXT_KEYS if key in value), None)
        return _text(value[key]) if key else json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str) if value else None
    return str(value)


def _strings(texts: list[str | None]) -> pl.Series:
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    encoded = [None if text is None else text.encode(errors="replace") for text in texts]
    return pl.Series(encoded, dtype=pl.Binary).cast(pl.String)
