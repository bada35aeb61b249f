"""Points and hulls in the binary forms that PostGIS reads."""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets, split_bytes
from geodb.geometry import hulls
from geodb.geometry.hulls import EAST, EMPTY, SIDES, UNITS_PER_DEGREE, corner

_POINT, _POLYGON, _MULTIPOINT, _MULTIPOLYGON, _HAS_SRID = 1, 3, 4, 6, 0x20000000
_HEAD = [("order", "u1"), ("type", "<u4")]
_SRID = [*_HEAD, ("srid", "<u4")]
_MEMBER = np.dtype([*_HEAD, ("xy", "<f8", 2)])
_RING = np.dtype([*_HEAD, ("rings", "<u4"), ("count", "<u4"), ("xy", "<f8", (SIDES + 1, 2))])

TWKB_BYTES_PER_HULL = 2 + 8 * (SIDES + 1)


def points(lon: Array, lat: Array) -> list[bytes]:
    """One EWKB point for each pair."""
    rows = _records(len(lon), [*_SRID, ("xy", "<f8", 2)], _POINT)
    rows["xy"] = np.stack([lon, lat], axis=-1)
    return split_bytes(rows, np.arange(len(rows) + 1))


def multipoints(samples: Array) -> list[bytes]:
    """One EWKB multipoint for each row of (longitude, latitude) pairs."""
    rows = _records(len(samples), _multipoint(samples.shape[1]), _MULTIPOINT)
    rows["count"] = samples.shape[1]
    members = rows["members"]
    members["order"], members["type"], members["xy"] = 1, _POINT, samples
    return split_bytes(rows, np.arange(len(rows) + 1))


def read_multipoints(ewkb: bytes, count: int) -> Array:
    """The inverse of `multipoints`, for values laid end to end."""
    return np.frombuffer(ewkb, _multipoint(count))["members"]["xy"].astype(np.float32)


def footprints(shapes: Array) -> list[bytes]:
    """One EWKB multipolygon for each shape."""
    present = shapes["hulls"][:, :, EAST] != EMPTY
    pieces = shapes["hulls"][present].astype(np.int64)
    side = np.arange(SIDES + 1) % SIDES
    after = (side + 1) % SIDES
    x = pieces[:, side] * hulls.DY[after] - pieces[:, after] * hulls.DY[side]
    y = pieces[:, after] * hulls.DX[side] - pieces[:, side] * hulls.DX[after]
    rings = np.zeros(len(pieces), _RING)
    rings["order"], rings["type"], rings["rings"], rings["count"] = 1, _POLYGON, 1, SIDES + 1
    rings["xy"] = np.stack([x, y], axis=-1) / UNITS_PER_DEGREE
    heads = _records(len(shapes), [*_SRID, ("count", "<u4")], _MULTIPOLYGON)
    heads["count"] = present.sum(axis=1)
    bodies = split_bytes(rings, offsets(heads["count"]))
    return list(map(bytes.__add__, split_bytes(heads, np.arange(len(heads) + 1)), bodies))


def _multipoint(count: int) -> list[tuple]:
    return [*_SRID, ("count", "<u4"), ("members", _MEMBER, (count,))]


def _records(count: int, fields: list, kind: int) -> Array:
    rows = np.zeros(count, fields)
    rows["order"], rows["type"], rows["srid"] = 1, kind | _HAS_SRID, 4326
    return rows


@inline
def _varint(out: Array, at: int, value: int) -> int:
    value = (value << 1) ^ (value >> 63)
    while value > 127:
        out[at] = value & 127 | 128
        value >>= 7
        at += 1
    out[at] = value
    return at + 1


@kernel
def write_twkb(parts: Array, count: int, out: Array, at: int) -> int:
    """Write hulls as a TWKB multipolygon in hull units, about 25 bytes each. Returns its end."""
    out[at], out[at + 1], out[at + 2] = _MULTIPOLYGON, 0, count
    at += 3
    x0 = y0 = 0
    for part in range(count):
        out[at], out[at + 1] = 1, 0
        size_at = at + 1
        at += 2
        for side in range(SIDES + 1):
            x, y = corner(parts[part], side % SIDES)
            if side == 0 or x != x0 or y != y0:
                at = _varint(out, _varint(out, at, x - x0), y - y0)
                out[size_at] += 1
                x0, y0 = x, y
    return at
