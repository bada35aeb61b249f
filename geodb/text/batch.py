"""Photos as a method scores them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from geodb.text import fields
from geodb.text.terms import Terms, extract


class Batch(NamedTuple):
    """Each photo's fields, and the terms of its text."""

    documents: Sequence[str]
    terms: Terms

    @staticmethod
    def of(documents: Iterable[str]) -> "Batch":
        listed = list(documents)
        return Batch(listed, extract(listed))

    @property
    def size(self) -> int:
        return self.terms.size

    def column(self, name: str) -> list[str]:
        """One of `fields.FIELDS`, as text."""
        return [fields.value(document, name) for document in self.documents]


class Clue(NamedTuple):
    """What a method knows in one photo: an occurrence of a term, or a whole field by its name.

    `unused` says why it played no part.
    """

    at: int | str
    unused: str | None = None
