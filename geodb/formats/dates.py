"""When a photo was taken, by the local clock: a time zone is dropped, not applied."""

from datetime import datetime

import polars as pl

from geodb.errors import InputError
from geodb.formats.cells import as_value, blank

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NUMERIC = r"^(?<first>[0-9]{1,2})(?<mark>[-/.]) ?(?<second>[0-9]{1,2})[-/.] ?(?<year>\d{4}|\d\d)\b"
_CLOCK = (
    r"(?i)(?:,? at |,? +|T)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?<half>[ap])?(?:\.?m\.?)?\s*(?:Z|UTC|GMT|[A-Z]{2,3}T)?\s*(?:[-+]\d\d?(?::?\d\d)?)?$"
)
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?<month>[a-z]{3})[a-z]*\.?"
_SPELLINGS = (
    r"^(?<year>\d{4})(?:[-/.:年](?<month>\d\d?)(?:[-/.:月](?<day>\d\d?)日?)?)?$",
    r"^(?<year>[12]\d{3})(?<month>\d\d)(?<day>\d\d)$",
    rf"^(?:{_DAY}\.?[- /])?{_MONTH_NAME},?[- /](?<year>\d{{4}})$",
    rf"^{_DAY}[- /]{_MONTH_NAME}[- /](?<year>\d\d)$",
    rf"^{_MONTH_NAME} {_DAY},? (?<year>\d{{4}})$",
)
_DAY_FIRST = r"^(?<day>\d\d?)[-/.] ?(?<month>\d\d?)[-/.] ?(?<year>\d{4}|\d\d)$"
_MONTH_FIRST = r"^(?<month>\d\d?)[-/.] ?(?<day>\d\d?)[-/.] ?(?<year>\d{4}|\d\d)$"
_SPREADSHEET_DAYS_AT_1970 = 25_569


def date_text(column: pl.Series) -> pl.Series:
    """Null where there is no date, which cameras and MySQL write as zeros."""
    if column.dtype == pl.Datetime:
        column = column.dt.replace_time_zone(None).dt.to_string("%Y-%m-%d %H:%M:%S")
    text = as_value(column)
    return blank(text, text.str.contains("^(?:0000|[ :0]+$)"))


def find_day_first(text: pl.Series) -> bool | None:
    """Whether 01/02/2024 is in February, going by the other dates. None if none is like it."""
    numeric = text.filter(text.str.contains(_NUMERIC))
    if numeric.is_empty():
        return None
    parts = numeric.str.extract_groups(_NUMERIC).struct.unnest()
    first, second = parts["first"].cast(pl.Int32), parts["second"].cast(pl.Int32)
    if (first > 12).any() != (second > 12).any():
        return (first > 12).any()
    doubtful = numeric.filter(first != second)
    if doubtful.is_empty():
        return None
    if (parts["mark"] == ".").all() and not (second > 12).any():
        return True
    raise InputError(
        f"Cannot tell whether dates such as {doubtful[0]!r} start with the day or the month.",
        "Say whether the day comes first, or write dates as 2024-12-31.",
    )


def parse_dates(text: pl.Series, day_first: bool | None) -> pl.Series:
    """Null where the text is not a date. A year or a month alone stands for its first day."""
    iso = blank(text, ~text.str.contains(r"^\d{4}-\d\d-\d\d(?: \d\d:\d\d:[0-5]\d(?:\.0+)?)?$"))
    taken = (
        (iso + " 00:00:00")
        .str.head(19)
        .str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    )
    others = (text.is_not_null() & taken.is_null()).arg_true()
    if others.is_empty():
        return taken
    return taken.scatter(others, _parse_any(text.gather(others), day_first))


def _parse_any(text: pl.Series, day_first: bool | None) -> pl.Series:
    text = text.str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_prefix("'")
    days = text.str.replace(_CLOCK, "").str.to_lowercase()
    days = days.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    # Flickr writes a month or a day that is not known as 00.
    days = days.str.replace(r"^(\d{4})(?:[-:]00[-:]\d\d|([-:]\d\d)[-:]00)$", "${1}${2}")
    midnight = pl.Series([None] * len(text), dtype=pl.Datetime("us"))
    for spelling in (*_SPELLINGS, _DAY_FIRST if day_first else _MONTH_FIRST):
        if days.str.contains(spelling).any():
            midnight = midnight.fill_null(_day(days.str.extract_groups(spelling).struct.unnest()))
    clock = text.str.extract_groups(_CLOCK).struct.unnest()
    return (midnight + _since_midnight(clock)).fill_null(_counted(text))


def _day(parts: pl.DataFrame) -> pl.Series:
    year = pl.col("year").cast(pl.Int32, strict=False)
    this_year = datetime.now().year
    # No photo is from the future, which settles the century of a two-digit year.
    full_year = pl.when(pl.col("year").str.len_chars() == 2).then(
        this_year - (this_year - year) % 100
    )
    month = pl.col("month").replace(_MONTHS, [str(n) for n in range(1, 13)]).fill_null("1")
    iso = pl.format("{}-{}-{}", full_year.otherwise(year), month, pl.col("day").fill_null("1"))
    return parts.select(iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)).to_series()


def _since_midnight(clock: pl.DataFrame) -> pl.Series:
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second")
    )
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    elapsed = pl.duration(hours=hours, minutes=minute, seconds=second, time_unit="us")
    return clock.select(pl.when(hour < 24, minute < 60, second <= 60).then(elapsed)).to_series()


def _counted(text: pl.Series) -> pl.Series:
    """Days as spreadsheets count them, and Unix seconds or milliseconds, told apart by size."""
    digits = text.str.extract(r"^(\d+)(?:[.,]\d+)?$").str.len_chars()
    count = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = (
        pl.when(digits == 5)
        .then((count - _SPREADSHEET_DAYS_AT_1970) * 86_400)
        .when(digits.is_in([9, 10]))
        .then(count)
        .when(digits.is_in([12, 13]))
        .then(count / 1000)
    )
    microseconds = seconds.round().cast(pl.Int64) * 1_000_000
    return pl.select(microseconds.cast(pl.Datetime("us"))).to_series()
