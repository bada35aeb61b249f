"""Text and numbers from columns of any type, and text that is safe in a spreadsheet."""

import polars as pl

from geodb.errors import InputError

# How databases, R, pandas and spreadsheets spell an empty cell.
_NOTHING = r"(?i)^(?:null|none|na|#?n/a|nan|nat|<na>|-|\\n)$"
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Text
# that has such apostrophes of its own gets one too, so that a reader can always remove one.
_FORMULA = r"('*(?:\s*[-=+@]|[\t\r]))"


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed, with null for an empty cell."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(
            f"The {column.name} column holds {column.dtype}, not text.", "Name another column."
        )
    if column.dtype.is_float():
        # pandas turns whole numbers into floats when one is missing.
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = column.cast(pl.String).str.strip_chars()
    return blank(text, (text == "") | (text == "\\N"))


def as_value(column: pl.Series) -> pl.Series:
    """Like `as_text`, for a column in which a word such as NULL cannot be meant as a word."""
    text = as_text(column)
    return blank(text, text.str.contains(_NOTHING))


def as_number(text: pl.Series) -> pl.Series:
    """Null where the text is not a number. No number read here has thousands to separate."""
    number = text.cast(pl.Float64, strict=False)
    if number.count() < text.count():
        plain = text.str.normalize("NFKC").str.replace_many([",", "−", "–"], [".", "-", "-"])
        number = plain.str.strip_prefix("'").cast(pl.Float64, strict=False)
    return number.fill_nan(None)


def blank(column: pl.Series, where: pl.Series) -> pl.Series:
    if not where.any():
        return column
    return pl.select(pl.when(~where.fill_null(False)).then(column)).to_series().alias(column.name)


def to_csv(table: pl.DataFrame, header: bool) -> bytes:
    """Quoting all text keeps it whole where a spreadsheet also splits at semicolons."""
    safe = table.with_columns(pl.col(pl.String).str.replace(f"^{_FORMULA}", "'$1"))
    return safe.write_csv(include_header=header, quote_style="non_numeric").encode()


def unescaped(table: pl.DataFrame) -> pl.DataFrame:
    """Without the apostrophes that `to_csv` added."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^'{_FORMULA}", "$1"))
