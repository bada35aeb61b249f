"""The source that a file, a folder, standard input or a data frame asks for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geodb.errors import InputError
from geodb.formats.values.limits import MAX_REF_LENGTH
from geodb.store.loading.sources import Origin

_SUFFIXES = re.compile(r"(?<=.)(\.[a-z]\w*)?\.(gz|bz2|xz|zst|zip)$|(?<=.)\.[a-z]\w*$", re.I)


def origin_of(given: Any, source: str | None, more: Sequence[Any] = ()) -> Origin:
    """`more` are further files of the same source."""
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
        path, name = _valid(str(Path(given).resolve())), _valid(Path(given).absolute().name)
        name = Path(path).name or "root" if Path(given).is_dir() else _SUFFIXES.sub("", name)
    more_paths = tuple(filter(None, (origin_of(one, None).path for one in more)))
    return Origin(source or name, path, source is not None, more_paths)


def label(given: Any) -> str:
    """How messages refer to it."""
    if not isinstance(given, str | os.PathLike):
        return "data frame"
    return "standard input" if str(given) == "-" else _valid(str(given))


def _valid(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
