"""The columns of `geodb.photo` that a method sees, and a photo's *document*: all of them as text.

A document is one string, so that it travels cheaply from PostgreSQL, to workers, and into kernels.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

TEXT = ("tags", "title", "caption")
# The columns that feed an estimate. A photo is scored again when one of them changes.
INPUTS = (*TEXT, "people")
FIELDS = (*INPUTS, "owner", "source", "taken")
LISTS = ("tags", "people")

# These stand between the items of a list, between fields, and after the text.
NEXT_ITEM, NEXT_FIELD, END_OF_TEXT = "\x1f", "\x1e", "\x1d"
# Regular expressions take those for white space, but no name runs on into the next field.
_SPACE = rf"[^\S{NEXT_FIELD}]+"


def document(
    tags: Iterable[str] = (), title: str | None = None, caption: str | None = None, **others: Any
) -> str:
    given = {"tags": tags, "title": title, "caption": caption, **others}
    values = (NEXT_ITEM.join(given.get(n) or ()) if n in LISTS else given.get(n) for n in FIELDS)
    return _joined([str(value or "") for value in values])


def value(document: str, name: str) -> str:
    """One field, which is empty if it is NULL."""
    return _split(document)[FIELDS.index(name)]


def without(document: str, names: Sequence[str]) -> str:
    pairs = zip(FIELDS, _split(document), strict=True)
    return _joined(["" if name in names else text for name, text in pairs])


def text_of(document: str) -> str:
    """Tags, title and caption, without the full and first names of the photo's people."""
    text, _, others = document.partition(END_OF_TEXT)
    if not (people := others.partition(NEXT_FIELD)[0]):
        return text
    names = [name.split() for name in people.split(NEXT_ITEM) if name.strip()]
    spellings = [_SPACE.join(map(re.escape, name[:n])) for n in (None, 1) for name in names]
    tags, _, sentences = text.partition(NEXT_FIELD)
    return tags + NEXT_FIELD + re.sub(rf"(?i)(?<!\w)(?:{'|'.join(spellings)})(?!\w)", "", sentences)


def _joined(values: list[str]) -> str:
    values = [text.replace(NEXT_FIELD, " ").replace(END_OF_TEXT, " ") for text in values]
    return NEXT_FIELD.join(values[: len(TEXT)]) + END_OF_TEXT + NEXT_FIELD.join(values[len(TEXT) :])


def _split(document: str) -> list[str]:
    return document.replace(END_OF_TEXT, NEXT_FIELD).split(NEXT_FIELD)
