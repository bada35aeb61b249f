"""Who runs the server: the user, or for root, whom PostgreSQL refuses, an id of its own."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# Not `nobody`, which other services share. Neither Debian nor systemd hands out this id,
# and it needs no entry in /etc/passwd.
SERVER_ID = 60654
# initdb alone insists on an account with a name: `daemon` on every Unix.
INITDB_ID = 1


def is_root() -> bool:
    return os.geteuid() == 0


def run(
    command: Sequence[str | Path], user: int = SERVER_ID, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """Run a command as ourselves, or as `user` when we are root."""
    if is_root():
        options |= {"user": user, "group": user, "extra_groups": []}
    return subprocess.run(command, check=False, **options)


def hand_over(folder: Path, user: int = SERVER_ID) -> None:
    if is_root():
        # The folder goes last, so that its owner tells whether the job was finished.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, user, user, follow_symlinks=False)


def working_folder(folder: Path, handle: str = "cwd") -> str:
    """The path by which a command that `run` started in `folder` can name it.

    `handle` is "fd/N" for a folder that the command inherits open instead.
    This one skips the folders above, so root's private folders stay closed to the server.
    """
    return f"/proc/self/{handle}" if is_root() and sys.platform == "linux" else str(folder)


def can_reach(folder: Path) -> bool:
    return run(["/bin/sh", "-c", 'cd "$0"', folder], capture_output=True).returncode == 0
