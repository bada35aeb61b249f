"""An executor of Dask workers."""

import logging
import socket
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from geodb.arrays import cache
from geodb.errors import ServerError, UnsupportedError
from geodb.store.client import Client
from geodb.store.estimation import models
from geodb.store.server import extension
from geodb.store.session import Progress
from geodb.training.executor import Handle, Result, in_order

_PATIENCE_SECONDS = 10
_COPIED_AT_A_TIME = 2**26


@dataclass(frozen=True)
class Cluster:
    dask: Any
    progress: Progress

    def each(
        self, step: str, work: Callable[..., Result], tasks: Iterable[tuple]
    ) -> Iterator[Result]:
        self.progress(step, 0, 0)
        futures = (self.dask.submit(work, *task, pure=False) for task in tasks)
        return in_order(futures, 2 * sum(self.dask.nthreads().values()))

    def keep(self, step: str, work: Callable[..., Any], tasks: Iterable[tuple]) -> list[Handle]:
        return [self.dask.submit(work, *task, pure=False) for task in tasks]

    def share(self, value: Any) -> Handle:
        # As a task's result, and not scattered, it outlives the worker that holds it.
        return self.dask.submit(_Constant(value), pure=False)

    def visiting(self, client: Client, work: Callable[..., Result]) -> Callable[..., Result]:
        """`work` as a worker does it: on a connection of its own, in one transaction."""
        return _Visit(client.url, work)

    def supply(self, entry: Path | None) -> None:
        """Copy a model's arrays to the machines that lack them.

        A worker could derive them from the database, but only with the whole model in memory.
        """
        if entry is None or not entry.is_dir():
            return
        lacking = {where: one for one, where in self.dask.run(_lacks, entry.name).items() if where}
        if not lacking:
            return
        self.progress("Copying the model to the workers", 0, 0)
        # Named as an entry is, so that what an interrupted copy leaves is cleared away in its turn.
        draft = f"{entry.name}.{uuid.uuid4().hex}"
        send = partial(self.dask.run, _receive, entry.name, draft, workers=[*lacking.values()])
        for path in entry.iterdir():
            with path.open("rb") as file:
                while data := file.read(_COPIED_AT_A_TIME):
                    send(path.name, data)
        send(None, b"")


def _lacks(entry: str) -> tuple[str, str] | None:
    """A name for the worker's cache, unless that has the entry."""
    folder = cache.client_folder()
    return None if (folder / entry).is_dir() else (socket.gethostname(), str(folder))


def _receive(entry: str, draft: str, file: str | None, data: bytes) -> None:
    cache.receive(cache.client_folder(), entry, draft, file, data)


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
            result = self.work(client, task)
        _make_room()
        return result


def _make_room() -> None:
    """Dask counts a mapped model's pages as a worker's own, and would pause it for good."""
    import distributed

    worker = distributed.get_worker()
    limit = worker.memory_manager.memory_limit
    if limit and worker.monitor.get_process_memory() > limit / 2:
        models.unmap()


@contextmanager
def joined(address: str | None, progress: Progress) -> Iterator[Cluster | None]:
    """The cluster of the scheduler at an address, if one is given."""
    if address is None:
        yield None
        return
    try:
        import distributed
        from dask import config
    except ImportError:
        hint = 'Install geodb with its extra, as in pip install ".[dask]".'
        raise UnsupportedError("A scheduler needs Dask.", hint) from None
    # It would print a traceback for each failure that is raised here too.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        dask = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "Give the address that dask scheduler prints, such as tcp://10.0.0.1:8786."
        raise ServerError(f"No Dask scheduler answers at {address!r}.", hint) from error
    with dask, config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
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
