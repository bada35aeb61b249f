"""No command writes over what it reads, or over what an earlier one imported."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from geodb.api.origins import label
from geodb.errors import InputError
from geodb.store.client import Client
from geodb.store.loading import sources


def refuse_overwriting(client: Client, output: Path | str, *inputs: Path | str | None) -> None:
    refuse_inputs(output, inputs)
    _refuse(output, sources.files(client), "was imported")


def refuse_inputs(output: Path | str, inputs: Iterable[Any]) -> None:
    """The part of the check that needs no database."""
    files = [file for file in inputs if isinstance(file, str | os.PathLike)]
    _refuse(output, [*files, "/dev/stdin"], "this command reads")


def _refuse(output: Path | str, files: Iterable[str | os.PathLike[str]], use: str) -> None:
    """Files are compared, not their names, since a link or another case can name the same."""
    if str(output) == "-":
        return
    for file in files:
        with suppress(OSError):
            if Path(output).is_file() and Path(output).samefile(file):
                raise InputError(
                    f"That would overwrite {label(output)}, which {use}.", "Name another file."
                )
