"""Results on standard output; messages and progress on standard error.

Whatever is printed passes through `plain`, so no user's text can steer the terminal.
"""

import dataclasses
import json
import logging
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

SOME_ROWS_REJECTED = 3

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(postgres\w*:/+[^:/@\s]*:)\S*(?=@)|(password=)[^&\s]+")
_WIDEST_COLUMN = 44


def plain(text: object) -> str:
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\ufffd", str(text))


def out(text: str = "", **style: Any) -> None:
    typer.secho(plain(text), **style)


def say(text: str, **style: Any) -> None:
    hidden = _PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", text)
    # Naming the stream lets a progress bar, which replaces it, keep the message above itself.
    typer.secho(plain(hidden), file=sys.stderr, **style)


def fail(message: str, hint: str) -> NoReturn:
    say(f"Error: {message}", fg="red")
    if hint:
        say(hint)
    sys.exit(1)


def out_json(result: Any) -> None:
    print(json.dumps(result, default=_as_json, indent=2))


def out_result(result: object, message: str, as_json: bool) -> None:
    if as_json:
        out_json(result)
    else:
        out(message)


def out_json_rows(rows: Iterable[dict[str, Any]]) -> None:
    """An array with a row on each line, printed as the rows come."""
    before = "[\n"
    for row in rows:
        sys.stdout.write(before + json.dumps(row))
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    for method in ("to_dicts", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    return getattr(value, "__geo_interface__", None) or str(value)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with > is of a right-aligned column. Only a terminal's are cut."""
    from rich.cells import cell_len, set_cell_size

    lines = [[heading.lstrip(">") for heading in headings]]
    lines += [["" if cell is None else plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    cut = sys.stdout.isatty()
    if cut:
        widths[:-1] = [min(width, _WIDEST_COLUMN) for width in widths[:-1]]
        left = shutil.get_terminal_size().columns - sum(widths[:-1]) - 2 * len(widths)
        widths[-1] = min(widths[-1], max(left, 12))

    def fitted(cell: str, width: int, heading: str) -> str:
        if (spare := width - cell_len(cell)) < 0:
            return set_cell_size(cell, width - 1) + "…"
        return " " * spare + cell if heading.startswith(">") else cell + " " * spare

    for number, line in enumerate(lines if any(headings) else lines[1:]):
        text = "  ".join(map(fitted, line, widths, headings)).rstrip()
        out(f"  {text}", dim=(number == 0 and any(headings)) or None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Two significant digits, which is all that a radius or an area has."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def distance(metres: float | None) -> str:
    if metres is None:
        return ""
    return f"{figure(metres)} m" if metres < 995 else f"{figure(metres / 1000)} km"


@contextmanager
def messages() -> Iterator[None]:
    """Show what the API says, each thing once."""
    said = set()

    class Shown(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (message := record.getMessage()) not in said:
                said.add(message)
                say(message, fg="yellow")

    logger, handler = logging.getLogger("geodb"), Shown()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A line that shows the current step until the work is done. A log lists the steps."""
    if not sys.stderr.isatty():
        steps = set()

        def log(step: str, done: int, total: int) -> None:
            if step not in steps:
                steps.add(step)
                say(f"{step}...")

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(24),
        bars.TextColumn("{task.fields[done]}"),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def show(step: str, done: int, total: int) -> None:
        if [task.description for task in bar.tasks] != [plain(step)]:
            for task_id in bar.task_ids:
                bar.remove_task(task_id)
            bar.add_task(plain(step), total=None, done="")
            bar.start()
        bar.update(
            bar.task_ids[0], completed=done, total=total or None, done=f"{done:,}" * (done > 0)
        )

    try:
        yield show
    finally:
        if bar.tasks:
            bar.stop()
