"""How compiled kernels are kept on disk, and loaded quickly.

Numba's own cache watches only a kernel's file, so it would serve stale code after a change to a
step or constant from another module. This one is keyed by everything that the module imports. It
builds on Numba's internals, which is why pyproject.toml pins its minor version.
"""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from geodb import resources

_IMPORT = re.compile(r"^from geodb([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_read = functools.cache(Path.read_bytes)


class _Locator(caching.UserProvidedCacheLocator):
    def __init__(self, function: Any, source: str) -> None:
        super().__init__(function, source)
        root = os.environ.get("NUMBA_CACHE_DIR") or resources.user_cache() / "kernels"
        self._cache_path = str(Path(root) / _digest(Path(source)))

    @classmethod
    def from_function(cls, function: Any, source: str) -> Any:
        return super(caching.UserProvidedCacheLocator, cls).from_function(function, source)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class Cache(caching.Cache):
    _impl_class: Any = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, which takes half a second."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


@functools.cache
def _digest(source: Path) -> str:
    seen, queue = set(), [source]
    while queue:
        if (path := queue.pop()) not in seen:
            seen.add(path)
            queue += _imports(path)
    return hashlib.sha256(b"".join(map(_read, sorted(seen)))).hexdigest()[:16]


@functools.cache
def _imports(source: Path) -> list[Path]:
    modules, files = [], _files()
    for package, names in _IMPORT.findall(_read(source).decode()):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [files[module] for module in modules if module in files]


@functools.cache
def _files() -> dict[str, Path]:
    """Each module's file, by its name after `geodb`."""
    start = len(str(resources.PACKAGE))
    return {
        str(path)[start:-3].replace(os.sep, "."): path for path in resources.PACKAGE.rglob("*.py")
    }
