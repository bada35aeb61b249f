"""When a photo was taken by the local clock, how precisely, and that clock's offset from UTC."""

from datetime import datetime, timedelta

import polars as pl

from geodb.errors import InputError
from geodb.formats.values.cells import as_value, blank

_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:[0-5]\d(?:\.\d+)?)?$"
_NUMERIC = r"^(?<first>[0-9]{1,2})(?<mark>[-/.]) ?(?<second>[0-9]{1,2})[-/.] ?(?<year>\d{4}|\d\d)\b"
_ZONE = (
    r"(?:(?<utc>Z|UTC|GMT)|[A-Z]{2,3}T)?\s*"
    r"(?:(?<sign>[-+])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?)?$"
)
_CLOCK = (
    r"(?i)(?:,? at |,? +|T)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,]\d+)?)?"
    rf"\s*(?<half>[ap])?(?:\.?m\.?)?\s*{_ZONE}"
)
_SPELLINGS = (
    r"^(?<year>\d{4})(?:[-/.:年](?<month>\d\d?)(?:[-/.:月](?<day>\d\d?)日?)?)?$",
    r"^(?<year>[12]\d{3})(?<month>\d\d)(?<day>\d\d)$",
    r"^(?<month>\d\d?)[-/.](?<year>\d{4})$",
)
_DAY_FIRST = r"^(?<day>\d\d?)[-/.] ?(?<month>\d\d?)[-/.] ?(?<year>\d{4}|\d\d)$"
_MONTH_FIRST = r"^(?<month>\d\d?)[-/.] ?(?<day>\d\d?)[-/.] ?(?<year>\d{4}|\d\d)$"
# Cameras and MySQL write zeros, other databases their first or last day, and catalogues a word.
_NO_DATE = (
    r"(?i)^(?:0000|0001-01-01|9999(?:$|-)|[ :0]+$|\W*(?:n\W*d|s\W*[adf]|o\W*[dj]|z\W*d|undated"
    r"|(?:date )?unknown|no date|not dated|[ux]{4})?\W*$)"
)
_SPREADSHEET_DAYS_AT_1970 = 25_569
_DAYS = {"taken": pl.Datetime("us"), "taken_precision": pl.String()}


def date_text(column: pl.Series) -> pl.Series:
    """Null where the source says that there is no date."""
    if isinstance(column.dtype, pl.Datetime):
        column = column.dt.to_string("%Y-%m-%d %H:%M:%S" + "%:z" * bool(column.dtype.time_zone))
    text = as_value(column)
    return blank(text, text.str.contains(_NO_DATE))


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


def parse_dates(text: pl.Series, zones: pl.Series, day_first: bool | None) -> pl.DataFrame:
    """`taken`, `taken_precision` and `taken_offset`, all null where the text is not a date.

    `zones` are offsets such as +02:00, for the times that have none of their own.
    """
    # Reading the usual spelling apart saves a tenth of an import.
    iso = blank(text, ~text.str.contains(_ISO)).str.replace("T", " ", literal=True)
    taken = (
        (iso + " 00:00:00")
        .str.head(19)
        .str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    )
    dates = pl.DataFrame({"taken": taken}).with_columns(
        taken_precision=pl.when(pl.col("taken").is_not_null()).then(pl.lit("1 second")),
        taken_offset=pl.lit(None, pl.String),
    )
    others = (text.is_not_null() & taken.is_null()).arg_true()
    if not others.is_empty():
        found = _parse_any(text.gather(others), day_first)
        dates = pl.DataFrame([column.scatter(others, found[column.name]) for column in dates])
    timed = pl.col("taken_precision").is_in(["1 second", "1 minute"])
    if zones.count():
        offsets = _offsets(zones.str.extract_groups(f"(?i)^{_ZONE}").struct.unnest())
        dates = dates.with_columns(pl.col("taken_offset").fill_null(pl.when(timed).then(offsets)))
    # Databases and spreadsheets pad a day with a time of midnight.
    padded = timed & (pl.col("taken").dt.time() == pl.time(0)) & pl.col("taken_offset").is_null()
    precision = pl.when(padded).then(pl.lit("1 day")).otherwise("taken_precision")
    return dates.with_columns(taken_precision=precision)


def _parse_any(text: pl.Series, day_first: bool | None) -> pl.DataFrame:
    text = (
        text.str.normalize("NFKC")
        .str.replace_all(r"\s+", " ")
        .str.strip_prefix("'")
        # The name of a zone, as Java and JavaScript add it.
        .str.replace(r"(:\d\d[^\s\[]*(?: [-+GU]\S+)?)[ \[](?:\w+/[\w/-]+\]?|\(\D+\)|Uhr)$", "${1}")
        # ISO 8601 without separators, and as a file's name has it.
        .str.replace(r"^([12]\d{7})[T_ ]?(\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}")
        .str.replace(r"^(\d{4}-\d\d-\d\d)[T_ ](\d\d)[-.](\d\d)[-.](\d\d)", "${1} ${2}:${3}:${4}")
        # C's `asctime` has the year last.
        .str.replace(r"^(\D+ \d\d?)( \d\d:\d\d.*)( \d{4})$", "${1}${3}${2}")
        # XML Schema and IPTC may give a day an offset.
        .str.replace(r"^(\d{4}[-:]\d\d[-:]\d\d)(?:Z|[-+]\d\d:\d\d)$", "${1}")
        # A range of times stands for its days.
        .str.replace(r"^([-\d]+)T[^/]*(/[-\d]{10})T.*", "${1}${2}")
    )
    clock = text.str.extract_groups(_CLOCK).struct.unnest()
    days = _parse_days(text.str.replace(_CLOCK, ""), day_first)
    timed = (days["taken_precision"] == "1 day") & clock["hour"].is_not_null()
    unit = pl.when(clock["second"].is_null()).then(pl.lit("1 minute")).otherwise(pl.lit("1 second"))
    dates = days.select(
        taken=pl.col("taken") + pl.when(timed).then(_since_midnight(clock)).otherwise(timedelta()),
        taken_precision=pl.when(timed).then(unit).otherwise("taken_precision"),
        taken_offset=pl.when(timed).then(_offsets(clock)),
    )
    return _either(dates, _counted(text))


def _parse_days(text: pl.Series, day_first: bool | None) -> pl.DataFrame:
    """The start and the precision of dates without a time, each distinct one being read once."""
    distinct = text.unique()
    plain = (
        distinct.str.to_lowercase()
        .str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        # Flickr writes a month or a day that is not known as 00, and pandas a year as 1905.0.
        .str.replace(r"^(\d{4})(?:[-:]00[-:]\d\d|([-:]\d\d)[-:]00|\.0)$", "${1}${2}")
    )
    days = pl.DataFrame(schema=_DAYS).clear(len(plain))
    for spelling in (*_SPELLINGS, _DAY_FIRST if day_first else _MONTH_FIRST):
        if plain.str.contains(spelling).any():
            days = _either(days, _day(plain.str.extract_groups(spelling).struct.unnest()))
    rest = blank(plain, days["taken"].is_not_null() | plain.str.contains(r"^\d*(?:[.,]\d+)?$"))
    if rest.count():
        # Imported late, because its libraries take longer to load than a small file does.
        from geodb.formats.values.periods import read_period

        periods = [(period and read_period(period)) or (None, None) for period in rest]
        found = pl.DataFrame(periods, _DAYS | {"taken": pl.Date()}, orient="row")
        days = _either(days, found.cast(pl.Schema(_DAYS)))
    return days[text.replace_strict(distinct, pl.int_range(len(distinct), eager=True))]


def _either(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """For each row, the first reading that has a date."""
    return pl.select(
        pl.when(first["taken"].is_not_null())
        .then(first[name])
        .when(second["taken"].is_not_null())
        .then(second[name])
        .alias(name)
        for name in first.columns
    )


def _day(parts: pl.DataFrame) -> pl.DataFrame:
    year, month = pl.col("year").cast(pl.Int32, strict=False), pl.col("month")
    day = pl.col("day") if "day" in parts else pl.lit(None, pl.String)
    this_year = datetime.now().year
    # No photo is from the future, which settles the century of a two-digit year.
    full_year = pl.when(pl.col("year").str.len_chars() == 2).then(
        this_year - (this_year - year) % 100
    )
    iso = pl.format("{}-{}-{}", full_year.otherwise(year), month.fill_null("1"), day.fill_null("1"))
    return parts.select(
        taken=iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False),
        taken_precision=pl.when(month.is_null())
        .then(pl.lit("1 year"))
        .when(day.is_null())
        .then(pl.lit("1 month"))
        .otherwise(pl.lit("1 day")),
    )


def _since_midnight(clock: pl.DataFrame) -> pl.Series:
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second")
    )
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    elapsed = pl.duration(hours=hours, minutes=minute, seconds=second, time_unit="us")
    return clock.select(pl.when(hour < 24, minute < 60, second <= 60).then(elapsed)).to_series()


def _offsets(zone: pl.DataFrame) -> pl.Series:
    """Null for a name such as CST, which several zones share."""
    hours, minutes = pl.col("hours").fill_null("0").str.zfill(2), pl.col("minutes").fill_null("00")
    size = pl.format("{}:{}:00", hours, minutes)
    behind = (pl.col("sign") == "-") & (size != "00:00:00")
    offset = pl.when(behind).then("-" + size).otherwise(size)
    given = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
    return zone.select(pl.when(given, hours <= "14", minutes < "60").then(offset)).to_series()


def _counted(text: pl.Series) -> pl.DataFrame:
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
    return pl.select(
        taken=(seconds.round().cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us")),
        taken_precision=pl.lit("1 second"),
        taken_offset=pl.when(digits != 5).then(pl.lit("00:00:00")),
    )
