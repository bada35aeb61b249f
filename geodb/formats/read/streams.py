"""Files and standard input, compressed or not, as blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from geodb.errors import InputError
from geodb.formats.values.bounds import check_expansion
from geodb.formats.values.limits import MAX_DOCUMENT_LENGTH, MAX_LINE_LENGTH

BLOCK_LENGTH = 4_000_000
TOO_LONG = f"the line is longer than {MAX_LINE_LENGTH:,} characters"
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class Stream:
    """Decompressed bytes, and the stored file that they come from."""

    data: io.BufferedReader
    stored: IO[bytes]

    def progress(self) -> float | None:
        try:
            return min(1.0, self.stored.tell() / os.fstat(self.stored.fileno()).st_size)
        except (OSError, ZeroDivisionError):
            return None


@dataclass(frozen=True)
class Block:
    """Whole lines that each end in a line feed; the first has the number `line`."""

    text: str
    line: int
    progress: float | None

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


@contextmanager
def open_stream(path: Path | str) -> Iterator[Stream]:
    """Open a file, or standard input for "-". Compression is told by content, not by name."""
    with os_errors(), ExitStack() as stack:
        stored: Any = sys.stdin.buffer
        if str(path) != "-":
            stored = stack.enter_context(Path(path).open("rb"))
        data = stored
        if not hasattr(stored, "peek"):
            data = io.BufferedReader(stored)
            stack.callback(data.detach)
        for magic, module in _COMPRESSIONS.items():
            if data.peek(8).startswith(magic):
                data = stack.enter_context(module.open(data))
        yield Stream(data, stored)


@contextmanager
def as_file(stream: Stream, path: Path | str) -> Iterator[Path]:
    """A plain file with the stream's bytes, for readers that need to seek."""
    path = Path(path)
    if stream.data is stream.stored and str(path) != "-" and path.is_file():
        yield path.absolute()
        return
    with tempfile.TemporaryDirectory(prefix="geodb-") as folder:
        copy = Path(folder, path.stem if path.suffix in (".gz", ".bz2", ".xz") else path.name)
        with copy.open("wb") as file:
            while data := stream.data.read(BLOCK_LENGTH):
                file.write(data)
                if stream.stored.seekable():
                    check_expansion(copy.name, stream.stored.tell(), file.tell())
        yield copy


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(
            f"The compressed data is damaged or cut short ({error}).", "Fetch the file again."
        ) from None
    except OSError as error:
        name = error.filename or "the file"
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def read_blocks(stream: Stream, encoding: str) -> Iterator[Block]:
    """Decode `stream`, with every kind of line end turned into a line feed."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    file, line = io.TextIOWrapper(stream.data, codec), 1
    try:
        while text := file.read(BLOCK_LENGTH):
            # A JSON document may be one line; readers of records apply the lower limit themselves.
            rest = file.readline(MAX_DOCUMENT_LENGTH)
            end = line + text.count("\n")
            if len(rest) == MAX_DOCUMENT_LENGTH:
                raise InputError(
                    f"Line {end} is longer than {MAX_DOCUMENT_LENGTH:,} characters.",
                    "Write one photo to a line.",
                )
            text += rest
            yield Block(text if text.endswith("\n") else f"{text}\n", line, stream.progress())
            line = end + 1
    except UnicodeError as error:
        raise _not_text(error, encoding) from None
    finally:
        # Standard input stays open. A file may be closed by now.
        with suppress(ValueError):
            file.detach()


def _not_text(error: UnicodeError, encoding: str) -> InputError:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" near {error.object[max(0, error.start - 20) : error.end + 10]!r}"
    return InputError(
        f"The file is not {encoding} text{near}.",
        "Save it as UTF-8, or give its encoding: from Windows that is often cp1252 or utf-16.",
    )
