"""Lists of tags from the ways in which a cell can hold them."""

import json
import re

import polars as pl

from geodb.errors import InputError
from geodb.formats.values.cells import as_text, blank

# Stands for a separator when cells are JSON, Python or PostgreSQL arrays.
ARRAY = "[]"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ELEMENT = {
    "{": rf"{_QUOTED}|[^,\s][^,]*",
    # NumPy prints arrays with no commas, so a quoted element ends at its quote.
    "[": rf"{_QUOTED}|'(?:[^'\\]|\\.)*'|[^,\s][^,]*",
}
_IS_ARRAY = r"(?s)^(?:\[.*\]|\{.*\})$"


def tag_text(column: pl.Series) -> pl.Series:
    text = as_text(column)
    return blank(text, text.is_in(["NULL", "NA", "N/A", "#N/A", "NaN"]))


def find_separator(text: pl.Series) -> str | None:
    """The separator that most cells use, or None while no cell shows one."""
    cells = text.drop_nulls()
    if cells.is_empty():
        return None
    if cells.str.contains(_IS_ARRAY).sum() > len(cells) / 2:
        return ARRAY
    # DSpace doubles its bars, so that a value may hold any other mark.
    if cells.str.contains(r"\|\|").any() and not cells.str.contains(r"[^|]\|[^|]").any():
        return "||"
    bare = cells.str.replace_all('"[^"]*"', "x")
    uses = {mark: int(bare.str.contains(mark, literal=True).sum()) for mark in ",;|\n"}
    # `Paris, France; night` is a list of two, so a comma wins only by being commoner.
    best = max(";|\n,", key=uses.__getitem__)
    if best != "|" and bare.str.contains(r"\S--\S").sum() > len(cells) / 2:
        # Subject headings, whose commas and spaces are their own.
        return max("\n;", key=uses.__getitem__)
    if uses["|"] and best == "|" and max(uses[","], uses[";"]) > uses["|"] / 2:
        # Both are common: the bars are inside hierarchical keywords.
        best = max(";,", key=uses.__getitem__)
    spaced = bare.filter(bare.str.contains(" ", literal=True))
    if uses[best] > len(spaced) / 10:
        return best
    return _space_or_none(spaced, len(cells))


def _space_or_none(spaced: pl.Series, cell_count: int) -> str | None:
    """Tell `night paris seine` (three tags) from `Central Park` (one)."""
    if spaced.is_empty():
        return None
    words = spaced.str.count_matches(r"\S+")
    lower_case = spaced.str.to_lowercase() == spaced
    if spaced.str.contains(" #").any() or (words >= 4).sum() > len(spaced) / 4:
        return " "
    if lower_case.all() and len(spaced) > cell_count / 2:
        raise InputError(
            f"Cannot tell whether {spaced[0][:80]!r} is one tag or several.",
            "Give the tag separator: a space for several, or a comma for one.",
        )
    return None


def split_tags(text: pl.Series, separator: str | None) -> pl.Series:
    if separator == ARRAY:
        return _split_arrays(text)
    if separator == " ":
        return _split_words(text)
    if separator in (None, ",") and text.str.contains('"', literal=True).any():
        return _split_quoted(text)
    return text.str.split(separator or ",")


def split_names(text: pl.Series, marks: str) -> pl.Series:
    """Lists whose items have spaces. Commas separate only in a cell with none of `marks`."""
    by_marks = pl.when(text.str.contains(f"[{marks}]"), ~text.str.contains(_IS_ARRAY))
    lists = by_marks.then(text.str.extract_all(f"[^{marks}]+")).otherwise(_split_arrays(text))
    return pl.select(lists).to_series().alias(text.name)


def tidy_tags(lists: pl.Series) -> pl.Series:
    """Trimmed, without empty tags, and an empty list for none."""
    if not lists.count():
        return pl.Series(lists.name, [[]], lists.dtype).new_from_index(0, len(lists))
    tag = pl.element().str.strip_chars()
    return lists.list.eval(tag.replace("", None)).list.drop_nulls().fill_null([])


def _split_quoted(text: pl.Series) -> pl.Series:
    """CSV's way: quotes keep a comma in a tag, and a quote within them is doubled."""
    tag = pl.element().str.strip_suffix(",").str.strip_chars()
    inside = tag.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    tags = text.str.extract_all(r'\s*"(?:[^"]|"")*"\s*(?:,|$)|[^,]+')
    return tags.list.eval(pl.coalesce(inside, tag))


def _split_words(text: pl.Series) -> pl.Series:
    """Flickr's way: spaces separate, and quotes keep a phrase together."""
    words = text.str.extract_all(r'"[^"]*"|\S+')
    return words.list.eval(pl.element().str.strip_chars('"'))


def _split_arrays(text: pl.Series) -> pl.Series:
    cell = pl.col(text.name)
    inside = cell.str.slice(1).str.head(-1)
    elements = (
        pl.when(~cell.str.contains(_IS_ARRAY))
        .then(cell.str.split(","))
        .when(cell.str.starts_with("{"))
        .then(inside.str.extract_all(_ELEMENT["{"]))
        .otherwise(inside.str.extract_all(_ELEMENT["["]))
    )
    element = pl.element().str.strip_chars()
    quoted = element.str.contains(r"""(?s)^(?:".*"|'.*')$""")
    unquoted = (
        pl.when(quoted)
        .then(element.str.slice(1).str.head(-1))
        .when(~element.is_in(["NULL", "null", "None"]))
        .then(element)
    )
    lists = text.to_frame().select(elements.list.eval(unquoted)).to_series()
    flat = lists.list.explode()
    escaped = flat.filter(flat.str.contains("\\", literal=True)).unique()
    if escaped.is_empty():
        return lists
    return lists.list.eval(pl.element().replace({tag: _unescape(tag) for tag in escaped}))


def _unescape(tag: str) -> str:
    def character(escape: re.Match[str]) -> str:
        try:
            return json.loads(f'"{escape[0]}"').encode(errors="replace").decode()
        except ValueError:
            return escape[0][1:]

    return re.sub(r"(?:\\u[0-9a-fA-F]{4})+|\\.", character, tag)
