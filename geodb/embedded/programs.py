"""PostgreSQL, PostGIS and the server's own Python, installed once for all homes."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from geodb.embedded import account, folders
from geodb.errors import ServerError

SPECS = (
    "postgresql 18.*",
    "postgis 3.6.*",
    "postgresql-plpython",
    "python 3.12.*",
    "numpy 2.*",
    "scipy >=1.13",
    "numba 0.68.*",
    "sqlite >=3.45",  # left alone, the solver picks one too old for GDAL
)
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


@dataclass(frozen=True)
class Programs:
    cache: Path

    @property
    def prefix(self) -> Path:
        return self.cache / "programs" / folders.short_name(SPECS)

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
        with folders.locked(self.prefix):
            if not self.installation():
                say(f"Downloading PostgreSQL and PostGIS to {self.cache} (first use only)")
                self._download()
                self._compile_bytecode()
                self._receipt.touch()

    def _compile_bytecode(self) -> None:
        """Root's server cannot write bytecode here, and every backend would compile it anew."""
        used = "import numba.np.arraymath, scipy.optimize, scipy.spatial, concurrent.futures.thread"
        subprocess.run([self.path("python"), "-c", used], env=self.environment(), umask=0o022)

    def _download(self) -> None:
        """In a process of its own, which has its own umask and event loop."""
        shutil.rmtree(self.prefix, ignore_errors=True)
        script = Path(__file__).with_name("download.py")
        result = subprocess.run(
            [sys.executable, "-P", script, self.prefix, self.cache / "downloads", *SPECS],
            stdout=subprocess.PIPE,
            text=True,
            umask=0o022,
        )
        if result.returncode:
            raise ServerError(
                f"Could not download PostgreSQL from conda-forge: {result.stdout.strip()}",
                "Check the network (HTTPS_PROXY is honoured) and the free disk space and try "
                "again, or name a server of your own with --db URL.",
            )
