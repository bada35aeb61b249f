from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from geodb.errors import InputError
from geodb.formats import read_photos
from tests.formats.reading import read


def dates(*texts, zone=None, **options):
    table = pl.DataFrame({"date": texts}).with_columns(title=pl.lit("t"), utc_offset=pl.lit(zone))
    photos, rejects = read(table, **options)
    assert not rejects
    return photos.select("taken", "taken_precision", "taken_offset").rows()


TIMES = [
    ("2020-02-13 17:05:09.0", "2020-02-13 17:05:09", "1 second", None),
    ("2020-02-13T17:05:09+02:00", "2020-02-13 17:05:09", "1 second", "02:00:00"),
    ("2020:02:13 17:05:09", "2020-02-13 17:05:09", "1 second", None),
    ("2020:02:13 17:05:09.25-0330", "2020-02-13 17:05:09", "1 second", "-03:30:00"),
    ("2020-02-13 17:05Z", "2020-02-13 17:05", "1 minute", "00:00:00"),
    ("20200213T170509.000Z", "2020-02-13 17:05:09", "1 second", "00:00:00"),
    ("2020-02-13 17:05:09 CST", "2020-02-13 17:05:09", "1 second", None),
    ("Thu Feb 13 17:05:09 +0100 2020", "2020-02-13 17:05:09", "1 second", "01:00:00"),
    ("2/13/2020 5:05 PM", "2020-02-13 17:05", "1 minute", None),
    ("13/02/2020 12:05 am", "2020-02-13 00:05", "1 minute", None),
    ("2020-02-13T17:05:09.250000", "2020-02-13 17:05:09", "1 second", None),
    ("2020-02-13T17:05:09+01:00[Europe/Paris]", "2020-02-13 17:05:09", "1 second", "01:00:00"),
    ("2020-02-13 17:05:09 Europe/Paris", "2020-02-13 17:05:09", "1 second", None),
    ("Thu Feb 13 2020 17:05:09 GMT+0100 (CET)", "2020-02-13 17:05:09", "1 second", "01:00:00"),
    ("13.02.2020 17:05 Uhr", "2020-02-13 17:05", "1 minute", None),
    ("20200213_170509", "2020-02-13 17:05:09", "1 second", None),
    ("20200213170509", "2020-02-13 17:05:09", "1 second", None),
    ("2020-02-13 17.05.09", "2020-02-13 17:05:09", "1 second", None),
    ("2020-02-13+01:00", "2020-02-13", "1 day", None),
    ("2020-02-13 00:00:00", "2020-02-13", "1 day", None),
    ("43874.5", "2020-02-13 12:00", "1 second", None),
    ("43874", "2020-02-13", "1 day", None),
    ("1581613509", "2020-02-13 17:05:09", "1 second", "00:00:00"),
]
PERIODS = {
    (
        "2020-02-13",
        "1 day",
    ): "2020-02-13|13.02.2020|20200213|2020年2月13日|13-Feb-20|13 février 2020"
    "|Thursday, February 13th, 2020|13. Februar 2020|[13 Feb. 2020]|13/Feb/2020"
    "|2020-02-13T10:00Z/2020-02-13T11:00Z",
    ("1998-02-13", "1 day"): "13-Feb-98",
    ("1945-05-08", "1 day"): "8 May 45|8th of May 1945|1945 May 8",
    ("1923-05-01", "1 month"): "1923-05|May 1923|May-1923|05/1923|1923-05-00|1923-05-XX|mai 1923",
    ("1923-05-01", "1 year"): "1923-05?|1923-05~|ca. May 1923",
    ("1923-06-01", "3 months"): "Summer 1923|1923-22",
    ("1923-01-01", "1 year"): "1923|[1923]|1923-00-01|1923.0|Winter 1923|3-5 May 1923"
    "|May-June 1923|May 3-5, 1923|early 1923",
    ("1900-01-01", "10 years"): "ca. 1900|c1900|[c. 1900]|Circa 1900|1900?|1900~|vers 1900|um 1900",
    (
        "1890-01-01",
        "10 years",
    ): "189-?|[189-]|189?|189u|189X|1890s|1890's|late 1890s|1890-99",
    ("1800-01-01", "100 years"): "18--|[18--?]|18uu|18XX|19th century|mid-19th century|19th c.",
    ("1800-01-01", "200 years"): "19th-20th century|late 19th to early 20th centuries",
    ("1890-01-01", "21 years"): "1890-1910|1890 – 1910|1890/1910|[between 1890 and 1910]"
    "|1890 to 1910|ca. 1890-1910|[1890..1910]|ca. 1890-ca. 1910|1890, 1910",
    ("1920-01-01", "20 years"): "1920s-1930s",
    ("1920-01-01", "2 years"): "1920-21|1920/21|1920 or 1921",
    ("1998-05-01", "3 days"): "1998-05-01/1998-05-03|1998-05-01/03|1998-05-01 - 1998-05-03",
    ("1900-01-01", "100 years"): "before 1900|after 1900|1900/..|1900-|pre-1900",
}


@pytest.mark.parametrize(("text", "taken", "precision", "offset"), TIMES)
def test_times(text, taken, precision, offset):
    assert dates(text) == [(datetime.fromisoformat(taken), precision, offset)]


@pytest.mark.parametrize(("start", "precision"), PERIODS)
def test_periods(start, precision):
    texts = PERIODS[start, precision].split("|")
    found = dict(zip(texts, dates(*texts), strict=True))
    assert found == dict.fromkeys(texts, (datetime.fromisoformat(start), precision, None))


def test_an_unreadable_date_is_told_and_never_costs_the_photo():
    absent = ["n.d.", "[s.d.]", "o. J.", "Undated", "?", "0000:00:00 00:00:00", None]
    absent += ["0001-01-01T00:00:00", "9999", "9999-12-31"]
    unreadable = ["2020-02-30", "30 Feb 2020", "Box 12", "Feb 13", "2020-02-13 25:00", "no. 4521"]
    [batch] = read_photos(pl.DataFrame({"date": absent + unreadable}).with_columns(title=1))
    assert batch.photos.select("taken", "taken_precision").rows() == [(None, None)] * 16
    assert batch.undated.rows() == list(enumerate(unreadable, len(absent) + 1))


def test_an_offset_from_another_column_or_from_the_type():
    texts = ["2020:02:13 17:05:09", "2020:02:13 17:05:09+09:00", "2020"]
    assert [row[2] for row in dates(*texts, zone="-05:00")] == ["-05:00:00", "09:00:00", None]
    aware = datetime(2020, 7, 1, 12, tzinfo=ZoneInfo("Europe/Oslo"))
    assert dates(aware) == [(datetime(2020, 7, 1, 12), "1 second", "02:00:00")]


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match="01/02/2020"):
        dates("01/02/2020")
    assert dates("01/02/2020", day_first=False)[0][0].month == 1
    assert dates("01/02/2020", "13/02/2020")[0][0].month == 2
    assert dates("01.02.2020")[0][0].month == 2


def test_a_date_column_also_updates_the_precision_and_the_offset():
    [batch] = read_photos(pl.DataFrame({"title": ["t"], "date": ["1905"]}))
    assert batch.fields == {"title", "taken", "taken_precision", "taken_offset"}
