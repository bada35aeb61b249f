"""No command writes over what it reads, or over what an earlier one imported."""

from contextlib import suppress
from pathlib import Path

from geodb.api.origins import label
from geodb.errors import InputError
from geodb.store.client import Client
from geodb.store.search import results


def refuse_overwriting(client: Client, output: Path | str, *inputs: Path | str | None) -> None:
    """Files are compared, not their names, since a link or another case can name the same."""
    if str(output) == "-":
        return
    uses = dict.fromkeys(results.imported_files(client), "was imported")
    uses |= dict.fromkeys(map(str, filter(None, [*inputs, "/dev/stdin"])), "this command reads")
    for file, use in uses.items():
        with suppress(OSError):
            if Path(output).is_file() and Path(output).samefile(file):
                raise InputError(
                    f"That would overwrite {label(output)}, which {use}.", "Name another file."
                )
