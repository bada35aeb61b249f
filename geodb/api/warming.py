"""The waits that happen once: compiling kernels here, and filling the server's caches."""

import functools

from numba.core import event

from geodb.api.connection import say


class _Announcer(event.Listener):
    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said:
            self.said = True
            say("Compiling numerical code for this machine. Later runs reuse it.")

    def on_end(self, ended: event.Event) -> None:
        pass


@functools.cache
def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())
