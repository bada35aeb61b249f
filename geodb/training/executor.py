"""What runs training's tasks: threads here, or the workers of a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import starmap
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")
# A value that the executor keeps. As a task's argument, or in a list that is one, it is the value.
Handle = Any


class Executor(Protocol):
    """A task is the arguments of one call of `work`. `step` names the work in progress reports."""

    def each(
        self, step: str, work: Callable[..., Result], tasks: Iterable[tuple]
    ) -> Iterator[Result]:
        """The results, in order. Only a few tasks are begun ahead of their turn."""

    def keep(self, step: str, work: Callable[..., Any], tasks: Iterable[tuple]) -> list[Handle]: ...

    def share(self, value: Any) -> Handle: ...


@dataclass(frozen=True)
class Threads:
    """With one core, all work is done in the caller's thread, as a stored routine needs."""

    cores: int = 1
    report: Callable[[str], None] = lambda step: None

    def each(
        self, step: str, work: Callable[..., Result], tasks: Iterable[tuple]
    ) -> Iterator[Result]:
        reported = 0.0
        with ThreadPoolExecutor(self.cores) as pool:
            futures = (pool.submit(work, *task) for task in tasks)
            for result in in_order(futures, self.cores) if self.cores > 1 else starmap(work, tasks):
                if time.monotonic() > reported + 0.1:
                    self.report(step)
                    reported = time.monotonic()
                yield result

    def keep(self, step: str, work: Callable[..., Any], tasks: Iterable[tuple]) -> list[Handle]:
        return list(self.each(step, work, tasks))

    def share(self, value: Any) -> Handle:
        return value


SERIAL = Threads()


def in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """The results of futures that are made only as they are needed."""
    begun: deque[Any] = deque()
    for future in futures:
        begun.append(future)
        if len(begun) > ahead:
            yield begun.popleft().result()
    while begun:
        yield begun.popleft().result()
