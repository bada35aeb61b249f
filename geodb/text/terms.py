"""From a photo's tags, title and caption to its terms.

A term is a tag, or a run of up to four words, folded and with its spaces squeezed out, so that
`Central Park`, `central+park` and `centralpark` are one term. Terms travel as 64-bit hashes.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel, offsets, split_bytes, take_runs
from geodb.text import fields, postcodes

TAG, TITLE, CAPTION = 0, 1, 2
LONGEST_PHRASE = 4
# Longer runs of letters are checksums or pasted sentences, and would not fit an index.
LONGEST_TERM_BYTES = 120

OCCURRENCE = np.dtype(
    [
        ("hash", "u8"),
        ("start", "i4"),
        ("length", "u1"),
        ("words", "u1"),
        ("field", "u1"),
        ("edges", "u1"),
        ("lower_case", "?"),  # in a text that has capitals, so hardly a name
    ]
)
# Bits of `edges`: the term opens, closes, or is the whole of its tag, title or caption.
OPENS, CLOSES, WHOLE = 1, 2, 3

_NEXT_TAG, _NEXT_FIELD = ord(fields.NEXT_ITEM), ord(fields.NEXT_FIELD)
# Stands before a folded letter that was a capital, or is of a script without capitals.
_CAPITAL = 0x01
_NOT_LETTERS = bytes(byte for byte in range(0x80) if not chr(byte).isalnum())
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

_COORDINATES = re.compile(
    r"""(?<![a-z0-9]) (?:
          (?:geo|gps|exif|\w+:)[:_ ]?(?:gps)?(?:lat|lon|lng|alt|(?:geo)?hash)[a-z]*\s*=[^\x1e\x1f]*
        | (?:geo|gps)[:_ ]?(?:lat(?:itude)?|lon(?:g|gitude)?|lng)[: ]*-?\d[\d.,]*
        | (?:lat(?:itude)?|lon(?:g|gitude)?|lng)\s*[=:]\s*-?\d[\d.,]*
        | [nsew]?\d{1,3}\.\d{3,}[nsew]?
        | \d{1,3}\s*°\s*\d[\d\s.,'"′″]*[nsew]?
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_UNACCENTED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


def _unaccented(letter: str) -> str:
    if unicodedata.name(letter, "").startswith(("LATIN", "GREEK")):
        return unicodedata.normalize("NFD", letter)[0].translate(_UNACCENTED)
    return "" if 0x300 <= ord(letter) < 0x370 else letter


class _Folding(dict[int, str]):
    """What each character becomes, worked out when first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if code < 0x80 or character == "°":
            folded = character
        elif 0x300 <= code < 0x370 or 0xFE00 <= code < 0xFE10 or category == "Cf":
            folded = ""
        elif category[0] not in "LMN":
            folded = " "
        else:
            folded = "".join(map(_unaccented, character.casefold()))
            folded = chr(_CAPITAL) * (not character.islower()) + folded
        self[code] = folded
        return folded


_FOLDING = _Folding()


class Vocabulary(NamedTuple):
    """Many strings as two arrays; string i is `letters[bounds[i]:bounds[i + 1]]` in UTF-8."""

    letters: Array
    bounds: Array

    @staticmethod
    def of(strings: Sequence[str]) -> "Vocabulary":
        encoded = [string.encode() for string in strings]
        letters = np.frombuffer(bytearray().join(encoded), np.uint8)
        return Vocabulary(letters, offsets(list(map(len, encoded))))

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    def take(self, which: Array) -> "Vocabulary":
        bounds, letters = take_runs(self.bounds, which)
        return Vocabulary(self.letters[letters], bounds)

    def strings(self) -> list[str]:
        return [string.decode() for string in split_bytes(self.letters, self.bounds)]

    def hashes(self) -> Array:
        return _hashes(self.letters, self.bounds)


class Terms(NamedTuple):
    """The terms of a batch of photos; photo i owns `found[starts[i]:starts[i + 1]]`."""

    starts: Array
    found: Array
    letters: Array

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def spell(self, which: Array) -> Vocabulary:
        chosen = self.found[which]
        bounds = offsets(chosen["length"])
        shift = np.repeat(chosen["start"] - bounds[:-1], chosen["length"])
        return Vocabulary(self.letters[np.arange(bounds[-1]) + shift], bounds)

    def keep(self, mask: Array) -> "Terms":
        return Terms(offsets(mask)[self.starts], self.found[mask], self.letters)


def _fold(text: str) -> str:
    """Drop accents, coordinates and all case but ASCII's. Marks that make letters stay."""
    if "," in text:
        text = postcodes.spell_out(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_FOLDING)
        if "°" in text:
            return _COORDINATES.sub(" ", text).replace("°", " ")
    if "." in text or "=" in text or ":" in text or "geo" in text or "gps" in text:
        return _COORDINATES.sub(" ", text)
    return text


def squeeze(name: str) -> str:
    """The term that a whole tag or a place's name comes to."""
    return _fold(name).encode().lower().translate(None, _NOT_LETTERS).decode()


def extract(documents: Iterable[str]) -> Terms:
    """
    >>> terms = extract([fields.document(["Central Park"], "Café")])
    >>> terms.spell(np.arange(4)).strings()
    ['centralpark', 'central', 'park', 'cafe']
    """
    return scan(*fold(documents))


def fold(documents: Iterable[str]) -> Vocabulary:
    return Vocabulary.of([_fold(fields.text_of(one)) for one in documents])


def scan(text: Array, bounds: Array) -> Terms:
    """The terms of folded documents."""
    room = np.empty(LONGEST_PHRASE * (_count_words(text) + len(bounds)), OCCURRENCE)
    return Terms(*_extract(text, bounds, room))


@inline
def _is_letter(byte: int) -> bool:
    return byte >= 0x80 or 0x61 <= byte | 0x20 <= 0x7A or 0x30 <= byte <= 0x39


@inline
def hash_of(letters: Array, start: int, end: int) -> np.uint64:
    value = _FNV_START
    for i in range(start, end):
        value = (value ^ np.uint64(letters[i])) * _FNV_PRIME
    return value


@kernel
def _hashes(text: Array, bounds: Array) -> Array:
    out = np.empty(len(bounds) - 1, np.uint64)
    for i in range(len(out)):
        out[i] = hash_of(text, bounds[i], bounds[i + 1])
    return out


@kernel
def _count_words(text: Array) -> int:
    count = 1
    for i in range(1, len(text)):
        count += _is_letter(text[i]) and not _is_letter(text[i - 1])
    return count


@kernel
def _extract(text: Array, bounds: Array, found: Array) -> tuple[Array, Array, Array]:
    starts = np.zeros(len(bounds), np.int64)
    letters = np.empty(len(text), np.uint8)
    word_start, is_lower = np.empty(len(text) + 2, np.int32), np.empty(len(text) + 2, np.bool_)
    size = count = 0
    for photo in range(len(bounds) - 1):
        field, words, in_word, machine_tag, marked, capitals = TAG, 0, False, False, False, 0
        for i in range(bounds[photo], bounds[photo + 1] + 1):
            byte = text[i] if i < bounds[photo + 1] else _NEXT_FIELD
            if byte == _CAPITAL:
                marked = True
                continue
            if _is_letter(byte):
                if not in_word:
                    capital = marked or 0x41 <= byte <= 0x5A
                    word_start[words], is_lower[words] = size, not capital
                    words, capitals = words + 1, capitals + capital
                letters[size] = byte + 0x20 * (0x41 <= byte <= 0x5A)
                size += 1
            elif byte == 0x3D:  # '=', as in foursquare:venue=4ba9, whose words mean nothing
                machine_tag = field == TAG
            elif byte == _NEXT_TAG or byte == _NEXT_FIELD:  # noqa: SIM109
                word_start[words] = size
                first = count
                count = _phrases(letters, word_start, words, field, machine_tag, found, count)
                _note_case(found[first:count], word_start, is_lower, field != TAG and capitals > 0)
                words, machine_tag, capitals = 0, False, 0
                field = min(field + (byte == _NEXT_FIELD), CAPTION)
            in_word, marked = _is_letter(byte), False
        starts[photo + 1] = count
    return starts, found[:count], letters[:size]


@inline
def _note_case(found: Array, word_start: Array, is_lower: Array, telling: bool) -> None:
    word = 0
    for i in range(len(found)):
        while word_start[word] < found[i]["start"]:
            word += 1
        found[i]["lower_case"] = telling and is_lower[word]


@inline
def _phrases(
    letters: Array, word_start: Array, words: int, field: int, whole: bool, found: Array, count: int
) -> int:
    """Write a tag whole, then every short run of words, the longest first at each word."""
    if field == TAG and words and (whole or words > LONGEST_PHRASE):
        count = _write(letters, word_start, 0, words, words, field, found, count)
    for first in range(0 if whole else words):
        for end in range(min(first + LONGEST_PHRASE, words), first, -1):
            count = _write(letters, word_start, first, end, words, field, found, count)
    return count


@inline
def _write(
    letters: Array,
    word_start: Array,
    first: int,
    end: int,
    words: int,
    field: int,
    found: Array,
    count: int,
) -> int:
    length = word_start[end] - word_start[first]
    if length > LONGEST_TERM_BYTES:
        return count
    term = found[count]
    term["hash"] = hash_of(letters, word_start[first], word_start[end])
    term["start"], term["length"] = word_start[first], length
    term["words"], term["field"] = min(end - first, 255), field
    term["edges"] = OPENS * (first == 0) + CLOSES * (end == words)
    return count + 1
