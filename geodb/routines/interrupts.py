"""Letting a cancel or a timeout stop Python.

PostgreSQL notices either only while it runs a statement, so a timer on processor time has Python
run an empty one now and then. Imports and Numba's compiler would be left broken if stopped just
anywhere: the timer leaves them alone, and the compiler asks between its passes.
"""

import functools
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

import plpy
from numba.core import event

from geodb.store import backend

_SECONDS = 0.1
# Within the session, the server is in the middle of another statement.
_LEFT_ALONE = ("importlib", "numba", "llvmlite", "geodb.store.backend:Backend.query", __name__)


class _Stop(BaseException):
    """Passes through the handlers that libraries have for ordinary errors."""


@dataclass
class _Watch:
    depth: int = 0
    error: Exception | None = None


_watch = _Watch()


@contextmanager
def allowed() -> Iterator[None]:
    _prepare()
    _watch.depth += 1
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS, _SECONDS)
        yield
    finally:
        _watch.depth -= 1
        if not _watch.depth:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        # The server reports a cancel once, so it counts even if something swallowed the _Stop.
        error, _watch.error = _watch.error, None
        if error:
            raise error from None


def _check() -> None:
    if _watch.depth and not _watch.error:
        try:
            backend.check_cancel()
        except plpy.SPIError as error:
            _watch.error = error
    if _watch.error:
        raise _Stop


def _tick(number: int, frame: FrameType | None) -> None:
    places = (
        f"{caller.f_globals.get('__name__')}:{caller.f_code.co_qualname}"
        for caller, _ in traceback.walk_stack(frame)
    )
    if not any(place.startswith(_LEFT_ALONE) for place in places):
        _check()


class _BetweenPasses(event.Listener):
    def on_start(self, started: event.Event) -> None:
        _check()

    def on_end(self, ended: event.Event) -> None:
        pass


@functools.cache
def _prepare() -> None:
    event.register("numba:run_pass", _BetweenPasses())
    # PostgreSQL has no use of its own for this signal.
    signal.signal(signal.SIGVTALRM, _tick)
    signal.siginterrupt(signal.SIGVTALRM, False)
