"""The checks and conversions that the rows of every format go through."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from geodb import limits
from geodb.formats.batch import PHOTO_SCHEMA, REJECT_SCHEMA, Batch, Chunk
from geodb.formats.cells import as_number, as_text, as_value, blank
from geodb.formats.coordinates import is_placeholder, parse_degrees, split_points
from geodb.formats.dates import date_text, find_day_first, parse_dates
from geodb.formats.layout import FIELDS, Layout
from geodb.formats.refs import ContentRefs, ref_text
from geodb.formats.sanity import refuse_swapped
from geodb.formats.tags import find_separator, split_tags, tag_text, tidy_tags

# Flickr's accuracy, where 0 is none.
_LEVELS = [float(level) for level in range(17)]
_TEXTS = ("ref", "owner", "title", "caption", "url", "camera")
_CLEANERS = dict.fromkeys(_TEXTS, as_text) | {
    "ref": ref_text,
    "owner": as_value,
    "lon": as_value,
    "lat": as_value,
    "accuracy": as_value,
    "taken": date_text,
    "tags": lambda tags: tags if tags.dtype.is_nested() else tag_text(tags),
    "people": lambda names: names if names.dtype.is_nested() else tag_text(names),
}


def check_rows(chunks: Iterable[Chunk], layout: Layout) -> Iterator[Batch]:
    refs = ContentRefs()
    # Someone who names both columns has said which is which.
    by_towns = not layout.columns.keys() >= {"lon", "lat"}
    for chunk in chunks:
        cells = _with_axes(chunk.cells.rechunk())
        fields = frozenset(cells.columns).intersection(FIELDS)
        cells = _clean(cells)
        layout = _settle(layout, cells)
        if layout.columns.get("accuracy") == "":
            fields -= {"accuracy"}
            cells = cells.with_columns(accuracy=pl.lit(None, pl.String))
        photos = _convert(cells, layout)
        refuse_swapped(photos["lon"], photos["lat"], by_towns)
        by_towns = by_towns and not photos["lon"].count()
        reasons = _reasons(cells, photos)
        rejects = _rejects(chunk, cells["line"], reasons)
        yield Batch(_name(photos.filter(reasons.is_null()), refs), rejects, fields, chunk.progress)


def _with_axes(cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` with the known locations as `lon` and `lat`."""
    if "point" in cells.columns:
        lon, lat = split_points(cells["point"])
        cells = cells.with_columns(lon=lon, lat=lat)
    if "located" in cells.columns and "lon" in cells.columns:
        estimated = as_text(cells["located"]).str.to_lowercase() == "estimated"
        cells = cells.with_columns(blank(cells["lon"], estimated), blank(cells["lat"], estimated))
    return cells


def _clean(cells: pl.DataFrame) -> pl.DataFrame:
    """Every field as trimmed text (tags may be lists already), without the blank rows."""
    present = [name for name in FIELDS if name in cells.columns]
    cleaned = cells.with_columns(
        *(_CLEANERS[name](cells[name]).alias(name) for name in present),
        *(pl.lit(None, pl.String).alias(name) for name in FIELDS if name not in present),
    )
    return cleaned.filter(pl.any_horizontal(pl.col(FIELDS).is_not_null()))


def _settle(layout: Layout, cells: pl.DataFrame) -> Layout:
    """Fill in the options that the user left out, from the first rows that bear on them."""
    if layout.tag_separator is None and cells["tags"].dtype == pl.String:
        layout = replace(layout, tag_separator=find_separator(cells["tags"]))
    if layout.day_first is None:
        layout = replace(layout, day_first=find_day_first(cells["taken"]))
    if "accuracy" not in layout.columns and cells["accuracy"].count():
        # A column of that name may as well hold metres, or words.
        others = cells["accuracy"].count() - as_number(cells["accuracy"]).is_in(_LEVELS).sum()
        are_levels = others <= max(1, cells["accuracy"].count() / 20)
        columns = {**layout.columns, "accuracy": "accuracy" if are_levels else ""}
        layout = replace(layout, columns=columns)
    return layout


def _convert(cells: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    tags = cells["tags"]
    if tags.dtype == pl.String:
        tags = split_tags(tags, layout.tag_separator)
    people = cells["people"]
    if people.dtype == pl.String:
        people = people.str.split(";")
    accuracy = as_number(cells["accuracy"])
    return cells.with_columns(
        tags=tidy_tags(tags),
        people=tidy_tags(people),
        taken_precision=pl.lit(None, pl.String),
        taken_offset=pl.lit(None, pl.String),
        taken=parse_dates(cells["taken"], layout.day_first),
        lon=parse_degrees(cells["lon"], "EW"),
        lat=parse_degrees(cells["lat"], "NS"),
        accuracy=accuracy,
    )


def _reasons(cells: pl.DataFrame, photos: pl.DataFrame) -> pl.Series:
    """The first thing wrong with each row, or null."""

    def unread(name: str) -> pl.Expr:
        return pl.col(name).is_null() & cells[name].is_not_null()

    def longer(limit: int, *names: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(names).str.len_chars() > limit)

    lon, lat, tags = pl.col("lon"), pl.col("lat"), pl.col("tags")
    words = pl.concat_str(pl.col(_TEXTS), tags.list.join(""), ignore_nulls=True)
    faults = {
        "a NUL byte": words.str.contains("\0", literal=True),
        "the location is not a point": unread("lat") & unread("lon") & ("point" in cells),
        "the latitude is not a number": unread("lat"),
        "the longitude is not a number": unread("lon"),
        "only one of latitude and longitude": lon.is_null() != lat.is_null(),
        "the latitude is outside -90 to 90": lat.abs() > 90,
        "the longitude is outside -180 to 180": lon.abs() > 180,
        "the accuracy is not a Flickr level from 1 to 16": unread("accuracy")
        | ~pl.col("accuracy").is_in(_LEVELS),
        "the date cannot be read": unread("taken"),
        "a spreadsheet has rounded the id": pl.col("ref").str.contains(r"^\d[.,]\d+E\+\d+$"),
        f"more than {limits.MAX_TAGS:,} tags": tags.list.len() > limits.MAX_TAGS,
        f"a tag is longer than {limits.MAX_TAG_LENGTH:,} characters": (
            tags.list.eval(pl.element().str.len_chars()).list.max() > limits.MAX_TAG_LENGTH
        ),
        f"the id or owner is longer than {limits.MAX_REF_LENGTH:,} characters": (
            longer(limits.MAX_REF_LENGTH, "ref", "owner")
        ),
        f"the title, caption or url is longer than {limits.MAX_TEXT_LENGTH:,} characters": (
            longer(limits.MAX_TEXT_LENGTH, "title", "caption", "url")
        ),
    }
    found = [pl.when(fault).then(pl.lit(reason)) for reason, fault in faults.items()]
    return photos.select(pl.coalesce(found)).to_series()


def _rejects(chunk: Chunk, lines: pl.Series, reasons: pl.Series) -> pl.DataFrame:
    rejects = list(chunk.rejects)
    if bad := lines.filter(reasons.is_not_null()).to_list():
        if chunk.originals:
            texts = chunk.originals(bad)
        else:
            rows = chunk.cells.filter(pl.col("line").is_in(bad)).drop("line")
            rows = rows.with_columns(pl.col(pl.Binary).bin.encode("hex"))
            texts = [json.dumps(row, ensure_ascii=False, default=str) for row in rows.to_dicts()]
        rejects += zip(bad, reasons.drop_nulls(), texts, strict=True)
    table = pl.DataFrame(rejects, schema=REJECT_SCHEMA, orient="row").sort("line")
    text = pl.col("text").str.head(limits.MAX_LINE_LENGTH)
    return table.with_columns(text.str.replace_all("\0", "\\0", literal=True))


def _name(photos: pl.DataFrame, refs: ContentRefs) -> pl.DataFrame:
    """Good rows in their final form: placeholders removed, and each with a ref."""
    nowhere = is_placeholder(photos["lon"], photos["lat"]) | photos["lon"].is_null()
    photos = photos.with_columns(
        blank(photos["lon"], nowhere),
        blank(photos["lat"], nowhere),
        blank(photos["accuracy"], nowhere | (photos["accuracy"] == 0)),
    )
    unnamed = photos["ref"].is_null().arg_true()
    if not unnamed.is_empty():
        photos = photos.with_columns(photos["ref"].scatter(unnamed, refs.name(photos[unnamed])))
    return photos.select(PHOTO_SCHEMA.names()).cast(PHOTO_SCHEMA)
