"""Dates in words, and the periods that catalogues give: `ca. 1900`, `189-?`, `1890-1910`.

The libraries guess at whatever they are given, so each gets only the forms that it reads rightly.
"""

import re
from datetime import date, timedelta
from functools import cache, lru_cache

import edtf
from dateparser.date import DateDataParser
from dateutil.relativedelta import relativedelta

# Every further language slows the refusal of what is not a date.
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "ru"]
_LONGEST = 100
_DAY = timedelta(days=1)
_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)")
# How MARC and its forerunners write digits that are not known: 189-, 18--, 189u, 189?.
_UNKNOWN_DIGITS = re.compile(r"(?<![\d/.-])(1\d\d|20\d|1\d|20)([-u_?]{1,2})(?!\w)")
# Also the first of a range, as in `19th-20th century`.
_CENTURY = re.compile(r"\b([12]\d)(?:st|th)(?:[ -]c(?:ent(?:ury|uries)?)?\b\.?|(?=\D+\d\d\w\w c))")
_DOUBT = re.compile(r"[?~%]|\b(?:circa|ca?|approx\w*|about|around|probably|possibly)(?![a-z])\.?")
_OPEN = re.compile(r"\b(?:not )?(?:before|after|since|pre|post)\b-?|^(?:\.\.|/)|(?:\.\.|/|-)$")
_FILLER = re.compile(r"\b(?:between|from|early|mid|late|the|of)\b-?")
_BETWEEN = re.compile(r"[/;]|\.\.| - |\b(?:to|and|or)\b|(?<=\d{4}),|(?<=[\dsx]{4})- ?(?=[\dx]{4})")
_IN_WORDS = re.compile(r"\d{3}0s|(?:spring|summer|autumn|fall|winter),? \d{4}")
_EDTF = re.compile(r"[12][\dX]{3}(?:-[\dX]{2}){0,2}")

# The first day and the last.
_Span = tuple[date, date]


@lru_cache(maxsize=50_000)
def read_period(text: str) -> tuple[date, str] | None:
    """The start of a period in lower-case text, and how far the truth may be from that."""
    if len(text) > _LONGEST:
        return None
    text = re.sub(r"[\[\]{}()'’]", "", text).replace("–", "-").replace("—", "-")
    text = _CENTURY.sub(lambda century: f"{int(century[1]) - 1}xx", text)
    text = _UNKNOWN_DIGITS.sub(lambda digits: digits[1].ljust(4, "x"), text).strip()
    plain = " ".join(_FILLER.sub("", _OPEN.sub("", _DOUBT.sub("", text))).split()).strip(".,/ ")
    ends = _ends(plain)
    doubtful = bool(_DOUBT.search(text))
    whole = None if re.fullmatch(r"\d{4}-\d\d", plain) and len(ends) > 1 else _span(plain)
    spans = [whole] if whole else [span for end in ends if (span := _span(end))]
    if not whole and len(spans) < len(ends):
        # The years alone still bound "3-5 May 1923", and come near "vers 1900".
        spans = [span for year in _YEAR.findall(plain) if (span := _span(year))]
        if len(ends) == 1 and re.search(r"\d", _YEAR.sub("", plain)):
            return None
        doubtful |= len(ends) == 1
    if not spans:
        return None
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    return first, "100 years" if _OPEN.search(text) else _length(first, last, doubtful)


def _ends(text: str) -> list[str]:
    """The dates of a range or a list, with a shortened last one (`1890-95`) in full."""
    if short := re.fullmatch(r"(\d{4})-(1[3-9]|[2-9]\d)|(\d{4}[-\d]*)/([-\d]{1,5})", text):
        first, last = filter(None, short.groups())
        if first < (last := first[: -len(last)] + last):
            return [first, last]
    one_hyphen = text.count("-") == 1 and re.search("[a-w]", text)
    return [end.strip() for end in (text.split("-") if one_hyphen else _BETWEEN.split(text))]


@lru_cache(maxsize=50_000)
def _span(text: str) -> _Span | None:
    """A day, a month, a season, a year, a decade or a century."""
    code = (edtf.text_to_edtf(text) or "") if _IN_WORDS.fullmatch(text) else text.upper()
    try:
        span = _coded(code) if _EDTF.fullmatch(code) else _with_month_name(text)
    except (ValueError, OverflowError, edtf.EDTFParseException):
        return None
    return span if span and 1000 <= span[0].year <= date.today().year else None


def _coded(code: str) -> _Span:
    if len(code) == 10 and "X" not in code:
        # A range of days is common, and the grammar takes 10 ms.
        return (date.fromisoformat(code),) * 2
    # A year's winter may be at either end of it.
    period = edtf.parse_edtf(re.sub(r"^(....)-24$", r"\1", code))
    return date(*period.lower_strict()[:3]), date(*period.upper_strict()[:3])


def _with_month_name(text: str) -> _Span | None:
    numbers = re.findall(r"\d+", text)
    years = [number for number in numbers if len(number) == 4]
    if (len(numbers), len(years)) not in ((1, 1), (2, 1), (2, 0)):
        return None
    if not re.search(r"[^\W\d]{3}", text):
        return None
    found = _parser().get_date_data(text)
    if not found.date_obj or found.period != ("month", "day")[len(numbers) - 1]:
        return None
    first = found.date_obj.date()
    return first, first if found.period == "day" else first + relativedelta(day=31)


@cache
def _parser() -> DateDataParser:
    settings = {
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["month", "year"],
        "PREFER_DAY_OF_MONTH": "first",
        "PREFER_DATES_FROM": "past",
    }
    return DateDataParser(_LANGUAGES, settings=settings)


def _length(first: date, last: date, doubtful: bool) -> str:
    """As a PostgreSQL interval. Doubt widens a day to a month, that to a year, and that to ten."""
    length = relativedelta(last + _DAY, first)
    if doubtful and length.years < 10:
        return "10 years" if length.years else "1 year" if length.months else "1 month"
    counts = {"year": length.years, "month": length.months, "day": length.days}
    return " ".join(f"{n} {unit}{'s' * (n > 1)}" for unit, n in counts.items() if n)
