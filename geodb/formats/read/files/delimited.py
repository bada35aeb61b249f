"""CSV and its relatives. Polars parses regular blocks, and `csv` those with an odd line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from geodb.formats.read.batch import Chunk, Reject
from geodb.formats.read.columns import HEADER_WITHIN, is_export, match_columns, recognised
from geodb.formats.read.layout import Layout
from geodb.formats.read.streams import TOO_LONG, Block
from geodb.formats.values.cells import unescaped
from geodb.formats.values.limits import MAX_LINE_LENGTH

_DELIMITERS = ",\t;|"
# Bounds how far a quote that is never closed is followed.
_MAX_RECORD_LINES = 1_000
# Wider tables make too large a regular expression.
_MAX_REGULAR_WIDTH = 200


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]
    positions: dict[str, int]


def read_delimited(first: Block, rest: Iterator[Block], layout: Layout) -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    header = _find_header(first, layout)
    body = Block(first.text.split("\n", header.line)[-1], header.line + 1, first.progress)
    unfinished = ""
    for block in chain([body], rest):
        block = Block(unfinished + block.text, block.line - unfinished.count("\n"), block.progress)
        data = block.text.encode()
        if _is_regular(data, header):
            chunk, unfinished = _parse_regular(data, block, header), ""
        else:
            chunk, unfinished = _parse_odd(block, header, is_last=False)
        yield chunk
    if unfinished:
        line = block.line + block.text.count("\n") - unfinished.count("\n")
        yield _parse_odd(Block(unfinished, line, block.progress), header, is_last=True)[0]


def _find_header(block: Block, layout: Layout) -> _Header:
    """The early line that names the most columns, which skips titles and comments above it."""
    lines = block.text[:MAX_LINE_LENGTH].split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
    ]
    filled = [candidate for candidate in candidates if candidate[2]] or candidates
    line, delimiter, names = max(
        filled, key=lambda found: (recognised(found[2], layout), -found[0], len(found[2]))
    )
    return _Header(line, delimiter, names, match_columns(names, layout))


def _is_regular(data: bytes, header: _Header) -> bool:
    """Whether every record is a well-quoted row of the header's width."""
    width = len(header.names)
    if not 1 < width <= _MAX_REGULAR_WIDTH or not data:
        return False
    delimiter = f"\\x{ord(header.delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{delimiter}]*)'
    rows = rf"\A(?:(?:{cell}{delimiter}){{{width - 1}}}{cell}\n)+\z"
    return pl.Series([data]).cast(pl.String).str.contains(rows).item()


def _parse_regular(data: bytes, block: Block, header: _Header) -> Chunk:
    table = pl.read_csv(
        # The first line feed keeps Polars from taking the text for a compressed file.
        b"\n" + data,
        skip_lines=1,
        has_header=False,
        separator=header.delimiter,
        schema={str(at): pl.String for at in range(len(header.names))},
    ).rechunk()
    line = pl.int_range(pl.len(), dtype=pl.Int64) + block.line
    if table.height != data.count(b"\n"):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    fields = {field: pl.col(str(at)) for field, at in header.positions.items()}
    return _chunk(table.select(line=line, **fields), [], block, header)


def _parse_odd(block: Block, header: _Header, is_last: bool) -> tuple[Chunk, str]:
    """The block's rows, and the text of a last record that may go on in the next block."""
    lines, width = block.lines(), len(header.names)
    rows, rejects, at = [], [], 0
    while at < len(lines):
        if len(lines[at]) > MAX_LINE_LENGTH:
            rejects.append((block.line + at, TOO_LONG, lines[at]))
            at += 1
            continue
        cells, span = _record(lines, at, header.delimiter)
        if cells is None and at + span == len(lines) and not is_last:
            break
        if cells is None or (span > 1 and len(cells) != width):
            # A stray quote must not swallow the rows below it.
            cells, span = _unquoted(lines[at], header), 1
        if cells is None:
            rejects.append((block.line + at, "a quote is not closed", lines[at]))
        elif len(cells) >= width and not "".join(cells[width:]).strip():
            rows.append([block.line + at, *(cells[i] for i in header.positions.values())])
        elif "".join(cells).strip():
            reason = f"{'more' if len(cells) > width else 'fewer'} cells than the header"
            rejects.append((block.line + at, reason, lines[at]))
        at += span
    schema = {"line": pl.Int64} | dict.fromkeys(header.positions, pl.String)
    table = pl.DataFrame(rows, schema=schema, orient="row")
    return _chunk(table, rejects, block, header), "".join(f"{line}\n" for line in lines[at:])


def _record(lines: list[str], at: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The cells of the record at `lines[at]` (None if badly quoted), and the lines it took."""
    if '"' not in lines[at]:
        return lines[at].split(delimiter), 1
    following = (f"{lines[i]}\n" for i in range(at, min(at + _MAX_RECORD_LINES, len(lines))))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num


def _unquoted(line: str, header: _Header) -> list[str] | None:
    """Some programs never quote, so that a title such as `"Joy" at dusk` stands bare."""
    cells = line.split(header.delimiter)
    balanced = header.delimiter == "\t" or not any(cell.count('"') % 2 for cell in cells)
    if not balanced or len(cells) != len(header.names):
        return None
    return [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in cells]


def _chunk(table: pl.DataFrame, rejects: list[Reject], block: Block, header: _Header) -> Chunk:
    # Files joined end to end repeat their header.
    repeats = [
        pl.col(field).str.strip_prefix("\ufeff").eq_missing(header.names[at])
        for field, at in header.positions.items()
    ]
    if table.select(repeats[0].any()).item():
        table = table.filter(~pl.all_horizontal(repeats))
    if is_export(header.names):
        table = unescaped(table)
    return Chunk(table, rejects, block.progress, partial(_originals, block, header), header.names)


def _originals(block: Block, header: _Header, numbers: list[int]) -> list[str]:
    lines = block.lines()
    starts = [number - block.line for number in numbers]
    records = [_record(lines, at, header.delimiter) for at in starts]
    return [
        "\n".join(lines[at : at + (span if cells else 1)])
        for at, (cells, span) in zip(starts, records, strict=True)
    ]
