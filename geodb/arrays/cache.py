"""Arrays that are slow to derive, kept on disk and mapped into memory.

Every process that maps them shares one copy. The cache holds nothing of its own: each entry can
be rebuilt from the database or from an installed package, so deleting it is always safe.
"""

import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from geodb import resources
from geodb.arrays.kernels import Array

Arrays = dict[str, Array]
_Tuple = TypeVar("_Tuple")

_KEPT_OF_A_KIND = 6


def client_folder() -> Path:
    return resources.user_cache() / "arrays"


def find(folder: Path, kind: str, key: str) -> Arrays | None:
    """GEODB_SEED_CACHE names a second, read-only folder that is looked in first."""
    for place in filter(None, [os.environ.get("GEODB_SEED_CACHE"), folder]):
        with suppress(OSError):
            return _read(Path(place) / f"{kind}-{key}")
    return None


def fetch(folder: Path, kind: str, key: str, derive: Callable[[], Arrays]) -> Arrays:
    """The arrays cached as `kind` and `key`, derived first if they are missing."""
    if found := find(folder, kind, key):
        return found
    entry = folder / f"{kind}-{key}"
    arrays = derive()
    try:
        write(entry, arrays)
        _forget_old(folder, kind)
        return _read(entry)
    except OSError:  # A full or read-only disk costs only the sharing.
        return arrays


def write(entry: Path, arrays: Arrays) -> None:
    """Write an entry whole or not at all."""
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A server may reach its own folder by a relative path alone, which tempfile would resolve.
    draft = entry.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.mkdir()
        for name, array in arrays.items():
            with (draft / f"{name}.npy").open("wb") as file:
                np.save(file, array, allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())
        (draft / "index").write_text("\n".join(["arrays", *arrays]))
        _publish(draft, entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def receive(folder: Path, entry: str, draft: str, file: str | None, data: bytes) -> None:
    """Add to a file of an entry that is being copied here. With no file, the copy is complete."""
    if file is None:
        _publish(folder / draft, folder / entry)
        _forget_old(folder, entry.partition("-")[0])
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / draft).mkdir(exist_ok=True)
    with (folder / draft / file).open("ab") as opened:
        opened.write(data)
        opened.flush()
        os.fsync(opened.fileno())


def _publish(draft: Path, entry: Path) -> None:
    shutil.rmtree(entry, ignore_errors=True)
    draft.rename(entry)


def _read(entry: Path) -> Arrays:
    names = (entry / "index").read_text().split("\n")
    if names[0] != "arrays":
        raise OSError(f"{entry} is damaged")
    # Copy-on-write maps count as writable, so kernels need no second compilation for them.
    return {name: np.asarray(np.load(entry / f"{name}.npy", mmap_mode="c")) for name in names[1:]}


def _forget_old(folder: Path, kind: str) -> None:
    entries = sorted(folder.glob(f"{kind}-*"), key=lambda entry: entry.stat().st_mtime)
    for entry in entries[:-_KEPT_OF_A_KIND]:
        shutil.rmtree(entry, ignore_errors=True)


def flatten(prefix: str, value: tuple | dict) -> Arrays:
    """The arrays of nested named tuples and dicts, under dotted names."""
    flat: Arrays = {}
    fields = value if isinstance(value, dict) else value._asdict()  # type: ignore[attr-defined]
    for name, field in fields.items():
        key = f"{prefix}.{name}"
        flat |= flatten(key, field) if isinstance(field, tuple | dict) else {key: field}
    return flat


def restore(prefix: str, kind: type[_Tuple], arrays: Arrays) -> _Tuple:
    """The inverse of `flatten` for a named tuple."""
    return kind(
        *(
            restore(f"{prefix}.{name}", field, arrays)
            if hasattr(field, "_fields")
            else arrays[f"{prefix}.{name}"]
            for name, field in kind.__annotations__.items()
        )
    )
