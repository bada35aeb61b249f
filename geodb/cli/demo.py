"""The command that shows geodb at work on generated photos."""

import shlex

import geodb
from geodb.cli import reports, terminal
from geodb.cli.options import Db, Json
from geodb.cli.terminal import out, say

_MANHATTAN = (
    "SELECT * FROM geodb.photos_in(geodb.place('Manhattan'), 0.9)"
    " JOIN geodb.estimate USING (photo_id);"
)


def demo(db: Db = None, json: Json = False) -> None:
    """Run on a generated sample, and find its photos of Manhattan.

    The sample has a database of its own, which other commands open with --db demo.
    """
    say("This sample is generated: synthetic photos over real places.")
    with terminal.progress() as progress:
        result = geodb.demo(db=db, progress=progress)
    if json:
        terminal.out_json(vars(result) | {"synthetic": True})
        return
    reports.summary(result.summary)
    there = f"--db {shlex.quote(result.db)}"
    reports.suggestions(
        (f"geodb locate 'central park' snow {there}", "place some tags, and see why"),
        (f"geodb find Brooklyn --belief 0.8 {there}", "search another borough"),
        (f"geodb db psql {there}", "the same in SQL"),
        ("geodb run FILE", "your own photos, apart from the sample"),
    )
    found = result.found
    out()
    out(_MANHATTAN, fg="cyan")
    reports.photos(found.gather_every(max(1, -(-found.height // 10))).to_dicts(), "belief")
    out()
    out(
        f"In Manhattan with belief 0.9 or more: {found.height:,} photos that had no location.",
        bold=True,
    )
    out(
        f"The generator knows the truth: {found['right'].sum():,} of them really are,"
        f" out of {result.in_manhattan:,} there in all. See them with: geodb map {there}"
    )
