"""A folder of photos: what their EXIF, IPTC and XMP metadata and their sidecars say."""

import math
import os
import re
import struct
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.dom import minidom

from PIL import ExifTags, Image, IptcImagePlugin

from geodb.formats import xmp
from geodb.formats.records import Record

_READABLE = {".jpg", ".jpeg", ".jpe", ".tif", ".tiff"}
_SIDECAR_ONLY = {".arw", ".avif", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".nef", ".orf"} | {
    ".pef", ".png", ".psd", ".raf", ".rw2", ".webp"
}  # fmt: skip
PHOTO_SUFFIXES = _READABLE | _SIDECAR_ONLY
_TEXTS = ("title", "caption", "owner", "taken")
_XMP = {
    "title": ("dc:title", "photoshop:Headline"),
    "caption": ("dc:description",),
    "owner": ("dc:creator",),
    "taken": ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"),
}
_IPTC = {"title": (2, 5), "caption": (2, 120), "owner": (2, 80), "taken": (2, 55)}
_IPTC_KEYWORDS = (2, 25)
# In a damaged file any tag can have any type, and Pillow passes that on.
_DAMAGE = (OSError, ValueError, SyntaxError, TypeError, LookupError, AttributeError, struct.error)


@dataclass(frozen=True)
class _Metadata:
    """What one block of metadata says."""

    texts: dict[str, str | None]
    keywords: list[str]
    position: xmp.Position | None = None
    marks: list[str] = field(default_factory=list)


def list_files(folder: Path) -> list[Path]:
    """Every file below `folder`, without hidden ones and a NAS's thumbnails."""

    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith((".", "@eaDir"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def list_photos(files: list[Path]) -> list[Path]:
    """The originals, and the sidecars that have none."""
    originals = [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]
    claimed = {sidecar for original in originals for sidecar in xmp.sidecar_names(original)}
    alone = [file for file in files if file.suffix.lower() == ".xmp" and file not in claimed]
    return sorted(originals + alone)


def photo_records(folder: Path, photos: list[Path]) -> Iterator[Record]:
    for number, path in enumerate(photos, 1):
        ref = path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()
        try:
            record = _merged(_sources(path)) | {"ref": ref, "url": path.absolute().as_uri()}
        except _Unreadable as error:
            yield number, (str(error), ref), number / len(photos)
        else:
            yield number, record, number / len(photos)


class _Unreadable(Exception):
    """Its message is the reason for rejecting a photo."""


def _sources(path: Path) -> list[_Metadata]:
    """The most recently edited first: sidecars, then the file's own XMP, EXIF and IPTC."""
    sidecars = [file for file in xmp.sidecar_names(path) if file.is_file()]
    try:
        sources = [_from_xmp(xmp.parse(file.read_bytes())) for file in sidecars]
    except (OSError, ValueError):
        raise _Unreadable("the sidecar cannot be read") from None
    if path.suffix.lower() in _READABLE:
        try:
            return sources + _embedded(path)
        except _DAMAGE:
            raise _Unreadable("the photo or its metadata cannot be read") from None
    if not sources:
        raise _Unreadable("not a JPEG or TIFF file, and without a sidecar")
    return sources


def _embedded(path: Path) -> list[_Metadata]:
    # No pixel is decoded, so a panorama of any size is safe.
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=["JPEG", "TIFF"]) as image,
        ):
            packet = image.info.get("xmp")
            packet = packet.encode() if isinstance(packet, str) else packet
            sources = [_from_xmp(xmp.parse(packet))] if packet else []
            iptc = IptcImagePlugin.getiptcinfo(image) or {}
            return [*sources, _from_exif(image.getexif()), _from_iptc(iptc)]
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _merged(sources: list[_Metadata]) -> dict[str, Any]:
    marks = [mark for source in sources for mark in source.marks]
    positions = [source.position for source in sources if source.position]
    lon, lat = next(
        (place for place in positions if any(place) and not xmp.is_estimate(place, marks)),
        (None, None),
    )
    keywords = next((source.keywords for source in sources if source.keywords), [])
    texts = {
        name: next(filter(None, (source.texts.get(name) for source in sources)), None)
        for name in _TEXTS
    }
    tags = dict.fromkeys(level.strip() for keyword in keywords for level in _levels(keyword))
    return texts | {"tags": list(tags), "lon": lon, "lat": lat}


def _levels(keyword: str) -> list[str]:
    """`Places/France/Paris` is three tags, while `b/w` and `9/11/2001` are one each."""
    if "|" in keyword:
        return keyword.split("|")
    levels = keyword.split("/")
    return (
        levels if re.search(r"[^\W\d]{3}|[^\x00-\u2e7f]", levels[0]) and all(levels) else [keyword]
    )


def _from_xmp(document: minidom.Document) -> _Metadata:
    texts = {
        field: next((text for name in names for text in xmp.values(document, name)), None)
        for field, names in _XMP.items()
    }
    keywords = xmp.values(document, "dc:subject") + xmp.values(document, "lr:hierarchicalSubject")
    keywords += [path.replace("/", "|") for path in xmp.values(document, "digiKam:TagsList")]
    return _Metadata(texts, keywords, xmp.position(document), xmp.marks(document))


def _from_iptc(iptc: dict[Any, Any]) -> _Metadata:
    def texts(key: tuple[int, int]) -> list[str]:
        found = iptc.get(key) or []
        return [_decoded(value) for value in (found if isinstance(found, list) else [found])]

    fields = {name: next(iter(texts(key)), None) for name, key in _IPTC.items()}
    return _Metadata(fields, texts(_IPTC_KEYWORDS))


def _from_exif(exif: Image.Exif) -> _Metadata:
    tag, gps = ExifTags.Base, exif.get_ifd(ExifTags.IFD.GPSInfo)

    def windows(key: int) -> str:
        return bytes(exif.get(key, b"")).decode("utf-16-le", "replace").rstrip("\0")

    texts = {
        "title": windows(tag.XPTitle),
        "owner": _decoded(exif.get(tag.Artist)),
        "taken": _decoded(exif.get_ifd(ExifTags.IFD.Exif).get(tag.DateTimeOriginal)),
    }
    keywords = [keyword for keyword in windows(tag.XPKeywords).split(";") if keyword]
    marks = [_decoded(gps.get(ExifTags.GPS.GPSProcessingMethod))]
    return _Metadata(dict(texts), keywords, _gps_position(gps), marks)


def _gps_position(gps: dict[int, Any]) -> xmp.Position | None:
    tag = ExifTags.GPS
    # A receiver without a fix says "void", and may repeat where it last was.
    if gps.get(tag.GPSStatus) == "V" or not {tag.GPSLongitude, tag.GPSLatitude} <= gps.keys():
        return None

    def degrees(size: int, side: int) -> float:
        parts = gps[size] if isinstance(gps[size], tuple) else [gps[size]]
        total = sum(float(part) / 60**at for at, part in enumerate(parts) if not math.isnan(part))
        return -total if _decoded(gps.get(side)).upper() in ("S", "W") else total

    return degrees(tag.GPSLongitude, tag.GPSLongitudeRef), degrees(
        tag.GPSLatitude, tag.GPSLatitudeRef
    )


def _decoded(value: str | bytes | None) -> str:
    """The Metadata Working Group's rule for EXIF and IPTC: UTF-8 if valid, else Windows text."""
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value or b""
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        text = raw.decode("cp1252", "replace")
    return text.replace("\0", " ").strip()
