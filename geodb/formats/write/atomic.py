"""Writing a file whole or not at all."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from geodb.errors import InputError

# A draft is in a folder, because GDAL wants a name that is free and puts its journal beside it.
_PREFIX = ".geodb-draft-"
# Its writer holds a lock on this file, which the system frees however the writer ends.
_LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `path` if the block ends without an error."""
    remove_abandoned(path.resolve().parent)
    with drafting(path, like=path) as draft:
        yield draft


@contextmanager
def drafting(path: Path, like: Path | None) -> Iterator[Path]:
    """`replacing`, for one of many files in a folder. It gets the owner and mode of `like`."""
    target = path.resolve()
    with scratch(path) as draft:
        yield draft
        owned = _copy_rights(like, draft) if like and like.exists() else True
        if owned or not target.exists():
            draft.replace(target)
        else:
            # Only root may give a file away, so another account's is written over where it is.
            shutil.copyfile(draft, target)


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """A free path of the same name on the same disk, which is gone after the block."""
    target = path.resolve()
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a file.")
        with ExitStack() as stack:
            yield _locked_folder(target.parent, stack) / target.name
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def remove_abandoned(parent: Path) -> None:
    """Remove the drafts that killed commands left in a folder."""
    with suppress(OSError):
        for folder in parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if not folder.is_symlink():
                    with (folder / _LOCK).open("ab") as lock:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        shutil.rmtree(folder)


def _locked_folder(parent: Path, stack: ExitStack) -> Path:
    # Until it is locked, another command can take a new folder for an abandoned one.
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(FileNotFoundError):
            lock = stack.enter_context((folder / _LOCK).open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(lock.fileno()), (folder / _LOCK).stat()):
                return folder


def _copy_rights(source: Path, draft: Path) -> bool:
    """Copy the mode, access lists, owner and group; say whether the last two could be."""
    shutil.copystat(source, draft)
    os.utime(draft)
    wanted, has = source.stat(), draft.stat()
    try:
        if (wanted.st_uid, wanted.st_gid) != (has.st_uid, has.st_gid):
            os.chown(draft, wanted.st_uid, wanted.st_gid)
    except PermissionError:
        return False
    return True
