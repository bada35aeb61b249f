"""PostgreSQL, PostGIS and the server's own Python, installed once for all homes."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from geodb.errors import ServerError
from geodb.install import conda
from geodb.install.embedded import account, folders

_SQLITE = "sqlite >=3.45"  # left alone, the solver picks one too old for GDAL
SPECS = (
    "postgresql 18.*",
    "postgis 3.6.*",
    "postgresql-plpython",
    "python 3.12.*",
    "numpy 2.*",
    "scipy >=1.13",
    "numba 0.68.*",
    _SQLITE,
)
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
UPDATE_SECONDS = 7 * 24 * 3600
_SOLVING_SECONDS = 60


@dataclass(frozen=True)
class Programs:
    """`specs` starts with PostgreSQL's. `found` names an installation that stands in for them."""

    cache: Path
    specs: tuple[str, ...] = field(default_factory=lambda: SPECS)
    found: str | None = None

    @property
    def major(self) -> int:
        return _numbers(self.specs[0])[0]

    @property
    def family(self) -> Path:
        """The first installation. Each minor release goes beside it, as servers may be using it."""
        return self.cache / "programs" / (self.found or folders.short_name(self.specs))

    @property
    def prefix(self) -> Path:
        receipts = self.family.parent.glob(f"{self.family.name}*/installed")
        return max((one.parent for one in receipts), key=_release, default=self.family)

    def of_major(self, major: int) -> "Programs":
        """Enough to open the data of an earlier major release."""
        found = (one.name for one in installations(self.cache) if _release(one)[0][0] == major)
        specs = (f"postgresql {major}.*", "postgis", _SQLITE)
        return Programs(self.cache, specs, next(found, None))

    @property
    def _receipt(self) -> Path:
        return self.prefix / "installed"

    def path(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def installation(self) -> str | None:
        """Tells this installation from one that was wiped; None when there is none."""
        if not self._receipt.exists():
            return None
        return f"{self.prefix} {self._receipt.stat().st_mtime_ns}"

    def environment(self) -> dict[str, str]:
        """Nothing is inherited: the client's PGDATA or PYTHONPATH would mislead the server."""
        return {
            "PATH": f"{self.prefix / 'bin'}:/usr/bin:/bin",
            "HOME": str(self.prefix),
            "LANG": LOCALE,
            "PROJ_DATA": str(self.prefix / "share" / "proj"),
            "GDAL_DATA": str(self.prefix / "share" / "gdal"),
            "PYTHONHOME": str(self.prefix),
            "PYTHONNOUSERSITE": "1",
            # Backends work side by side, and slow down tenfold when each has BLAS threads too.
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }

    def install(self, say: Callable[[str], None]) -> None:
        if self.installation():
            return
        folders.make_public(self.prefix.parent)
        if not account.can_reach(self.prefix.parent):
            raise ServerError(
                f"The server does not run as root, so it cannot read programs in {self.cache}.",
                "Unset GEODB_CACHE, or set it to a folder that every account can enter.",
            )
        with folders.locked(self.family):
            if not self.installation():
                say(f"Downloading PostgreSQL {self.major} and PostGIS to {self.cache} (once)")
                self._install_in(self.family)

    def is_due_for_update(self) -> bool:
        stamps = [one for one in (self._receipt, self.prefix / "checked") if one.exists()]
        return all(time.time() - one.stat().st_mtime > UPDATE_SECONDS for one in stamps)

    def update(self, say: Callable[[str], None]) -> None:
        """Install any newer minor release. If that fails, the installed one still serves."""
        with folders.locked(self.family):
            (self.prefix / "checked").touch()
            try:
                listed = self._download(Path("-"), _SOLVING_SECONDS).splitlines()
                offered = dict(line.split() for line in listed)
                server, postgis = offered["postgresql"], offered["postgis"]
                if (_numbers(server), _numbers(postgis)) > _release(self.prefix):
                    say(f"Downloading PostgreSQL {server} and PostGIS {postgis} to {self.cache}")
                    self._install_in(
                        self.family.with_name(f"{self.family.name}-{server}-{postgis}")
                    )
            except (ServerError, subprocess.TimeoutExpired):
                say("Could not ask conda-forge for a newer PostgreSQL, so the installed one stays.")

    def _install_in(self, prefix: Path) -> None:
        shutil.rmtree(prefix, ignore_errors=True)
        self._download(prefix)
        if (python := prefix / "bin" / "python").exists():
            # Root's server cannot write bytecode here, and every backend would compile it anew.
            used = "numba.np.arraymath, scipy.optimize, scipy.spatial, concurrent.futures.thread"
            command = [str(python), "-c", f"import {used}"]
            environment = self.environment() | {"PYTHONHOME": str(prefix)}
            subprocess.run(command, env=environment, umask=0o022, capture_output=True)
        (prefix / "installed").touch()

    def _download(self, prefix: Path, timeout: float | None = None) -> str:
        try:
            return conda.download(prefix, self.cache, self.specs, timeout)
        except subprocess.CalledProcessError as error:
            raise ServerError(
                f"Could not download PostgreSQL from conda-forge: {error.stdout.strip()}",
                "Check the network (HTTPS_PROXY is honoured) and the free disk space and try "
                "again, or name a server of your own with --db URL.",
            ) from None

    def drop_unused(self, last_run: Iterable[str]) -> None:
        """Remove the other installations, unless one is running or another geodb needs it.

        `last_run` has the `installation` that each home was last started with.
        """
        current, running, named = self.prefix, _command_lines(), "\n".join(last_run)
        for prefix in installations(self.cache):
            needed = f"{prefix} " in named and not prefix.name.startswith(self.family.name)
            if prefix != current and not needed and f"{prefix}/" not in running:
                packages = _packages(prefix)
                (prefix / "installed").unlink(missing_ok=True)
                shutil.rmtree(prefix, ignore_errors=True)
                # An installation's files are hard links to these, which would keep the space.
                for name in packages.difference(*map(_packages, prefix.parent.iterdir())):
                    shutil.rmtree(self.cache / "downloads" / "packages" / name, ignore_errors=True)


def installations(cache: Path) -> list[Path]:
    prefixes = (receipt.parent for receipt in (cache / "programs").glob("*/installed"))
    return [prefix for prefix in prefixes if (prefix / "bin" / "postgres").exists()]


def _packages(prefix: Path) -> set[str]:
    """Each as NAME-VERSION-BUILD."""
    return {record.stem for record in prefix.glob("conda-meta/*.json")}


def _release(prefix: Path) -> tuple[list[int], list[int]]:
    """The versions of PostgreSQL and PostGIS."""
    versions = dict(package.rsplit("-", 2)[:2] for package in _packages(prefix))
    return _numbers(versions.get("postgresql", "0")), _numbers(versions.get("postgis", "0"))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _command_lines() -> str:
    if sys.platform != "linux":
        return os.fsdecode(subprocess.check_output(["ps", "-axww", "-o", "command"]))
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            lines.append(os.fsdecode(file.read_bytes()))
    return "\n".join(lines)
