"""Bringing a router's shards and a Dask cluster to a training or a scoring."""

from collections.abc import Iterator
from contextlib import contextmanager

from geodb.distributed import cluster
from geodb.store.client import Client
from geodb.store.estimation.deployment import Deployment
from geodb.store.server import shards
from geodb.store.session import Progress


@contextmanager
def deployed(client: Client, scheduler: str | None, progress: Progress) -> Iterator[Deployment]:
    with shards.opened(client) as opened, cluster.joined(scheduler, progress) as workers:
        yield Deployment(opened, workers)
