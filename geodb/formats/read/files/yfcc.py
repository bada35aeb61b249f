"""YFCC100M: tab-separated with 25 or 23 columns and no header, its text percent-encoded."""

import binascii
import re
from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from geodb.formats.read.batch import Chunk
from geodb.formats.read.streams import TOO_LONG, Block
from geodb.formats.values.cells import as_number, as_text, blank
from geodb.formats.values.limits import MAX_LINE_LENGTH
from geodb.formats.values.markup import plain_column

_POSITIONS = {
    23: {"ref": 0, "owner": 1, "taken": 3, "title": 6, "caption": 7, "tags": 8}
    | {"lon": 10, "lat": 11, "accuracy": 12, "url": 13, "camera": 5},
    25: {"ref": 1, "owner": 3, "taken": 5, "title": 8, "caption": 9, "tags": 10}
    | {"lon": 12, "lat": 13, "accuracy": 14, "url": 15, "camera": 7},
}
# The columns by which the SQLite form is known.
SQLITE_COLUMNS = frozenset({"photoid", "uid", "usertags"})
# Control characters that stand between rows and between tags while a column is decoded.
_ROW, _TAG = "\x1f", "\x1e"


def yfcc_width(block: Block) -> int | None:
    """The number of columns if the block is YFCC100M, else None."""
    for line in block.text[:MAX_LINE_LENGTH].split("\n", 10)[:10]:
        cells = line.split("\t")
        at = _POSITIONS.get(len(cells))
        if at and re.fullmatch(r"\d+@N\d+", cells[at["owner"]]) and "://" in cells[at["url"]]:
            return len(cells)
    return None


def read_yfcc(blocks: Iterable[Block], width: int) -> Iterator[Chunk]:
    fields = {name: pl.col("cells").list.get(at) for name, at in _POSITIONS[width].items()}
    reason = (
        pl.when(pl.col("text").str.len_chars() > MAX_LINE_LENGTH)
        .then(pl.lit(TOO_LONG))
        .when(pl.col("cells").list.len() != width)
        .then(pl.lit(f"not {width} columns"))
    )
    for block in blocks:
        lines = pl.DataFrame({"text": block.lines()}).with_columns(
            line=pl.int_range(pl.len(), dtype=pl.Int64) + block.line,
            cells=pl.col("text").str.split("\t"),
        )
        checked = lines.with_columns(reason=reason)
        cells = checked.filter(pl.col("reason").is_null()).select("line", **fields)
        bad = checked.filter(pl.col("reason").is_not_null(), pl.col("text").str.contains(r"\S"))
        rejects = bad.select("line", "reason", "text").rows()
        yield Chunk(decode_yfcc(cells), rejects, block.progress, partial(_originals, block))


def decode_yfcc(cells: pl.DataFrame) -> pl.DataFrame:
    """Plain text, lists of tags, and no location for the placeholder -1,-1."""
    if "lon" in cells.columns:
        lon, lat = cells["lon"].cast(pl.String), cells["lat"].cast(pl.String)
        nowhere = (as_number(lon) == -1) & (as_number(lat) == -1)
        cells = cells.with_columns(blank(lon, nowhere), blank(lat, nowhere))
    texts = [plain_column(_unquote(cells[name])) for name in ("title", "caption") if name in cells]
    texts += [_unquote(cells["camera"])] if "camera" in cells else []
    # Only a comma that was not encoded separates tags.
    tags = _unquote(as_text(cells["tags"]), comma=_TAG).str.split(_TAG)
    return cells.with_columns(*texts, tags)


def _unquote(column: pl.Series, comma: str = ",") -> pl.Series:
    """`urllib.parse.unquote_plus` for a column, by way of the quoted-printable decoder in C."""
    text = column.cast(pl.String).str.replace_all("[\x1e\x1f]|%1[EeFf]", " ")
    text = text.str.replace_many(["+", ","], [" ", comma])
    encoded = text.str.contains("%", literal=True).arg_true()
    if encoded.is_empty():
        return text
    joined = text.gather(encoded).str.join(_ROW)
    printable = joined.str.replace_all("=", "=3D", literal=True)
    if joined.str.contains("%[0-9A-Fa-f]?(?:[^0-9A-Fa-f]|$)").item():
        printable = printable.str.replace_all("%([0-9A-Fa-f]{2})", "=$1")
    else:
        printable = printable.str.replace_all("%", "=", literal=True)
    decoded = binascii.a2b_qp(printable.item().encode()).decode(errors="replace")
    return text.scatter(encoded, pl.Series(decoded.split(_ROW)))


def _originals(block: Block, numbers: list[int]) -> list[str]:
    lines = block.lines()
    return [lines[number - block.line] for number in numbers]
