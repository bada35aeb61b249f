"""Running ExifTool on many files at once."""

import base64
import json
import logging
import os
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from geodb.errors import UnsupportedError
from geodb.install import exiftool

# By group and name, such as `XMP-dc:Title`. A value is text, or a list or structure of values.
Tags = dict[str, Any]

# Starting takes as long as reading 30 files, and 400 of the longest paths fit on a command line.
_FEWEST, _MOST = 50, 400
_OPTIONS = (
    *("-config", str(Path(__file__).with_suffix(".config"))),  # In place of the user's own.
    *("-json", "-duplicates", "-G1", "-struct", "--printConv", "-quiet"),
    *("-api", "StructFormat=JSONQ"),  # The keyword 1.50 is not a number.
    *("-binary", "-charset", "iptc=utf8"),  # Text that is not UTF-8 comes as it is, in base64.
)


def read(files: Iterable[Path], names: Sequence[str]) -> dict[Path, Tags]:
    """The tags with these names, of each file. One that cannot be opened has none."""
    found: dict[Path, Tags] = {file: {} for file in files}
    # Reading a pipe would never end.
    regular = [file for file in found if file.is_file()]
    if not regular:
        return found
    program = exiftool.command(logging.getLogger("geodb").warning)
    command = [*map(str, program), *_OPTIONS, *(f"-{name}" for name in names)]
    cores = os.cpu_count() or 1
    size = min(max(_FEWEST, -(-len(regular) // cores)), _MOST)
    parts = [regular[start : start + size] for start in range(0, len(regular), size)]
    with ThreadPoolExecutor(cores) as pool:
        for part in pool.map(partial(_run, command), parts):
            found |= part
    return found


def _run(command: list[str], files: list[Path]) -> dict[Path, Tags]:
    # An absolute path is never taken for an option.
    by_name = {bytes(file.absolute()): file for file in files}
    # Nothing is inherited: the user's PERL5LIB would bring in another Perl's modules.
    done = subprocess.run([*command, *by_name], capture_output=True, env={})
    # Status 1 says that some file could not be read.
    if done.returncode in (0, 1):
        with suppress(ValueError, RecursionError):
            rows = json.loads(done.stdout or "[]")
            return {by_name[_raw(row.pop("SourceFile"))]: _decoded(row) for row in rows}
    if not files:
        cause = done.stderr.decode(errors="replace").strip()[-500:] or f"status {done.returncode}"
        hint = f"Delete {Path(command[0]).parents[1]}, and geodb will install it anew."
        raise UnsupportedError(f"ExifTool does not start: {cause}", hint)
    # A file on which ExifTool crashes must not cost the others. No files at all test the program.
    if len(files) == 1:
        return _run(command, [])
    half = len(files) // 2
    return _run(command, files[:half]) | _run(command, files[half:])


def _raw(text: str) -> bytes:
    if text.startswith("base64:"):
        with suppress(ValueError):
            raw = base64.b64decode(text.removeprefix("base64:"), validate=True)
            # ExifTool would not have encoded ASCII, so that is the user's own text.
            if not raw.isascii():
                return raw
    return text.encode()


def _decoded(value: Any) -> Any:
    """The Metadata Working Group's rule for EXIF and IPTC: UTF-8 if valid, else Windows text."""
    if isinstance(value, dict):
        return {name: _decoded(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    raw = _raw(str(value)).replace(b"\0", b"")
    try:
        return raw.decode().strip()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace").strip()


def texts(value: Any, *fields: str) -> list[str]:
    """The text in a value, or in these nested fields of it. A file may put anything anywhere."""
    return [item for item in items(value, *fields) if isinstance(item, str) and item]


def items(value: Any, *fields: str) -> list[Any]:
    """Like `texts`, but structures too. A field counts in any language: `Title-fr` is `Title`."""
    if isinstance(value, list):
        return [item for each in value for item in items(each, *fields)]
    if not fields:
        return [value]
    if not isinstance(value, dict):
        return []
    names = sorted(name for name in value if f"{name}-".startswith(f"{fields[0]}-"))
    return items(value[names[0]], *fields[1:]) if names else []
