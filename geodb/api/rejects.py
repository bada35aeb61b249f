"""What an import could not use: rows, counted by reason and written to a file, and dates."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from geodb.formats.values.cells import to_csv
from geodb.formats.write.atomic import replacing

_LINES_KEPT = 10


@dataclass
class Rejected:
    """The rows of one file that have one fault. `lines` are the first few."""

    file: str
    reason: str
    count: int = 0
    lines: list[int] = field(default_factory=list)


@dataclass
class Undated:
    """The photos of one file that loaded without their dates. `example` is on `line`."""

    file: str
    count: int
    line: int
    example: str


@dataclass
class RejectLog:
    """The file appears when `stack` closes without an error, and only if a row was rejected."""

    path: Path | None
    stack: ExitStack
    found: dict[tuple[str, str], Rejected] = field(default_factory=dict)
    undated: dict[str, Undated] = field(default_factory=dict)
    _file: IO[bytes] | None = None

    def add_undated(self, file: str, dates: pl.DataFrame) -> None:
        """Take a frame of line and text."""
        if not dates.is_empty():
            self.undated.setdefault(file, Undated(file, 0, *dates.row(0))).count += dates.height

    def add(self, rows: pl.DataFrame) -> None:
        """Take a frame of file, line, reason and text."""
        for file, reason, lines in (
            rows.group_by("file", "reason", maintain_order=True).agg("line").rows()
        ):
            kind = self.found.setdefault((file, reason), Rejected(file, reason))
            kind.count += len(lines)
            kind.lines = (kind.lines + lines)[:_LINES_KEPT]
        if self.path is None or rows.is_empty():
            return
        first = self._file is None
        if self._file is None:
            draft = self.stack.enter_context(replacing(self.path))
            self._file = self.stack.enter_context(draft.open("wb"))
        self._file.write(to_csv(rows.select("file", "line", "reason", "text"), header=first))
