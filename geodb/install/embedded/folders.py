"""Folders with the permissions they need whatever the umask, and locks on them."""

import hashlib
import os
import stat
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock

from geodb.errors import ServerError


def short_name(text: object) -> str:
    return hashlib.sha256(os.fsencode(str(text))).hexdigest()[:16]


def make_public(folder: Path) -> None:
    """Create what is missing of a path, readable by all. Existing folders stay as they are."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        missing.chmod(0o755)


def make_private(folder: Path) -> None:
    """Create a folder of geodb's own that no other account can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise ServerError(
            f"{folder} is a link, or belongs to another account.",
            "Run geodb as its owner, or set GEODB_HOME to a short path of your own.",
        )
    folder.chmod(0o700)


def point(link: Path, target: Path) -> None:
    """Make or redirect a symbolic link in one step."""
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def points(link: Path, target: Path) -> bool:
    return link.is_symlink() and link.readlink() == target


def locked(path: Path) -> AbstractContextManager[object]:
    """Wait for the sole right to build or change `path`."""
    return FileLock(f"{path}.lock", mode=0o600)
