"""A hash table from terms to row numbers that is one flat array, so processes can share it."""

from typing import Any

import numpy as np

from geodb.kernels import Array, inline, kernel

SLOT = np.dtype([("hash", "u8"), ("row", "i4")])


def build(hashes: Array, rows: Array | None = None) -> Array:
    """Term i gets row i, unless `rows` says otherwise."""
    slots = np.zeros(1 << (2 * len(hashes) + 1).bit_length(), SLOT)
    slots["row"] = -1
    _fill(slots, hashes, np.arange(len(hashes)) if rows is None else rows)
    return slots


@inline
def _probe(slots: Array, value: np.uint64) -> int:
    mask = len(slots) - 1
    slot: Any = np.int64((value * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & mask
    while slots[slot]["row"] >= 0 and slots[slot]["hash"] != value:
        slot = (slot + 1) & mask
    return slot


@kernel
def _fill(slots: Array, hashes: Array, rows: Array) -> None:
    for i in range(len(hashes)):
        slot = slots[_probe(slots, hashes[i])]
        slot["hash"], slot["row"] = hashes[i], rows[i]


@inline
def row_of(slots: Array, value: np.uint64) -> int:
    return slots[_probe(slots, value)]["row"]


def find(slots: Array, hashes: Array) -> Array:
    """The row of each term, or -1."""
    return _find(slots, np.ascontiguousarray(hashes))


@kernel
def _find(slots: Array, hashes: Array) -> Array:
    rows = np.empty(len(hashes), np.int32)
    for i in range(len(hashes)):
        rows[i] = row_of(slots, hashes[i])
    return rows
