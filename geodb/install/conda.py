"""Installing conda-forge packages, in a process with its own umask and event loop."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def download(prefix: Path, cache: Path, specs: Sequence[str], timeout: float | None = None) -> str:
    """With `-` for `prefix`, only list the packages and versions. Raises `CalledProcessError`."""
    command = [sys.executable, "-P", __file__, str(prefix), str(cache / "downloads"), *specs]
    return subprocess.check_output(command, text=True, umask=0o022, timeout=timeout)


async def _download(prefix: Path, downloads: Path, specs: list[str]) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=downloads / "index")
    records = await solve(["conda-forge"], specs, gateway, virtual_packages=VirtualPackage.detect())
    if prefix == Path("-"):
        print(*(f"{one.name.normalized} {one.version}" for one in records), sep="\n", flush=True)
    else:
        await install(records, prefix, downloads / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        os._exit(1)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
