"""A script that installs conda-forge packages: `download.py PREFIX DOWNLOADS SPEC...`.

With `-` for PREFIX, it only prints the name and version of each package that it would install.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def download(prefix: Path, downloads: Path, specs: list[str]) -> None:
    gateway = Gateway(cache_dir=downloads / "index")
    records = await solve(["conda-forge"], specs, gateway, virtual_packages=VirtualPackage.detect())
    if prefix == Path("-"):
        print(*(f"{one.name.normalized} {one.version}" for one in records), sep="\n", flush=True)
    else:
        await install(records, prefix, downloads / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        os._exit(1)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
