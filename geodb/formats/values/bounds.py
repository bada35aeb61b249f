"""Checks on input that would take far more memory or stack to parse than its size suggests."""

import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from geodb.errors import InputError
from geodb.formats.values.limits import MAX_EXPANSION, MAX_NESTING, SMALL_UNPACKED_BYTES

_JSON_BLOCK = 2**20
# A GeoJSON file's features are elements of an array in an object.
_FEATURE_DEPTH = 2
_POINT, _LINES, _POLYGON = 1, (2, 8), 3
_SHORTEST_COLLECTION = 9


def check_expansion(name: str, stored: int, unpacked: int) -> None:
    if unpacked > max(SMALL_UNPACKED_BYTES, stored * MAX_EXPANSION):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size.",
            "It may be damaged. If it is sound, save it without compression.",
        )


def check_archive(path: Path) -> None:
    """Pass any file but a zip file that unpacks to too much. Its reader reports other faults."""
    with (
        suppress(zipfile.BadZipFile, OSError, NotImplementedError),
        zipfile.ZipFile(path) as archive,
    ):
        # A shapefile's table is padded with spaces, and is read a row at a time.
        members = [one for one in archive.infolist() if not one.filename.lower().endswith(".dbf")]
        check_expansion(path.name, path.stat().st_size, sum(one.file_size for one in members))


def check_json(path: Path, feature_bytes: int) -> None:
    """Refuse GeoJSON that is nested too deeply, or has a feature larger than `feature_bytes`."""
    steps = np.zeros(256, np.int8)
    steps[list(b"[{")], steps[list(b"]}")] = 1, -1
    depth, in_string, open_bytes, escape = 0, False, 0, b""
    with path.open("rb") as file:
        while block := file.read(_JSON_BLOCK):
            block = re.sub(rb"(?s)\\.", b"__", escape + block)
            escape = b"\\" * block.endswith(b"\\")
            codes = np.frombuffer(block, np.uint8)
            quoted = np.logical_xor.accumulate(codes == ord('"')) ^ in_string
            depths = depth + np.cumsum(steps[codes] * ~quoted)
            if depths.max() > MAX_NESTING:
                raise _too_deep("The JSON")
            between = np.flatnonzero((depths <= _FEATURE_DEPTH) & ~quoted)
            sizes = np.diff(between, prepend=-open_bytes, append=len(codes))
            if sizes.max() > feature_bytes:
                raise InputError(
                    f"A feature is larger than {feature_bytes:,} bytes.", "Simplify or remove it."
                )
            depth, in_string, open_bytes = depths[-1], quoted[-1], sizes[-1]


def check_wkb(wkb: bytes) -> None:
    """Refuse collections nested so deeply that GEOS would overflow its stack."""
    if len(wkb) < MAX_NESTING * _SHORTEST_COLLECTION:
        return
    # How many members each open collection still has.
    at, members = 0, [1]
    # GEOS stops at the same byte of a geometry that is cut short.
    with suppress(struct.error, IndexError):
        while members:
            if not members[-1]:
                members.pop()
                continue
            members[-1] -= 1
            at, count = _skip(wkb, at)
            members.append(count)
            if len(members) > MAX_NESTING:
                raise _too_deep("A geometry")


def _skip(wkb: bytes, at: int) -> tuple[int, int]:
    """Where the next geometry starts, and the number of members if this one is a collection."""
    number = struct.Struct("<I" if wkb[at] else ">I")
    [code] = number.unpack_from(wkb, at + 1)
    # ISO counts Z and M in thousands. PostGIS has a bit for each, and one for an SRID.
    thousands, kind = divmod(code & 0xFFFF, 1000)
    z, m = code >> 31 or thousands in (1, 3), code >> 30 & 1 or thousands in (2, 3)
    point, at = 8 * (2 + z + m), at + 5 + 4 * (code >> 29 & 1)
    if kind == _POINT:
        return at + point, 0
    if kind in _LINES:
        return at + 4 + point * number.unpack_from(wkb, at)[0], 0
    [count], at = number.unpack_from(wkb, at), at + 4
    if kind != _POLYGON:
        return at, count
    for _ in range(count):
        at += 4 + point * number.unpack_from(wkb, at)[0]
    return at, 0


@contextmanager
def nesting_errors() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise _too_deep("A value") from None


def _too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_NESTING} deep.", "Flatten or remove it.")
