"""ExifTool and its Perl, installed once, apart from the server so that neither needs the other."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from geodb.errors import UnsupportedError
from geodb.install import conda
from geodb.install.embedded import cache, folders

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
    try:
        conda.download(prefix, cache(), SPECS)
    except subprocess.CalledProcessError as error:
        raise UnsupportedError(
            f"Could not download ExifTool, which reads photos: {error.stdout.strip()}",
            "Check that conda-forge is in reach (HTTPS_PROXY is honoured), and try again.",
        ) from None
