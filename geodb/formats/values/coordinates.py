"""Longitudes and latitudes in degrees, from the ways in which people write them."""

import numpy as np
import polars as pl
import shapely

from geodb.formats.values import xmp
from geodb.formats.values.cells import as_number, as_value

_NUMBER = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = (
    rf"(?i)^(?<before>[-+NSEW])?\s*(?<degrees>{_NUMBER})\s*(?:°|º|deg)?"
    rf"(?:[\s:]*(?<minutes>[0-5]?\d(?:[.,]\d+)?)\s*['′’]?"
    rf"(?:[\s:]*(?<seconds>(?:[0-5]?\d|60)(?:[.,]\d+)?)\s*(?:[\"″”]|'')?)?)?\s*(?<after>[NSEW])?$"
)
# Within about 10 m of 0,0 lie only the placeholders of programs that had no position.
_NULL_ISLAND = 1e-4
_SIDES_WITH_O = {"OUEST": "W", "OESTE": "W", "OVEST": "W", "OST": "E", "OOST": "E"}
# No point is longer, and GEOS overflows its stack on a geometry that is nested deep enough.
MAX_POINT_LENGTH = 1_000


def parse_degrees(text: pl.Series, hemispheres: str) -> pl.Series:
    """Decimal or sexagesimal degrees; `hemispheres` is "NS" or "EW". Null if unreadable."""
    degrees = as_number(text)
    others = (text.is_not_null() & degrees.is_null()).arg_true()
    if others.is_empty():
        return degrees
    return degrees.scatter(others, _sexagesimal(text.gather(others), hemispheres))


def _sexagesimal(text: pl.Series, hemispheres: str) -> pl.Series:
    spaced = (
        text.str.replace("−", "-")
        # XMP's `33,27.5S`, and EXIF's three numbers as Python's libraries print them.
        .str.replace(r"^(\d+),(\d+\.\d+[NSEW])$", "${1} ${2}")
        .str.replace(r"^[\[(](\d+)(?:\.0)?, ([\d.]+), ([\d.]+)[\])]$", "${1} ${2} ${3}")
    )
    parts = spaced.str.extract_groups(_SEXAGESIMAL).struct.unnest()
    degrees, minutes, seconds = (as_number(parts[n]) for n in ("degrees", "minutes", "seconds"))
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    side = (parts["before"].fill_null("") + parts["after"].fill_null("")).str.to_uppercase()
    positive, negative = hemispheres[0], hemispheres[1]
    signs = {"": 1, "+": 1, positive: 1, "-": -1, negative: -1, f"-{negative}": -1}
    sign = side.replace_strict(signs, default=None, return_dtype=pl.Float64)
    # `45.123.456` is a number that a spreadsheet has mangled, not degrees and minutes.
    whole = parts["minutes"].is_null() | ~parts["degrees"].str.contains("[.,]")
    return pl.select(pl.when(whole).then(size * sign)).to_series()


def in_hemisphere(degrees: pl.Series, sides: pl.Series, hemispheres: str) -> pl.Series:
    """Negative where either the number or its hemisphere says so; null if that is unreadable.

    A positive number says nothing: ExifTool even prints one with N beside a hemisphere of S.
    """
    if not sides.count():
        return degrees
    side = sides.str.to_uppercase().replace(_SIDES_WITH_O)
    # One column may serve both axes, as in SW.
    negative = side.str.contains(f"^(?:[NS]?{hemispheres[1]}|-1$)")
    # O is east in German, and west in French and Spanish.
    readable = side.str.contains(r"^(?:[NSEW+\d]|UNKNOWN)").fill_null(True)
    signed = pl.when(negative).then(-degrees.abs()).when(readable).then(degrees)
    return pl.select(signed).to_series()


def is_estimate(
    located: pl.Series, protocol: pl.Series, lon: pl.Series, lat: pl.Series
) -> pl.Series:
    """Whether a point is geodb's own, by its `located` column or else by how it was found."""
    ours = protocol.str.contains(r"\bgeodb\b|(?i:by geodb\b)")
    # A sidecar's mark says where the estimate was, and a point that has left it is a person's.
    marked = (protocol.str.contains("by geodb at ") & (lon + lat).is_not_null()).arg_true()
    if not marked.is_empty():
        still = [xmp.is_marked((lon[at], lat[at]), [protocol[at]], xmp.ESTIMATED) for at in marked]
        ours = ours.scatter(marked, still)
    status = located.str.to_lowercase()
    return (status.eq_missing("estimated") | (ours & status.ne_missing("known"))).fill_null(False)


def is_placeholder(lon: pl.Series, lat: pl.Series) -> pl.Series:
    return (lon.abs() < _NULL_ISLAND) & (lat.abs() < _NULL_ISLAND)


# A coordinate such as 1e999 is refused later, as out of range.
@np.errstate(over="ignore")
def split_points(points: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Longitude and latitude, as text, from WKB, WKT, GeoJSON or `latitude, longitude`.

    What is not a point is returned as its own longitude and latitude, to be refused as a number.
    """
    if points.dtype == pl.Binary:
        points = points.bin.encode("hex")
    text = as_value(points)
    text = text.scatter((text.str.len_bytes() > MAX_POINT_LENGTH).arg_true(), "too long")
    values = text.str.replace(r"(?i)^SRID=4326;", "").to_numpy()
    is_hex = text.str.contains("^0[01][0-9a-fA-F]+$").fill_null(False).to_numpy()
    shapes = np.empty(len(text), dtype=object)
    shapes[is_hex] = shapely.from_wkb(values[is_hex], on_invalid="ignore")
    shapes[~is_hex] = shapely.from_wkt(values[~is_hex], on_invalid="ignore")
    is_json = text.str.starts_with("{").fill_null(False).to_numpy()
    shapes[is_json] = shapely.from_geojson(values[is_json], on_invalid="ignore")
    single = shapely.get_num_geometries(shapes) == 1
    shapes[single] = shapely.get_geometry(shapes[single], 0)
    empty = pl.Series(shapely.is_empty(shapes))
    shapes[empty.to_numpy()] = None
    # ExifTool's -n puts only a space between the two.
    listed = text.str.replace(r"^(-?\d+(?:\.\d+)?) (-?\d+(?:\.\d+)?)$", "${1},${2}")
    pair = listed.str.extract_groups(r"^\(?([^,;()\[{]+)[,;]([^,;()]+)\)?$").struct.unnest()

    def axis(values: np.ndarray, written: pl.Series) -> pl.Series:
        number = pl.Series(values).fill_nan(None).cast(pl.String)
        either = pl.coalesce(number, written.str.strip_chars(), text)
        return pl.select(pl.when(~empty).then(either)).to_series()

    return axis(shapely.get_x(shapes), pair["2"]), axis(shapely.get_y(shapes), pair["1"])
