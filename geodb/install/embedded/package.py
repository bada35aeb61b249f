"""The server's copies of the geodb package, one for each content, shared by all homes."""

import hashlib
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from geodb import resources
from geodb.install.embedded import account, folders
from geodb.install.embedded.programs import Programs

Prepare = Callable[[Path], None]

KEEP_SECONDS = 7 * 24 * 3600


def package_files() -> dict[str, bytes]:
    """The package as a wheel lays it out, by path."""
    sources = {
        "geodb": resources.PACKAGE,
        "geodb/sql": resources.SQL,
        "geodb/migrations": resources.MIGRATIONS,
    }
    files = {
        f"{name}/{path.relative_to(source)}": path.read_bytes()
        for name, source in sources.items()
        for path in source.rglob("[!.]*")
        if path.parent.name != "__pycache__" and path.is_file()
    }
    return files | {"boot/sitecustomize.py": files["geodb/install/embedded/boot.py"]}


@dataclass(frozen=True)
class PackageCopy:
    folder: Path
    files: dict[str, bytes]

    @classmethod
    def current(cls, cache: Path) -> "PackageCopy":
        files = package_files()
        digests = sorted((name, hashlib.sha256(data).digest()) for name, data in files.items())
        return cls(cache / "packages" / folders.short_name(digests), files)

    def ready(self, prepare: Prepare | None) -> bool:
        return (self.folder / ("prepared" if prepare else "copied")).exists()

    def make(self, programs: Programs, prepare: Prepare | None) -> None:
        folders.make_public(self.folder.parent)
        with folders.locked(self.folder):
            if not self.ready(None):
                self._copy(programs)
            if prepare and not self.ready(prepare):
                self._prepare(prepare)

    def _copy(self, programs: Programs) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, data in self.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)
        # Root's server cannot write bytecode here, and every backend would compile it anew.
        subprocess.run(
            [programs.path("python"), "-m", "compileall", "-qq", self.folder / "geodb"],
            env=programs.environment(),
            cwd=self.folder,
        )
        _publish(self.folder)
        (self.folder.parent / "kernels").mkdir(mode=0o700, exist_ok=True)
        account.hand_over(self.folder.parent / "kernels")
        (self.folder / "copied").touch()

    def _prepare(self, prepare: Prepare) -> None:
        parts = [self.folder / "extension", self.folder / "cache"]
        for part in parts:
            shutil.rmtree(part, ignore_errors=True)
            part.mkdir()
        prepare(self.folder)
        for part in parts:
            _publish(part)
        (self.folder / "prepared").touch()


def _publish(folder: Path) -> None:
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


def drop_old_copies(cache: Path) -> None:
    """Remove the copies that are over a week old and that no home points to."""
    in_use = {link.resolve() for link in (cache / "homes").iterdir()}
    with folders.locked(cache / "packages"):
        for receipt in list((cache / "packages").glob("*/copied")):
            old = time.time() - receipt.stat().st_mtime > KEEP_SECONDS
            if old and receipt.parent.resolve() not in in_use:
                receipt.unlink()
                shutil.rmtree(receipt.parent)
