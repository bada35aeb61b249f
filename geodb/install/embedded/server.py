"""The embedded server of one home: brings programs, package, data and processes up to date."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from psycopg.pq import PGconn, Ping

from geodb.errors import ServerError
from geodb.install.embedded import folders, upgrading
from geodb.install.embedded.cluster import (
    DATABASE,
    PORT,
    RECOVERY_SECONDS,
    SOCKET,
    SUPERUSER,
    Cluster,
)
from geodb.install.embedded.package import PackageCopy, Prepare, drop_old_copies
from geodb.install.embedded.programs import Programs

LONGEST_SOCKET_PATH = 103  # bytes on macOS; Linux allows 107


@dataclass(frozen=True)
class Server:
    """Both paths are absolute."""

    home: Path
    cache: Path

    @property
    def programs(self) -> Programs:
        return Programs(self.cache)

    @property
    def cluster(self) -> Cluster:
        return Cluster(self.home / "geodb-server", self.programs)

    @property
    def url(self) -> str:
        host = quote(os.fsencode(self._socket_folder))
        return f"postgresql://{SUPERUSER}@/{DATABASE}?host={host}&port={PORT}"

    def start(self, prepare: Prepare | None = None, say: Callable[[str], None] = print) -> str:
        with self._explained():
            copy = PackageCopy.current(self.cache)
            current = copy.ready(prepare) and folders.points(self._package_link, copy.folder)
            if not (current and self._has_current_programs() and self.running()):
                folders.make_private(self.cluster.folder)
                self.programs.install(say)
                # A running server would have to drop its connections for a new release.
                if not self.cluster.alive() and self.programs.is_due_for_update():
                    self.programs.update(say)
                copy.make(self.programs, prepare)
                with folders.locked(self.cluster.data):
                    self._switch_to(copy)
                    self._serve(say)
                    self._clear_away()
        return self.url

    def update(self, say: Callable[[str], None] = print) -> None:
        with self._explained():
            if self.programs.installation():
                self.programs.update(say)

    def stop(self) -> bool:
        with self._explained():
            if not self.cluster.alive():
                return False
            with folders.locked(self.cluster.data):
                answered = self._ping() != Ping.NO_RESPONSE
                self._halt()
            return answered

    def running(self) -> bool:
        with self._explained():
            return self._ping() == Ping.OK

    def program(self, name: str, say: Callable[[str], None] = print) -> Path:
        with self._explained():
            self.programs.install(say)
        if not self.programs.path(name).is_file():
            raise ServerError(f"The embedded server has no program {name!r}.", "Try psql.")
        return self.programs.path(name)

    def _switch_to(self, copy: PackageCopy) -> None:
        """New connections get the new copy, and open ones finish with the one they have."""
        folders.make_public(self._package_link.parent)
        folders.point(self._package_link, copy.folder)
        drop_old_copies(self.cache)

    def _clear_away(self) -> None:
        upgrading.forget_earlier(self.cluster)
        notes = self.cache / "launches"
        folders.make_public(notes)
        folders.point(notes / folders.short_name(self.home), self._launch_note)
        last_run = []
        for note in notes.iterdir():
            with suppress(OSError):  # Its home has been deleted.
                last_run.append(os.fsdecode(note.read_bytes()))
        self.programs.drop_unused(last_run)

    def _serve(self, say: Callable[[str], None]) -> None:
        if self._has_current_programs() and self._settled_ping() == Ping.OK:
            return
        self._halt()
        upgrading.ensure_current(self.cluster, say)
        if not self.cluster.data.exists():
            say(f"Creating a database in {self.home}")
            self.cluster.create()
        self._launch_note.write_bytes(self._launch_facts())
        self.cluster.launch(self._package_link)
        if self._settled_ping() != Ping.OK:
            raise self.cluster.failure("The database server started but does not answer")

    def _halt(self) -> None:
        if self._ping() != Ping.NO_RESPONSE:
            self.cluster.shut_down()
        elif self.cluster.alive():
            self.cluster.abort()

    def _ping(self) -> int:
        if not self.cluster.alive():
            return Ping.NO_RESPONSE
        self._link_socket_folder()
        return PGconn.ping(f"{self.url}&connect_timeout=60".encode())

    def _settled_ping(self) -> int:
        """Wait while the server is recovering or shutting down."""
        deadline = time.monotonic() + RECOVERY_SECONDS
        while (answer := self._ping()) == Ping.REJECT and time.monotonic() < deadline:
            time.sleep(0.05)
        return answer

    @property
    def _package_link(self) -> Path:
        return self.cache / "homes" / folders.short_name(self.home)

    @property
    def _launch_note(self) -> Path:
        return self.cluster.folder / "launched-with"

    def _launch_facts(self) -> bytes:
        return os.fsencode(f"{self.programs.installation()}\n{self._package_link}\n")

    def _has_current_programs(self) -> bool:
        """A server whose cache was wiped still answers, but can load no library."""
        return self._launch_note.exists() and self._launch_note.read_bytes() == self._launch_facts()

    @property
    def _socket_folder(self) -> Path:
        """The data folder, or a link to it where libpq cannot take its path."""
        path = os.fsencode(self.cluster.data / SOCKET)
        if len(path) <= LONGEST_SOCKET_PATH and path.isascii() and b"," not in path:
            return self.cluster.data
        return Path(f"/tmp/geodb-{os.geteuid()}") / folders.short_name(self.home)

    def _link_socket_folder(self) -> None:
        link = self._socket_folder
        if link != self.cluster.data:
            folders.make_private(link.parent)
            with folders.locked(link.parent / "links"):
                if not folders.points(link, self.cluster.data):
                    folders.point(link, self.cluster.data)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ServerError(
                f"The embedded server cannot use its files: {error}.",
                f"GEODB_HOME ({self.home}) and GEODB_CACHE ({self.cache}) must be folders that "
                "you can write to, on a disk with free space.",
            ) from error
