"""A program that writes each sheet of a workbook as JSON Lines: its name, then a list a row.

It is a process of its own because calamine holds a whole sheet, and aborts when memory runs out.
A small file can ask for any amount, by repeating a cell or by filling a sheet's far corner.
"""

import json
import resource
import sys
from contextlib import suppress
from itertools import chain
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

UNREADABLE = 3


def write_sheets(path: Path, folder: Path) -> None:
    workbook = CalamineWorkbook.from_path(path)
    for number, about in enumerate(workbook.sheets_metadata):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_index(number)
        with (folder / f"{number:06}").open("w", encoding="utf-8") as file:
            for row in chain([about.name], sheet.iter_rows() if sheet.start else []):
                print(json.dumps(row, default=str, ensure_ascii=False), file=file)


if __name__ == "__main__":
    # The limit cannot be raised past one that is already set, which then serves.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[3]),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        write_sheets(Path(sys.argv[1]), Path(sys.argv[2]))
    except (CalamineError, OSError) as error:
        print(error)
        sys.exit(UNREADABLE)
