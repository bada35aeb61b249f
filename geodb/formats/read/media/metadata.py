"""What photos, videos and XMP sidecars say, from the tags that ExifTool finds in them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geodb.formats.read.media import exiftool, subjects
from geodb.formats.read.media.exiftool import Tags, items, texts
from geodb.formats.values import xmp
from geodb.formats.values.xmp import Position

_VIDEO = ("Keys", "ItemList", "UserData")


def _in_video(*names: str) -> list[str]:
    return [f"{group}:{name}" for name in names for group in _VIDEO]


# In order of preference. EXIF's ImageDescription is left out: cameras put their brand in it.
_TEXTS = {
    "title": [
        *("XMP-dc:Title", "XMP-photoshop:Headline", "IFD0:XPTitle", "IPTC:ObjectName"),
        *("IPTC:Headline", "PNG:Title", *_in_video("Title")),
    ],
    "caption": [
        *("XMP-dc:Description", "IPTC:Caption-Abstract", "PNG:Description"),
        *_in_video("Description"),
    ],
    "owner": [
        *("XMP-dc:Creator", "IFD0:Artist", "IPTC:By-line", "PNG:Author"),
        *_in_video("Artist", "Author"),
    ],
}
_CAMERA = {"make": ["*:Make", "*:AndroidMake"], "camera": ["*:Model", "*:AndroidModel"]}
# A date's tag, and those that hold the rest of it. `*` is any group.
_DATES = (
    ("XMP-exif:DateTimeOriginal",),
    ("XMP-photoshop:DateCreated",),
    ("ExifIFD:DateTimeOriginal", "ExifIFD:OffsetTimeOriginal"),
    ("IPTC:DateCreated", "IPTC:TimeCreated"),
    ("Keys:CreationDate",),
    ("*:DateTimeOriginal",),
    ("XMP-xmp:CreateDate",),
    ("ExifIFD:CreateDate", "ExifIFD:OffsetTimeDigitized"),
    ("*:CreateDate",),
)
_MARKS = ("XMP-geodb:Estimate", "XMP-geodb:Accepted", "*:GPSProcessingMethod")
_CREATED_AT = "XMP-iptcExt:LocationCreated"
_GPS = ("GPSLongitude", "GPSLongitudeRef", "GPSLatitude", "GPSLatitudeRef", "GPSStatus")
_TAGS = [
    *(f"{name}*" for names in _TEXTS.values() for name in names),
    *(name for names in (*_DATES, *_CAMERA.values()) for name in names),
    *(*_MARKS, _CREATED_AT, *_GPS, *subjects.TAGS, "MIMEType", "Error", "Warning"),
]


@dataclass(frozen=True)
class Metadata:
    """What one file says. Lists have the most trusted first."""

    texts: dict[str, str | None] = field(default_factory=dict)
    dates: list[str] = field(default_factory=list)
    keywords: list[subjects.Keyword] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    # A coordinate that is missing or malformed is NaN.
    positions: list[Position] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)


def read(files: Iterable[Path]) -> dict[Path, Metadata | None]:
    """None for a file that is damaged, or no photo, video or sidecar at all."""
    # ExifTool is quicker when it need not compare groups.
    names = sorted({name.rpartition(":")[2] for name in _TAGS})
    found = exiftool.read(files, names)
    return {file: _metadata(tags) if _is_sound(tags) else None for file, tags in found.items()}


def merged(sources: list[Metadata]) -> dict[str, Any]:
    """A photo's cells, each from the first source that has it."""
    cells = {name: _first(one.texts.get(name) for one in sources) for name in _TEXTS | _CAMERA}
    tags, people = subjects.tags_and_people(
        _first(source.keywords for source in sources) or [],
        [keyword for source in sources for keyword in source.keywords],
        [name for source in sources for name in source.people],
    )
    lon, lat = _first(known_positions(sources)) or (None, None)
    taken = _taken([date for source in sources for date in source.dates])
    return cells | {"tags": tags, "people": people, "taken": taken, "lon": lon, "lat": lat}


def known_positions(sources: list[Metadata]) -> list[Position]:
    """Without geodb's estimates, and without 0,0, which programs write for no position."""
    return [
        place
        for source in sources
        for place in source.positions
        if math.isfinite(sum(place))
        and not xmp.is_near(place, (0, 0))
        and not xmp.is_marked(place, marks(sources), xmp.ESTIMATED)
    ]


def marks(sources: list[Metadata]) -> list[str]:
    """Of all sources together, since a program may copy a position without its mark."""
    return [mark for source in sources for mark in source.marks]


def _is_sound(tags: Tags) -> bool:
    # ExifTool goes by content, so anything that it knows could have a photo's suffix.
    kind = tags.get("File:MIMEType", "text/")
    if kind == "application/rdf+xml":
        return "XMP format error" not in tags.get("ExifTool:Warning", "")
    return not kind.startswith("text/") and "ExifTool:Error" not in tags


def _metadata(tags: Tags) -> Metadata:
    found = {
        field: _first(text for name in names for text in _texts(tags, name))
        for field, names in (_TEXTS | _CAMERA).items()
    }
    return Metadata(
        found,
        list(filter(None, (_date(tags, *names) for names in _DATES))),
        subjects.keywords(tags),
        subjects.named_people(tags),
        _positions(tags),
        [mark for name in _MARKS for mark in _texts(tags, name)],
    )


def _texts(tags: Tags, name: str) -> list[str]:
    if not name.startswith("*"):
        return texts(tags, name)
    return texts([value for key, value in tags.items() if key.endswith(name[1:])])


def _date(tags: Tags, day: str, *rest: str) -> str | None:
    """As ExifTool spells it, but without a fraction of a second, which only some copies keep."""
    text = _first(_texts(tags, day))
    # A camera whose clock was never set writes zeros or spaces.
    if not text or not text[:4].strip("0: "):
        return None
    more = _first(text for name in rest for text in texts(tags, name)) or ""
    if re.fullmatch(r"[\d: ]+", text) and re.match(r"[-+]?\d\d:\d\d", more):
        text += " " * more[0].isdigit() + more
    return re.sub(r"(?<=:\d\d)\.\d+|[ :]+$", "", text)


def _taken(dates: list[str]) -> str | None:
    """The first, with the offset or the time that its copy in a sidecar may have lost."""
    fuller = [date for date in dates if date.startswith(dates[0])]
    return max(fuller, key=len, default=None)


def _positions(tags: Tags) -> list[Position]:
    """XMP's, which editors write, then the receiver's, then a video's or a maker's own."""
    groups: dict[str, Tags] = {"XMP-exif": {}, "GPS": {}}
    for key, value in tags.items():
        group, _, name = key.partition(":")
        if name in _GPS:
            groups.setdefault(group, {})[name] = value
    # ExifTool composes a video's position, but also repeats a receiver's, with 0 for what it lacks.
    if groups["GPS"]:
        groups.pop("Composite", None)
    # A receiver without a fix says "void", and may repeat where it last was.
    if groups["GPS"].get("GPSStatus") == "V":
        del groups["GPS"]
    return [
        (_degrees(block, "GPSLongitude", "W"), _degrees(block, "GPSLatitude", "S"))
        for block in [*groups.values(), *items(tags, _CREATED_AT)]
        if items(block, "GPSLongitude") or items(block, "GPSLatitude")
    ]


def _degrees(block: Tags, name: str, negative: str) -> float:
    """EXIF keeps the hemisphere apart from the number, and so does Apple's XMP."""
    try:
        degrees = float(_first(texts(block, name)) or "nan")
    except ValueError:
        return math.nan
    side = _first(texts(block, f"{name}Ref")) or ""
    return -abs(degrees) if side.upper().startswith(negative) else degrees


def _first(values: Iterable[Any]) -> Any:
    return next(filter(None, values), None)
