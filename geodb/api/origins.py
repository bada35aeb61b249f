"""The source that a file, a folder, standard input or a data frame asks for."""

import os
import re
from pathlib import Path
from typing import Any

from geodb.errors import InputError
from geodb.formats.values.limits import MAX_REF_LENGTH
from geodb.store.loading.sources import Origin

_SUFFIXES = re.compile(r"(?<=.)(\.[a-z]\w*)?\.(gz|bz2|xz|zst|zip)$|(?<=.)\.[a-z]\w*$", re.I)


def origin_of(given: Any, source: str | None) -> Origin:
    if (
        source is not None
        and not 0 < len(source.strip().encode(errors="replace")) <= MAX_REF_LENGTH
    ):
        hint = f"Give a name of 1 to {MAX_REF_LENGTH} bytes."
        raise InputError(f"The source cannot be {source[:60]!r}.", hint)
    if not isinstance(given, str | os.PathLike):
        name, path = "frame", None
    elif str(given) == "-" or not (Path(given).is_file() or Path(given).is_dir()):
        name, path = "stdin", None
    else:
        path, name = path_text(given), _valid(Path(given).absolute().name)
        name = Path(path).name or "root" if Path(given).is_dir() else _SUFFIXES.sub("", name)
    return Origin(source or name, path, chosen=source is not None)


def path_text(path: str | os.PathLike[str]) -> str:
    return _valid(str(Path(path).resolve()))


def label(given: Any) -> str:
    """How messages refer to it."""
    if not isinstance(given, str | os.PathLike):
        return "data frame"
    return "standard input" if str(given) == "-" else _valid(str(given))


def _valid(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
