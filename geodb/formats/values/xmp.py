"""Positions in XMP packets, and the marks that tell those that geodb wrote from others."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NAMESPACES = {"rdf": _RDF, "exif": "http://ns.adobe.com/exif/1.0/", "geodb": "urn:geodb:xmp:1/"}
EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()

ESTIMATED, ACCEPTED = "ESTIMATED", "ACCEPTED"
# All that describes a position, as expat names it. A hemisphere left behind would flip the next.
_POSITION = {
    f"{_NAMESPACES['exif']} GPS{name}"
    for name in (
        *("Latitude", "LatitudeRef", "Longitude", "LongitudeRef"),
        *("HPositioningError", "ProcessingMethod"),
    )
} | {f"{_NAMESPACES['geodb']} {name}" for name in ("Estimate", "Accepted")}
_ABOUT = f"{_RDF} about"
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_START_TAG = re.compile(rb"<([^\s/>]+)(?:%b)*\s*/?>" % _ATTRIBUTE.pattern)
# Photo managers round a position when they save it again. This is about 10 m.
_SAME_DEGREES = 1e-4

# Longitude and latitude.
Position = tuple[float, float]


def estimated(place: Position, radius_m: float) -> dict[str, str]:
    """The properties of an estimate."""
    return _coordinates(place) | {
        "exif:GPSHPositioningError": f"{max(1, round(radius_m))}/1",
        # Twice, because some programs drop namespaces that they do not know, and others GPS notes.
        "exif:GPSProcessingMethod": _mark(ESTIMATED, place),
        "geodb:Estimate": _mark(ESTIMATED, place),
    }


def accepted(place: Position) -> dict[str, str]:
    """The properties of a curator's location. Its mark only lets a later export correct it."""
    marks = {"exif:GPSProcessingMethod": "MANUAL", "geodb:Accepted": _mark(ACCEPTED, place)}
    return _coordinates(place) | marks


def _coordinates(place: Position) -> dict[str, str]:
    def spelt(degrees: float, hemispheres: str) -> str:
        whole, millionths = divmod(round(abs(degrees) * 60e6), 60_000_000)
        return f"{whole},{millionths / 1e6:.6f}{hemispheres[degrees < 0]}"

    return {"exif:GPSLatitude": spelt(place[1], "NS"), "exif:GPSLongitude": spelt(place[0], "EW")}


def _mark(kind: str, place: Position) -> str:
    """Holds the position, so that a pin that someone moves later no longer counts as ours."""
    return f"{kind} by geodb at {place[1]:.6f} {place[0]:.6f}"


def is_marked(place: Position, texts: list[str], kind: str) -> bool:
    """Whether one of `texts` marks this position as `ESTIMATED`, or as `ACCEPTED`."""
    return any(
        is_near(place, (float(lon), float(lat)))
        for text in texts
        for lat, lon in re.findall(rf"{kind} by geodb at (-?\d+\.\d+) (-?\d+\.\d+)", text)
    )


def is_near(one: Position, other: Position) -> bool:
    return all(abs(a - b) < _SAME_DEGREES for a, b in zip(one, other, strict=True))


@dataclass
class _Element:
    """`tag` is its start tag in the packet, and `end` is just past its end tag."""

    name: str
    attributes: dict[str, str]
    tag: re.Match[bytes]
    end: int = 0
    children: list["_Element"] = field(default_factory=list)

    @property
    def properties(self) -> set[str]:
        return {*self.attributes, *(child.name for child in self.children)} - {_ABOUT}


def has_a_position(packet: bytes) -> bool:
    return f"{_NAMESPACES['exif']} GPSLatitude" in _properties(packet)


def has_only_a_position(packet: bytes) -> bool:
    return _properties(packet) <= _POSITION


def _properties(packet: bytes) -> set[str]:
    return {name for rdf in _parse(packet)[1] for each in rdf.children for name in each.properties}


def with_position(packet: bytes, properties: Mapping[str, str]) -> bytes:
    """`packet` with these properties, or none, in place of its position.

    Every other byte stays, which no XML writer promises. Raises ValueError if it is not XMP.
    """
    text, roots = _parse(packet)
    edits = [(*span, b"") for rdf in roots for each in rdf.children for span in _position(each)]
    if properties:
        edits.append(_addition(roots[0], properties))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text.decode().encode(json.detect_encoding(packet))


def _position(description: _Element) -> Iterator[tuple[int, int]]:
    """The bytes that hold its position; all of it, if it has nothing else."""
    tag = description.tag
    if description.properties <= _POSITION:
        yield _with_indent(description)
        return
    written = _ATTRIBUTE.finditer(tag.string, *tag.span())
    written = (found for found in written if found[1].partition(b":")[0] != b"xmlns")
    for name, found in zip(description.attributes, written, strict=True):
        if name in _POSITION:
            yield found.span()
    yield from (_with_indent(child) for child in description.children if child.name in _POSITION)


def _with_indent(element: _Element) -> tuple[int, int]:
    return len(element.tag.string[: element.tag.start()].rstrip()), element.end


def _addition(rdf: _Element, properties: Mapping[str, str]) -> tuple[int, int, bytes]:
    """The edit that gives `properties` a description of their own, after the others."""
    # All the descriptions of a packet must be about the same thing.
    about = rdf.children[0].attributes.get(_ABOUT, "") if rdf.children else ""
    declared = {f"xmlns:{prefix}": uri for prefix, uri in _NAMESPACES.items()}
    attributes = {"rdf:about": about, **declared, **properties}
    listed = "".join(f"\n   {name}={quoteattr(value)}" for name, value in attributes.items())
    new = f"\n  <rdf:Description{listed}/>".encode()
    if rdf.tag[0].endswith(b"/>"):
        return rdf.end - 2, rdf.end, b">%b</%b>" % (new, rdf.tag[1])
    after = rdf.children[-1].end if rdf.children else rdf.tag.end()
    return after, after, new


def _parse(packet: bytes) -> tuple[bytes, list[_Element]]:
    """The packet in UTF-8, and its `rdf:RDF` elements, whose children describe the photo."""
    # XMP allows the same encodings as JSON.
    text = packet.decode(json.detect_encoding(packet)).encode()
    if b"<!DOCTYPE" in text:
        raise ValueError("XMP has no document type")
    parser = expat.ParserCreate("utf-8", " ")
    roots: list[_Element] = []
    opened: list[_Element] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        tag = _START_TAG.match(text, parser.CurrentByteIndex)
        if tag is None:
            raise ValueError(f"{name} has a malformed tag")
        element = _Element(name, attributes, tag)
        if opened:
            opened[-1].children.append(element)
        elif name == f"{_RDF} RDF":
            roots.append(element)
        else:
            return
        opened.append(element)

    def end(name: str) -> None:
        if opened:
            element = opened.pop()
            empty, at = element.tag[0].endswith(b"/>"), parser.CurrentByteIndex
            element.end = element.tag.end() if empty else text.index(b">", at) + 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        parser.Parse(text.rstrip(b"\0"), True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None
    if not roots:
        raise ValueError("no rdf:RDF element")
    return text, roots
