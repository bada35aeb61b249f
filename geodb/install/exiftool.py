"""ExifTool and its Perl, installed once, apart from the server so that neither needs the other."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from geodb.install.embedded import cache, folders
from geodb.errors import UnsupportedError

SPECS = ("exiftool >=13.50",)


def command(say: Callable[[str], None]) -> list[Path]:
    """The words that start ExifTool, which is installed if need be."""
    prefix = cache() / "exiftool" / folders.short_name(SPECS)
    receipt = prefix / "installed"
    if not receipt.exists():
        folders.make_public(prefix.parent)
        with folders.locked(prefix):
            if not receipt.exists():
                say(f"Downloading ExifTool to {cache()} (first use only)")
                _download(prefix)
                receipt.touch()
    # The script's own first line would take any Perl on the PATH.
    return [prefix / "bin" / "perl", prefix / "bin" / "exiftool"]


def _download(prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    script = [sys.executable, "-P", str(Path(__file__).with_name("download.py"))]
    places = [str(prefix), str(cache() / "downloads")]
    done = subprocess.run([*script, *places, *SPECS], stdout=subprocess.PIPE, umask=0o022)
    if done.returncode:
        raise UnsupportedError(
            f"Could not download ExifTool, which reads photos: {done.stdout.decode().strip()}",
            "Check that conda-forge is in reach (HTTPS_PROXY is honoured), and try again.",
        )
