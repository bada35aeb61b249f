"""Which databases hold the photos, and who works on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from geodb.store.session import Progress, Result, Session
from geodb.training.executor import Executor, Handle, Threads

_SPANS = """
    SELECT min(id) AS first, max(id) AS last, count(*) AS size
    FROM (SELECT id, (row_number() OVER (ORDER BY id) - 1) / {} AS span
          FROM geodb.photo WHERE geom IS {}) numbered
    GROUP BY span ORDER BY span"""
_NONE: Any = object()


class Span(NamedTuple):
    """The ids from `first` to `last`, of which `size` were wanted."""

    first: int
    last: int
    size: int


def spans_of(session: Session, size: int, *, located: bool) -> list[Span]:
    return [
        Span(**row) for row in session.query(_SPANS.format(size, "NOT NULL" if located else "NULL"))
    ]


@dataclass(frozen=True)
class Deployment:
    """By default, one database holds the photos and its session does the work.

    `distributed.deployment` gives one its shards, and a cluster.
    """

    shards: Sequence[Any] = ()
    cluster: Any = None

    def holders(self, session: Session) -> Sequence[Any]:
        return self.shards or [session]

    def require_shards(self, session: Session) -> None:
        if not self.shards:
            hint = "Use the geodb command or its Python API, which reach the shards."
            refuse = "CALL geodb._not_on_a_router('train or score in SQL', $1::text)"
            session.query(refuse, hint)

    def scores_itself(self, holder: Any) -> bool:
        """Whether its own server is to score its photos, so that each shard adds its cores."""
        return bool(self.shards) and not self.cluster and holder.has_python

    def executor(self, session: Session, progress: Progress) -> Executor:
        return self.cluster or Threads(session.cores, lambda step: progress(step, 0, 0))

    def visit(
        self, step: str, work: Callable[[Session, Any], Result], tasks: Sequence[tuple[Any, list]]
    ) -> Iterator[Result]:
        """Do each holder's tasks in its database, all holders at once."""
        if cluster := self.cluster:
            visits = ([(cluster.visiting(on, work), task) for task in own] for on, own in tasks)
            return cluster.each(step, _call, _interleaved(visits))
        return _interleaved([holder.each(work, own) for holder, own in tasks])

    def visit_and_keep(
        self, step: str, work: Callable[[Session, Any], Any], holder: Any, tasks: list
    ) -> Iterator[Handle]:
        """Like `visit`, but the results stay with the executor."""
        if cluster := self.cluster:
            return iter(cluster.keep(step, cluster.visiting(holder, work), zip(tasks)))
        return holder.each(work, tasks)


SINGLE = Deployment()


def _call(work: Callable[[Any], Result], task: Any) -> Result:
    return work(task)


def _interleaved(sequences: Any) -> Iterator[Any]:
    turns = zip_longest(*sequences, fillvalue=_NONE)
    return (item for item in chain.from_iterable(turns) if item is not _NONE)
