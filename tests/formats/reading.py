"""Shorthand for the tests of readers."""

import shutil
import subprocess

import polars as pl
import pytest

from geodb.formats import read_photos
from geodb.formats.read.layout import Layout


def read(source, **options):
    """The good rows, and the (line, reason) of the bad ones."""
    batches = list(read_photos(source, Layout(**options)))
    rejects = pl.concat(batch.rejects for batch in batches)
    return pl.concat(batch.photos for batch in batches), rejects.select("line", "reason").rows()


def run(program, *arguments):
    """The output of a program that tests may have to do without."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
