"""One clean column for each field, from the one or more that a source has for it."""

from dataclasses import dataclass, field

import polars as pl

from geodb.formats.read.batch import Chunk
from geodb.formats.read.columns import field_of, is_exiftool, is_export
from geodb.formats.read.layout import FIELDS, JOINERS, LISTS, Layout
from geodb.formats.values.cells import as_text, as_value
from geodb.formats.values.coordinates import split_points
from geodb.formats.values.dates import date_text
from geodb.formats.values.limits import MAX_LINE_LENGTH, MAX_REF_LENGTH
from geodb.formats.values.tags import find_separator, split_names, split_tags, tag_text, tidy_tags

_CLEANERS = (
    dict.fromkeys(["ref", "title", "caption", "url", "located", "protocol"], as_text)
    | dict.fromkeys(["owner", "lon", "lat", "accuracy", "east_west", "north_south"], as_value)
    | dict.fromkeys(["zone", "camera", "make"], as_value)
    | {"taken": date_text}
)


@dataclass
class Fields:
    """Remembers each column's tag separator, which the first rows that show one settle."""

    layout: Layout
    separators: dict[str, str | None] = field(default_factory=dict)

    def of(self, chunk: Chunk) -> pl.DataFrame:
        """Trimmed text or lists for every field, without the blank rows.

        `oversized` marks the rows that had a cell too long to be worked on.
        """
        cells = _cut(chunk.cells.rechunk())
        if "point" in cells:
            lon, lat = split_points(cells["point"])
            cells = cells.with_columns(lon=lon, lat=lat)
        merged = {}
        for name in (*_CLEANERS, *LISTS):
            keys = [key for key in cells.columns if field_of(key) == name]
            merged[name] = self._merged(name, [self._clean(cells[key], chunk) for key in keys])
        table = cells.select("line", "oversized", **merged)
        filled = pl.any_horizontal("oversized", pl.col(*FIELDS, "hierarchy").is_not_null())
        if "make" in cells or "camera" in cells:
            table = table.with_columns(camera=_camera(pl.col("make"), pl.col("camera")))
        return table.filter(filled)

    def _clean(self, column: pl.Series, chunk: Chunk) -> pl.Series:
        name = field_of(column.name)
        if name not in LISTS:
            return _CLEANERS[name](column)
        if column.dtype.is_nested():
            return column.cast(pl.List(pl.String))
        by_commas = is_export(chunk.names) or is_exiftool(chunk.names)
        # Where a program wrote the list, NA is Namibia.
        text = as_text(column) if by_commas else tag_text(column)
        if name != "tags":
            return split_names(text, marks=";\n" if name == "hierarchy" else ";|\n")
        separator = self.layout.tag_separator or self.separators.get(column.name)
        self.separators[column.name] = separator or ("," if by_commas else find_separator(text))
        return split_tags(text, self.separators[column.name])

    def _merged(self, name: str, columns: list[pl.Series]) -> pl.Expr | pl.Series:
        if not columns:
            return pl.lit(None, pl.List(pl.String) if name in LISTS else pl.String)
        if len(columns) == 1:
            return columns[0]
        first = pl.coalesce(columns)
        if name in LISTS:
            joined = pl.concat_list(map(tidy_tags, columns)).list.unique(maintain_order=True)
        elif name in self.layout.columns:
            joined = pl.concat_str(columns, separator=JOINERS[name], ignore_nulls=True)
        else:
            return first
        return pl.when(first.is_not_null()).then(joined)


def _cut(cells: pl.DataFrame) -> pl.DataFrame:
    """Splitting a cell of 100 MB into tags would take gigabytes."""
    texts = [column for column in cells if column.dtype == pl.String]
    large = [column.name for column in texts if (column.str.len_bytes() > MAX_LINE_LENGTH).any()]
    return cells.with_columns(
        *(pl.col(name).str.head(MAX_LINE_LENGTH) for name in large),
        oversized=pl.any_horizontal(
            False, *(pl.col(name).str.len_chars().fill_null(0) > MAX_LINE_LENGTH for name in large)
        ),
    )


def _camera(make: pl.Expr, model: pl.Expr) -> pl.Expr:
    """The make and the model, unless the model repeats the make, as in Canon's and Nikon's."""
    brand = make.str.extract(r"^(\w+)").str.to_lowercase()
    repeated = model.str.to_lowercase().str.starts_with(brand).fill_null(False)
    both = pl.concat_str(pl.when(~repeated).then(make), model, separator=" ", ignore_nulls=True)
    # EXIF pads its text with NUL bytes.
    return both.str.replace_all("\0", "").str.head(MAX_REF_LENGTH).replace("", None)
