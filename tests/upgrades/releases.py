"""Earlier releases, taken from the project's own history."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
import pytest

# Add each release's commit.
RELEASES = ["89f974a"]

_HERE = Path(__file__).parent


def checkout(commit):
    """Always in the same folder, since compiled kernels are kept by their source's path."""
    folder = platformdirs.user_cache_path("geodb-tests", ensure_exists=True) / commit
    if not folder.exists():
        archive = subprocess.run(
            ["git", "archive", commit], cwd=_HERE.parents[1], capture_output=True
        )
        if archive.returncode:
            pytest.fail(
                f"The test of upgrades needs commit {commit}, which this clone's history lacks."
                f" Run git fetch --unshallow. git says: {archive.stderr.decode()}",
                pytrace=False,
            )
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        subprocess.run(["tar", "-x", "-C", draft], input=archive.stdout, check=True)
        shutil.move(draft, folder)
    return folder


def run(commit, folder, *arguments):
    """Python with a release in place of today's code, and its embedded server in `folder`."""
    variables = {"PYTHONPATH": str(checkout(commit)), "GEODB_HOME": str(folder / "home")}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr


def fill(commit, folder):
    """Returns the URL of the release's embedded database, whose server is left running."""
    run(commit, folder, _HERE / "fill.py")
    filled = json.loads((folder / "filled.json").read_text())
    assert Path(filled["package"]).is_relative_to(checkout(commit))
    return filled["url"]
