"""Estimated positions as XMP sidecars, beside originals that are never opened."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.dom import minidom

import polars as pl

from geodb.errors import InputError
from geodb.formats import xmp
from geodb.formats.atomic import replacing
from geodb.formats.folders import PHOTO_SUFFIXES

_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{xmp.RDF}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


@dataclass(frozen=True)
class SidecarReport:
    written: int
    # How many photos were left out, by reason.
    skipped: dict[str, int]


def write_sidecars(batches: Iterable[pl.DataFrame], max_radius_m: float) -> SidecarReport:
    """Write the estimates within `max_radius_m` for photos that were read from a folder."""
    if not max_radius_m > 0:
        raise InputError(f"The largest radius is {max_radius_m}.", "Give metres above 0.")
    stems = lru_cache(maxsize=256)(_stems)
    outcomes = Counter(
        _write(photo, max_radius_m, stems)
        for batch in batches
        for photo in batch.iter_rows(named=True)
    )
    return SidecarReport(outcomes.pop("", 0), dict(outcomes))


def _write(photo: dict[str, Any], max_radius_m: float, stems: Callable[[Path], Counter]) -> str:
    """Why the photo gets no sidecar; empty if it got one."""
    if photo["located"] != "estimated" or photo["lon"] is None:
        return "no estimate"
    if photo["radius_m"] is None or not photo["radius_m"] <= max_radius_m:
        return "the radius is too large"
    original = _original(photo["url"], photo["ref"])
    if original is None:
        return "not read from a folder"
    if not original.is_file():
        return "the original is no longer there"
    properties = _properties(photo)
    try:
        names = xmp.sidecar_names(original)
        existing = {name: xmp.parse(name.read_bytes()) for name in names if name.is_file()}
        if any(_has_other_position(document, properties) for document in existing.values()):
            return "the sidecar has a position that is not ours"
        # `a.xmp` may belong to both `a.jpg` and `a.nef`, and this estimate is for one of them.
        shared = stems(original.parent)[original.stem] > 1
        own = [name for name in existing if not shared or name.stem == original.name]
    except (OSError, ValueError):
        return "the sidecar cannot be read"
    target = own[0] if own else names[0]
    document = existing.get(target) or xmp.parse(_EMPTY)
    _set(document, properties)
    with replacing(target) as draft:
        draft.write_bytes("\n".join(node.toxml() for node in document.childNodes).encode() + b"\n")
    return ""


def _original(url: str | None, ref: str) -> Path | None:
    """A url can come from anyone's CSV file, so it must be as the folder reader makes it."""
    if not url or not url.startswith("file:///"):
        return None
    path = Path(unquote(urlsplit(url).path, errors="surrogateescape"))
    is_photo = path.suffix.lower() in {*PHOTO_SUFFIXES, ".xmp"}
    return path if is_photo and path.as_posix().endswith(f"/{ref}") else None


def _stems(folder: Path) -> Counter[str]:
    return Counter(file.stem for file in folder.iterdir() if file.suffix.lower() in PHOTO_SUFFIXES)


def _properties(photo: dict[str, Any]) -> dict[str, str]:
    mark = xmp.mark(photo["lon"], photo["lat"])
    return {
        "exif:GPSLatitude": xmp.coordinate(photo["lat"], "NS"),
        "exif:GPSLongitude": xmp.coordinate(photo["lon"], "EW"),
        "exif:GPSHPositioningError": f"{max(1, round(photo['radius_m']))}/1",
        # Twice, because some programs drop namespaces that they do not know, and others GPS notes.
        "exif:GPSProcessingMethod": mark,
        "geodb:Estimate": mark,
    }


def _has_other_position(document: minidom.Document, properties: dict[str, str]) -> bool:
    if not any(xmp.values(document, name) for name in properties):
        return False
    place = xmp.position(document)
    return place is None or not xmp.is_estimate(place, xmp.marks(document))


def _set(document: minidom.Document, properties: dict[str, str]) -> None:
    """Put `properties` in a description of their own, in place of any earlier values."""
    for name in properties:
        for node in xmp.nodes(document, name):
            if isinstance(node, minidom.Attr) and node.ownerElement:
                node.ownerElement.removeAttributeNode(node)
            elif isinstance(node, minidom.Element) and node.parentNode:
                node.parentNode.removeChild(node)
    description = _own_description(document)
    for name, value in properties.items():
        prefix = name.split(":")[0]
        description.setAttribute(f"xmlns:{prefix}", xmp.NAMESPACES[prefix])
        description.setAttributeNS(xmp.NAMESPACES[prefix], name, value)


def _own_description(document: minidom.Document) -> minidom.Element:
    others = xmp.descriptions(document)
    for description in others:
        if description.getAttribute("xmlns:geodb") == xmp.NAMESPACES["geodb"]:
            return description
    description = document.createElementNS(xmp.RDF, "rdf:Description")
    description.setAttribute("xmlns:rdf", xmp.RDF)
    # All the descriptions of a packet must be about the same thing.
    about = others[0].getAttributeNS(xmp.RDF, "about") if others else ""
    description.setAttributeNS(xmp.RDF, "rdf:about", about)
    document.getElementsByTagNameNS(xmp.RDF, "RDF")[0].appendChild(description)
    return description
