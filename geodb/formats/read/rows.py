"""The checks and conversions that the rows of every format go through."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from geodb.formats.read.batch import PHOTO_SCHEMA, REJECT_SCHEMA, Batch, Chunk
from geodb.formats.read.columns import is_export
from geodb.formats.read.fields import Fields
from geodb.formats.read.layout import FIELDS, LISTS, Layout
from geodb.formats.read.people import set_apart
from geodb.formats.read.refs import ContentRefs
from geodb.formats.read.sanity import refuse_swapped
from geodb.formats.values import limits
from geodb.formats.values.cells import as_number, blank
from geodb.formats.values.coordinates import (
    in_hemisphere,
    is_estimate,
    is_placeholder,
    parse_degrees,
)
from geodb.formats.values.dates import find_day_first, parse_dates
from geodb.formats.values.tags import tidy_tags

# Flickr's accuracy, where 0 is none.
_LEVELS = [float(level) for level in range(17)]
_TEXTS = ("ref", "owner", "title", "caption", "url")
# What a source's column fills, beside the field of its own name.
_FILLS = {
    "point": ("lon", "lat"),
    "taken": ("taken_precision", "taken_offset"),
    "hierarchy": ("tags", "people"),
    "make": ("camera",),
}
_DATE_SHOWN = 100
_PIECE_BYTES = 8_000_000


def check_rows(chunks: Iterable[Chunk], layout: Layout) -> Iterator[Batch]:
    refs, cleaner = ContentRefs(), Fields(layout)
    # Someone who names both columns has said which is which.
    by_towns = not layout.columns.keys() >= {"lon", "lat"}
    for chunk in chain.from_iterable(map(_pieces, chunks)):
        fields = frozenset(chunk.cells.columns).intersection(FIELDS)
        fields = fields.union(*(_FILLS.get(name, ()) for name in chunk.cells.columns))
        cells = cleaner.of(chunk)
        layout = _settle(layout, cells)
        if "accuracy" in layout.columns and not layout.named("accuracy"):
            fields -= {"accuracy"}
            cells = cells.with_columns(accuracy=pl.lit(None, pl.String))
        cells, photos = _without_estimates(cells, _convert(cells, layout))
        if not chunk.people_apart and not is_export(chunk.names):
            photos = photos.with_columns(*set_apart(*photos.select("tags", "hierarchy", "people")))
        if photos["people"].list.len().sum():
            fields |= {"people"}
        refuse_swapped(photos["lon"], photos["lat"], by_towns)
        by_towns = by_towns and not photos["lon"].count()
        reasons = _reasons(cells, photos, by_point="point" in chunk.cells)
        rejects = _rejects(chunk, cells["line"], reasons)
        unread = cells["taken"].is_not_null() & photos["taken"].is_null() & reasons.is_null()
        undated = cells.select("line", text=pl.col("taken").str.head(_DATE_SHOWN)).filter(unread)
        good = _name(photos.filter(reasons.is_null()), refs)
        yield Batch(good, rejects, fields, chunk.progress, undated)


def _pieces(chunk: Chunk) -> Iterator[Chunk]:
    """Text can take 20 times its size once split into tags, so long rows go a few at a time."""
    cells = chunk.cells
    rows = max(1, int(cells.height * _PIECE_BYTES / max(1, cells.estimated_size())))
    for start in range(0, max(1, cells.height), rows):
        yield replace(chunk, cells=cells.slice(start, rows), rejects=[] if start else chunk.rejects)


def _settle(layout: Layout, cells: pl.DataFrame) -> Layout:
    """Fill in the options that the user left out, from the first rows that bear on them."""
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
    lists = {name: tidy_tags(cells[name]) for name in LISTS}
    return cells.with_columns(
        *parse_dates(cells["taken"], cells["zone"], layout.day_first),
        **lists,
        keywords=lists["tags"],
        lon=in_hemisphere(parse_degrees(cells["lon"], "EW"), cells["east_west"], "EW"),
        lat=in_hemisphere(parse_degrees(cells["lat"], "NS"), cells["north_south"], "NS"),
        accuracy=as_number(cells["accuracy"]),
    )


def _without_estimates(cells: pl.DataFrame, photos: pl.DataFrame) -> list[pl.DataFrame]:
    if not cells["located"].count() and not cells["protocol"].count():
        return [cells, photos.with_columns(estimate_lon=None, estimate_lat=None)]
    ours = is_estimate(cells["located"], cells["protocol"], photos["lon"], photos["lat"])
    photos = photos.with_columns(pl.when(ours).then(pl.col("lon", "lat")).name.prefix("estimate_"))
    return [
        table.with_columns(blank(table["lon"], ours), blank(table["lat"], ours))
        for table in (cells, photos)
    ]


def _reasons(cells: pl.DataFrame, photos: pl.DataFrame, by_point: bool) -> pl.Series:
    """The first thing wrong with each row, or null."""

    def unread(name: str) -> pl.Expr:
        return pl.col(name).is_null() & cells[name].is_not_null()

    def longer(limit: int, *names: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(names).str.len_chars() > limit)

    lon, lat, tags = pl.col("lon"), pl.col("lat"), pl.col("tags")
    if photos["people"].list.len().sum():
        tags = pl.concat_list("tags", "people")
    texts = (pl.col(_TEXTS), tags.list.join(""))
    faults = {
        f"a cell is longer than {limits.MAX_LINE_LENGTH:,} characters": pl.col("oversized"),
        "a NUL byte": pl.any_horizontal(text.str.contains("\0", literal=True) for text in texts),
        "the location is not a point": unread("lat") & unread("lon") & by_point,
        "the latitude or its hemisphere cannot be read": unread("lat")
        & cells["north_south"].is_not_null(),
        "the longitude or its hemisphere cannot be read": unread("lon")
        & cells["east_west"].is_not_null(),
        "the latitude is not a number": unread("lat"),
        "the longitude is not a number": unread("lon"),
        "only one of latitude and longitude": lon.is_null() != lat.is_null(),
        "the latitude is outside -90 to 90": lat.abs() > 90,
        "the longitude is outside -180 to 180": lon.abs() > 180,
        "the accuracy is not a Flickr level from 1 to 16": unread("accuracy")
        | ~pl.col("accuracy").is_in(_LEVELS),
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
            rows = rows.with_columns(pl.col(pl.String).str.head(limits.MAX_LINE_LENGTH))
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
        # By the keywords as the file lists them, so that knowing who is a person renames no photo.
        names = refs.name(photos[unnamed].with_columns(tags="keywords"))
        photos = photos.with_columns(photos["ref"].scatter(unnamed, names))
    return photos.select(PHOTO_SCHEMA.names()).cast(PHOTO_SCHEMA)
