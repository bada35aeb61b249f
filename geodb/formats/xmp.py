"""XMP packets, and the mark that tells a position that we estimated from a known one."""

import re
from pathlib import Path
from xml.dom import minidom
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "geodb": "urn:geodb:xmp:1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
_MARK = re.compile(r"ESTIMATED by geodb at (-?\d+\.\d+) (-?\d+\.\d+)")
# Photo managers round a position when they save it again. This is about 10 m.
_SAME_DEGREES = 1e-4

Position = tuple[float, float]


def parse(packet: bytes) -> minidom.Document:
    """Raises ValueError if `packet` is not XMP."""
    if b"<!DOCTYPE" in packet:
        raise ValueError("XMP has no document type")
    try:
        document = minidom.parseString(
            packet.rstrip(b"\0") if packet[:1] == b"<" and packet[1:2] != b"\0" else packet
        )
        if document.getElementsByTagNameNS(RDF, "RDF"):
            return document
    except (ExpatError, LookupError, RecursionError) as error:
        raise ValueError(str(error)) from None
    raise ValueError("no rdf:RDF element")


def descriptions(document: minidom.Document) -> list[minidom.Element]:
    """Those of the photo itself, and not of a face or an ingredient nested in it."""
    return [
        node
        for rdf in document.getElementsByTagNameNS(RDF, "RDF")
        for node in rdf.childNodes
        if isinstance(node, minidom.Element)
    ]


def nodes(document: minidom.Document, name: str) -> list[minidom.Attr | minidom.Element]:
    """Where a property such as `dc:title` is written, as an attribute or as an element."""
    prefix, local = name.split(":")
    return [
        node
        for description in descriptions(document)
        for node in (*description.attributes.values(), *description.childNodes)
        if isinstance(node, minidom.Attr | minidom.Element)
        and (node.namespaceURI, node.localName) == (NAMESPACES[prefix], local)
    ]


def values(document: minidom.Document, name: str) -> list[str]:
    """A property's text, or that of each item if it is a list."""
    texts = []
    for node in nodes(document, name):
        if isinstance(node, minidom.Attr):
            texts.append(node.value)
            continue
        for item in node.getElementsByTagNameNS(RDF, "li") or [node]:
            texts.append("".join(t.data for t in item.childNodes if isinstance(t, minidom.Text)))
    return [text.strip() for text in texts if text.strip()]


def position(document: minidom.Document) -> Position | None:
    """Longitude and latitude. Raises ValueError if they are malformed."""
    lon, lat = values(document, "exif:GPSLongitude"), values(document, "exif:GPSLatitude")
    return (_degrees(lon[0]), _degrees(lat[0])) if lon and lat else None


def _degrees(text: str) -> float:
    """XMP writes `48,51.5N` or `48,51,30N`."""
    parts = text.upper().rstrip("NSEW").split(",")
    size = sum(float(part) / 60**place for place, part in enumerate(parts))
    return -size if text.upper().endswith(("S", "W")) else size


def coordinate(degrees: float, hemispheres: str) -> str:
    whole, millionths = divmod(round(abs(degrees) * 60e6), 60_000_000)
    return f"{whole},{millionths / 1e6:.6f}{hemispheres[degrees < 0]}"


def mark(lon: float, lat: float) -> str:
    """Holds the position, so that a pin that someone moves later no longer counts as ours."""
    return f"ESTIMATED by geodb at {lat:.6f} {lon:.6f}"


def marks(document: minidom.Document) -> list[str]:
    return values(document, "geodb:Estimate") + values(document, "exif:GPSProcessingMethod")


def is_estimate(place: Position, texts: list[str]) -> bool:
    """Whether one of `texts` marks this position as estimated."""
    return any(
        max(abs(float(lon) - place[0]), abs(float(lat) - place[1])) < _SAME_DEGREES
        for text in texts
        for lat, lon in _MARK.findall(text)
    )


def sidecar_names(original: Path) -> list[Path]:
    """Where a photo's sidecar may be: `a.jpg.xmp` (darktable, digiKam), then `a.xmp` (Adobe)."""
    stems = (original.name, original.stem)
    return [original.with_name(stem + suffix) for stem in stems for suffix in (".xmp", ".XMP")]
