"""One data folder and the PostgreSQL processes that serve it."""

import fcntl
import os
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geodb.errors import ServerError
from geodb.install.embedded import account
from geodb.install.embedded.programs import LOCALE, Programs

SUPERUSER = "postgres"
DATABASE = "geodb"
PORT = 5432  # only names the socket
SOCKET = f".s.PGSQL.{PORT}"

# For bulk writes on a laptop. They go to postgresql.conf, so ALTER SYSTEM can change them.
TUNING = {
    "shared_buffers": "512MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "checkpoint_timeout": "15min",
    "random_page_cost": "1.1",
    "jit": "off",
    "shared_preload_libraries": "postgis-3",
    "log_checkpoints": "off",
    # A container's /dev/shm is too small for a parallel join.
    "dynamic_shared_memory_type": "sysv" if sys.platform == "linux" else "posix",
}
# Whoever reaches the socket is trusted, so the only way in lies inside the data folder.
ACCESS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
}
INITDB_OPTIONS = (
    f"--username={SUPERUSER}",
    "--auth-local=trust",
    "--auth-host=reject",
    "--encoding=UTF8",
    f"--locale={LOCALE}",
    # PostgreSQL's own collation: an upgrade of the C library cannot corrupt an index.
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--no-instructions",
    *(f"--set={name}={value}" for name, value in TUNING.items()),
)
RECOVERY_SECONDS = 600
SHUTDOWN_SECONDS = 20


@dataclass(frozen=True)
class Cluster:
    folder: Path
    programs: Programs

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log_file(self) -> Path:
        return self.folder / "server.log"

    @property
    def _lifeline(self) -> Path:
        """Locked by all the server's processes. Unlike a process id, a lock is never stale."""
        return self.folder / "lifeline"

    def alive(self) -> bool:
        try:
            with self._lifeline.open("rb") as lifeline:
                fcntl.flock(lifeline, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except BlockingIOError:
            return True
        return False

    @contextmanager
    def holding_lifeline(self) -> Iterator[int]:
        """The file descriptor that a server's processes are to inherit."""
        with self._lifeline.open("wb") as lifeline:
            fcntl.flock(lifeline, fcntl.LOCK_EX)
            yield lifeline.fileno()

    def create(self) -> None:
        """Build aside and rename, so that a data folder is always a whole one."""
        draft = self.draft()
        self.run_alone(draft, f"CREATE DATABASE {DATABASE}\n")
        draft.rename(self.data)

    def draft(self, *options: str) -> Path:
        """A new data folder beside the one in use."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        account.hand_over(draft, account.INITDB_ID)
        self.run(["initdb", *INITDB_OPTIONS, *options], draft, user=account.INITDB_ID, input=b"")
        return draft

    def run_alone(self, data: Path, statements: str = "") -> None:
        """Recover if need be, run statements, and shut down cleanly."""
        _unlock(data)
        command = ["postgres", "--single", "-c", "exit_on_error=on", "postgres"]
        self.run(command, data, user=account.INITDB_ID, input=statements.encode())

    def launch(self, package: Path) -> None:
        """Start a server that is not alive, with the Python package and extension in `package`."""
        if self.data.stat().st_uid != account.SERVER_ID:
            account.hand_over(self.data)
        self.data.chmod(0o700)
        _unlock(self.data)
        settings = ACCESS | {"extension_control_path": f"{package}:$system"}
        options = shlex.join(f"--{name}={value}" for name, value in settings.items())
        with self.holding_lifeline() as lifeline:
            self.run(
                ["pg_ctl", "start", "--silent", f"--timeout={RECOVERY_SECONDS}", "-o", options],
                self.data,
                variables={"PYTHONPATH": str(package / "boot")},
                pass_fds=[lifeline],
                input=b"",
            )

    def shut_down(self) -> None:
        """A clean shutdown, then an abrupt one, which loses nothing that was committed."""
        with suppress(FileNotFoundError, ProcessLookupError, IndexError):
            os.kill(int((self.data / "postmaster.pid").read_bytes().split()[0]), signal.SIGINT)
        if not self._ends_within(SHUTDOWN_SECONDS):
            self.abort()

    def abort(self) -> None:
        """End every process at once, also a backend that outlived a killed server."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                ours = (process / "cwd" / "..").samefile(self.folder)  # In `data` or in a draft.
                if ours and (process / "comm").read_bytes() == b"postgres\n":
                    os.kill(int(process.name), signal.SIGQUIT)
        if not self._ends_within(SHUTDOWN_SECONDS):
            raise self.failure("The database server does not stop")

    def failure(self, what: str) -> ServerError:
        lines = self.log_file.read_text(errors="replace").strip().splitlines()
        return ServerError("\n".join([f"{what}:", *lines[-6:]]), f"The log is {self.log_file}.")

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.alive() and time.monotonic() < deadline:
            time.sleep(0.02)
        return not self.alive()

    def run(
        self,
        command: list[str],
        data: Path,
        variables: dict[str, str] | None = None,
        **options: Any,
    ) -> None:
        name, *arguments = command
        environment = self.programs.environment() | {"PGDATA": account.working_folder(data)}
        with self.log_file.open("ab") as log:
            result = account.run(
                [self.programs.path(name), *arguments],
                cwd=data,
                env=environment | (variables or {}),
                stdout=log,
                stderr=log,
                **options,
            )
        if result.returncode:
            raise self.failure(f"The database server could not start, because {name} failed")


def _unlock(data: Path) -> None:
    """After a crash these may name a process id that something else has by now."""
    for stale in ("postmaster.pid", f"{SOCKET}.lock"):
        (data / stale).unlink(missing_ok=True)
