"""The smallest photos and videos that ExifTool will write metadata to."""

import json
import struct
import subprocess
import zlib

from geodb.install import exiftool


def _box(kind, *parts):
    content = b"".join(parts)
    return struct.pack(">I4s", 8 + len(content), kind) + content


def _chunk(kind, content):
    return _box(kind, content)[4:].join(
        [struct.pack(">I", len(content)), struct.pack(">I", zlib.crc32(kind + content))]
    )


def _tiff():
    values = {256: 1, 257: 1, 258: 8, 262: 1, 273: 8, 278: 1, 279: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in values.items())
    return b"II*\0" + struct.pack("<IHH", 10, 0, len(values)) + entries + bytes(4)


def _heif(brand, coding):
    def head(pixels_at):
        return _box(b"ftyp", brand, bytes(4), b"mif1", brand) + _box(
            b"meta",
            bytes(4),
            _box(b"hdlr", bytes(8), b"pict", bytes(13)),
            _box(b"pitm", struct.pack(">IH", 0, 1)),
            _box(b"iloc", struct.pack(">IBBHHHHII", 0, 0x44, 0, 1, 1, 0, 1, pixels_at, 4)),
            _box(b"iinf", bytes(5), b"\1", _box(b"infe", b"\2\0\0\0\0\1\0\0", coding, b"\0")),
        )

    return head(len(head(0)) + 8) + _box(b"mdat", bytes(4))


def _movie(brand):
    # The index comes after the film, as cameras write it.
    header = _box(b"mvhd", struct.pack(">5I", 0, 0, 0, 1, 0), bytes(80))
    return _box(b"ftyp", brand, bytes(4), brand) + _box(b"mdat", bytes(8)) + _box(b"moov", header)


EMPTY = {
    ".jpg": bytes.fromhex("ffd8 ffc0000b080001000101011100 ffda0008010100003f00 00 ffd9"),
    ".png": b"\x89PNG\r\n\x1a\n"
    + _chunk(b"IHDR", struct.pack(">IIB4x", 1, 1, 8))
    + _chunk(b"IDAT", zlib.compress(bytes(2)))
    + _chunk(b"IEND", b""),
    ".webp": b"RIFF\x12\0\0\0WEBPVP8L\6\0\0\0/\0\0\0\0\0",
    **dict.fromkeys([".tif", ".nef", ".dng"], _tiff()),
    ".heic": _heif(b"heic", b"hvc1"),
    ".avif": _heif(b"avif", b"av01"),
    ".mp4": _movie(b"mp42"),
    ".mov": _movie(b"qt  "),
}


def make(path, *tags):
    """A photo, a video or a sidecar, by its suffix."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix != ".xmp":
        path.write_bytes(EMPTY[path.suffix.lower()])
    if tags:
        edit(path, *tags)
    return path


def edit(path, *tags):
    _exiftool("-overwrite_original", *tags, path)


def xmp_of(path):
    return json.loads(_exiftool("-j", "-n", "-XMP:all", path))[0]


def packet(attributes="", elements=""):
    """XMP as a program other than ExifTool might write it."""
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
            xmlns:exif="http://ns.adobe.com/exif/1.0/" {attributes}>{elements}</rdf:Description>
        </rdf:RDF></x:xmpmeta>"""


def _exiftool(*arguments):
    done = subprocess.run([*exiftool.command(print), *arguments], capture_output=True, text=True)
    assert (done.returncode, "Warning: Tag" in done.stderr) == (0, False), done.stderr
    return done.stdout
