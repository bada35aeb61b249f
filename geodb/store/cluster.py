"""A crew of Dask workers."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from geodb.errors import ServerError, UnsupportedError
from geodb.methods.crew import Kept, Result, in_turn
from geodb.store import extension
from geodb.store.client import Client
from geodb.store.session import Progress

_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    dask: Any
    progress: Progress

    def each(
        self, step: str, work: Callable[..., Result], tasks: Iterable[tuple]
    ) -> Iterator[Result]:
        self.progress(step, 0, 0)
        futures = (self.dask.submit(work, *task, pure=False) for task in tasks)
        return in_turn(futures, 2 * sum(self.dask.nthreads().values()))

    def keep(self, step: str, work: Callable[..., Any], tasks: Iterable[tuple]) -> list[Kept]:
        return [self.dask.submit(work, *task, pure=False) for task in tasks]

    def share(self, value: Any) -> Kept:
        # As a task's result, and not scattered, it outlives the worker that holds it.
        return self.dask.submit(_Constant(value), pure=False)

    def visiting(self, client: Client, work: Callable[..., Result]) -> Callable[..., Result]:
        """`work` as a worker does it: on a connection of its own, in one transaction."""
        return _Visit(client.url, work)


@dataclass(frozen=True)
class _Constant:
    value: Any = field(repr=False)

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True)
class _Visit:
    url: str = field(repr=False)  # Dask logs a failed task, and this may hold a password.
    work: Callable[..., Any]

    def __call__(self, task: Any) -> Any:
        with Client(self.url) as client, client.transaction():
            return self.work(client, task)


@contextmanager
def joined(address: str | None, progress: Progress) -> Iterator[Cluster | None]:
    """The cluster of the scheduler at an address, if one is given."""
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        hint = 'Install geodb with its extra, as in pip install ".[dask]".'
        raise UnsupportedError("A scheduler needs Dask.", hint) from None
    try:
        dask = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "Give the address that dask scheduler prints, such as tcp://10.0.0.1:8786."
        raise ServerError(f"No Dask scheduler answers at {address!r}.", hint) from error
    with dask:
        _require_workers(dask)
        try:
            yield Cluster(dask, progress)
        except distributed.KilledWorker as error:
            hint = "See the workers' logs. They may need more memory, or fewer threads each."
            raise ServerError("A task killed every Dask worker that tried it.", hint) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise ServerError("The Dask scheduler went away.", "Start it again.") from error


def _require_workers(dask: Any) -> None:
    try:
        dask.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise ServerError("The Dask scheduler has no worker.", "Run dask worker ADDRESS.") from None
    for worker, found in dask.run(extension.version, on_error="return").items():
        if found != extension.version():
            has = "no geodb" if isinstance(found, Exception) else f"geodb {found}"
            raise ServerError(
                f"The Dask worker {worker} has {has}, but this is {extension.version()}.",
                "Install the same geodb for the scheduler and every worker.",
            )
