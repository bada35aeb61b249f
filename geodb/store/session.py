"""The little that the store asks of a database, so the same code runs on either side of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

Row = Mapping[str, Any]
# Each key is a column's name and SQL type, such as "id integer". Geometry travels as bytea.
Columns = Mapping[str, Sequence[Any]]
Task = TypeVar("Task")
Result = TypeVar("Result")


class Session(Protocol):
    @property
    def cache(self) -> Path:
        """Where derived arrays may be kept."""

    @property
    def cores(self) -> int:
        """How many threads may work at once."""

    def query(self, sql: str, *values: Any) -> Sequence[Row]:
        """Run one statement. Each parameter carries its type where first used: `$1::integer`."""

    def write(self, table: str, columns: Columns) -> None: ...

    def transaction(self) -> AbstractContextManager[Any]: ...

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        """Try to take a lock that lasts at least as long as the block."""

    def each(
        self, work: Callable[["Session", Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Do each task atomically. A client does several at once, and commits each."""


# Told of each step: its name, and how much of it is done if that is known.
Progress = Callable[[str, int, int], None]


def quiet(step: str, done: int, total: int) -> None:
    """The progress report of a caller that wants none."""
