"""A hash table from terms to row numbers that is one flat array, so processes can share it."""

import numpy as np

from geodb.arrays.kernels import Array, Record, inline, kernel

SLOT = np.dtype([("hash", "u8"), ("row", "i4")])

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ALL = ~np.zeros(1, np.uint64)


def build(hashes: Array, rows: Array | None = None) -> Array:
    """Term i gets row i, unless `rows` says otherwise."""
    slots = np.zeros(1 << (2 * len(hashes) + 1).bit_length(), SLOT)
    slots["row"] = -1
    _fill(slots, hashes, np.arange(len(hashes)) if rows is None else rows)
    return slots


@inline
def _slot(slots: Array, value: np.uint64, attempt: int) -> Record:
    home = np.int64(value * _GOLDEN >> np.uint64(33))
    return slots[np.uint64((home + attempt) & (len(slots) - 1))]


@inline
def _is_taken(slot: Record, value: np.uint64) -> bool:
    return (slot["row"] >= 0) & (slot["hash"] != value)


@inline
def _probe(slots: Array, value: np.uint64) -> Record:
    attempt = 0
    while _is_taken(_slot(slots, value, attempt), value):
        attempt += 1
    return _slot(slots, value, attempt)


@kernel
def _fill(slots: Array, hashes: Array, rows: Array) -> None:
    for i in range(len(hashes)):
        slot = _probe(slots, hashes[i])
        slot["hash"], slot["row"] = hashes[i], rows[i]


@inline
def row_of(slots: Array, value: np.uint64) -> int:
    return _probe(slots, value)["row"]


def bloom(hashes: Array) -> Array:
    """A Bloom filter, which rules out most other terms without a look at a large table."""
    words = np.zeros(1 << (len(hashes) // 8).bit_length(), np.uint64)
    _fill_bloom(words, hashes)
    return words


def find(slots: Array, hashes: Array, words: Array = _ALL) -> Array:
    """The row of each term, or -1. `words` is the table's Bloom filter."""
    return _find(slots, words, np.ascontiguousarray(hashes))


@inline
def _bits(words: Array, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A term's word in a Bloom filter, and its two bits there."""
    mixed, one, last = value * _GOLDEN, np.uint64(1), np.uint64(63)
    bits = one << (mixed >> np.uint64(58)) | one << (mixed >> np.uint64(52) & last)
    return mixed >> np.uint64(24) & np.uint64(len(words) - 1), bits


@kernel
def _fill_bloom(words: Array, hashes: Array) -> None:
    for value in hashes:
        word, bits = _bits(words, value)
        words[word] |= bits


@kernel
def _find(slots: Array, words: Array, hashes: Array) -> Array:
    """Every term makes one attempt before any makes the next, so they wait for memory together."""
    rows, seeking = np.full(len(hashes), -1, np.int32), np.empty(len(hashes), np.uint32)
    count = attempt = 0
    for i in range(len(hashes)):
        word, bits = _bits(words, hashes[i])
        seeking[count] = i
        count += words[word] & bits == bits
    while count:
        left = 0
        for i in seeking[:count]:
            slot = _slot(slots, hashes[i], attempt)
            rows[i], seeking[left] = slot["row"], i
            left += _is_taken(slot, hashes[i])
        count, attempt = left, attempt + 1
    return rows
