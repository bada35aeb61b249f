"""The user's options for reading photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from geodb.errors import InputError

FIELDS = (
    *("ref", "owner", "tags", "title", "caption", "taken", "url"),
    *("lon", "lat", "accuracy", "camera", "people"),
)
# The fields that several columns can fill: lists, and text with what goes between its parts.
LISTS = ("tags", "people", "hierarchy")
JOINERS = {"title": "; ", "caption": "\n", "camera": " "}


@dataclass(frozen=True)
class Layout:
    """What a file cannot say for itself. Whatever is left out is worked out from the file.

    `columns` maps our field (one of `FIELDS`, or `point` for both coordinates in one column)
    to the file's column; an empty name leaves the field out. Tags, people, a title, a caption
    and a camera may each have a list of columns.
    """

    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    tag_separator: str | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    # The table or layer, in a file that has several.
    table: str | None = None

    def __post_init__(self) -> None:
        for name in self.columns:
            if name not in (*FIELDS, "point"):
                raise InputError(
                    f"A photo has no field {name!r}.", f"Use one of {', '.join(FIELDS)} or point."
                )
            if len(self.named(name)) > 1 and name not in (*LISTS, *JOINERS):
                raise InputError(
                    f"A photo has one {name}, but you named {' and '.join(self.named(name))}.",
                    "Name one column. Only tags, people, title, caption and camera take several.",
                )
        if self.tag_separator == "":
            raise InputError("The tag separator is empty.", "Give a character such as ; or |.")
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}.", "Try cp1252, utf-16 or shift_jis."
            ) from None

    def named(self, field: str) -> list[str]:
        """The columns that the user has named for a field."""
        given = self.columns.get(field, ())
        return list(dict.fromkeys(filter(None, [given] if isinstance(given, str) else given)))
