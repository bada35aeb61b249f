"""Spreading a database's photos over shards."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from geodb.api.connection import connect, explained, say
from geodb.api.training import score_pending
from geodb.errors import GeodbError, InputError
from geodb.install import database
from geodb.store import state
from geodb.store.server import routing, shards
from geodb.store.server.routing import MOST_SHARDS
from geodb.store.server.shards import Shard
from geodb.store.session import Progress, quiet


@dataclass(frozen=True)
class ShardInfo:
    """`address` is its host, port and database. `pending` counts among `unlocated`."""

    number: int
    address: str
    known: int
    unlocated: int
    pending: int
    model_id: int | None


def create_shards(
    urls: Sequence[str], *, db: str | None = None, progress: Progress = quiet
) -> list[ShardInfo]:
    """Make the database a router, and move its photos to the empty databases at `urls`."""
    if isinstance(urls, str) or not 2 <= len(urls) <= MOST_SHARDS or not all(urls):
        raise InputError(f"A router needs 2 to {MOST_SHARDS} shards.", "Give a URL for each.")
    with connect(db, create=True) as router, ExitStack() as stack:
        opened = [stack.enter_context(_set_up(*one)) for one in enumerate(urls, 1)]
        progress("Moving photos to their shards", 0, 0)
        routing.create(router, opened)
        if state.model_id(router) is not None:
            score_pending(router, progress)
    return list_shards(db=db)


def claim_shards(*, db: str | None = None) -> list[ShardInfo]:
    """Make a restored router the one that its shards serve. The earlier one stops working."""
    with connect(db) as router, shards.opened(router, checked=False) as opened:
        if not opened:
            raise InputError("This database is no router.", "See geodb shards create.")
        routing.claim(router, opened)
    return list_shards(db=db)


def list_shards(*, db: str | None = None) -> list[ShardInfo]:
    """A router's shards. Any other database has none."""
    with connect(db) as router, shards.opened(router) as opened:
        return [ShardInfo(one.number, one.address, **one.counts()) for one in opened]


def _set_up(number: int, url: str) -> Shard:
    try:
        with explained(), database.open_client(url, create=True, say=say):
            return Shard(number, url)
    except GeodbError as error:
        raise type(error)(f"Shard {number}: {error.message}", error.hint) from None
