"""What several commands say about imports, models and photos."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from geodb.cli.terminal import counted, distance, out, say, table

if TYPE_CHECKING:
    from geodb.api.importing import Imported
    from geodb.api.training import Summary


def imported(result: "Imported") -> None:
    for one in result.sources:
        counts = {"added": one.added, "updated": one.updated, "unchanged": one.unchanged}
        told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        out(f"{one.source}: {told or 'no photos'}.")
    for dates in result.undated:
        out(
            f"{dates.file}: {counted(dates.count, 'photo')} loaded without a date, which could not"
            f" be read (line {dates.line}: {dates.example!r}).",
            fg="yellow",
        )


def rejected(result: "Imported") -> None:
    total = counted(sum(kind.count for kind in result.rejected), "row")
    say(f"{total} could not be used; see {result.rejects_file}.", fg="yellow")
    for kind in result.rejected:
        lines = ", ".join(map(str, kind.lines)) + ", ..." * (kind.count > len(kind.lines))
        where = f"{kind.file}, line{'s' * (kind.count > 1)} {lines}"
        say(f"  {counted(kind.count, 'row')}: {kind.reason} ({where})")


def summary(result: "Summary") -> None:
    model, unknown = result.model, result.placed + result.unplaced
    learned = f"{model.facts['photos']:,} of {counted(result.known, 'photo')}"
    out(f"Model {model.id} ({model.method}) learned from {learned} with a location.")
    out(f"Calibrated on {model.facts['calibrated_on']}.")
    out()
    if not unknown:
        out("No photo lacks a location, so there is none to place yet.")
        return
    out(f"Placed {result.placed:,} of {counted(unknown, 'photo')} without a location.", bold=True)
    if result.unplaced:
        out(f"Left {result.unplaced:,} unplaced, since nothing in the text points anywhere.")
    if result.radius_m:
        out("The radius that holds the truth 9 times in 10:")
        shares = [f">{share}%" for share in result.radius_m]
        table(
            ["of placed photos", *shares],
            [["are within", *map(distance, result.radius_m.values())]],
        )


def suggestions(*commands: tuple[str, str]) -> None:
    say("")
    say("Try next:")
    width = max(len(command) for command, _ in commands)
    for command, purpose in commands:
        say(f"  {command:{width}}  {purpose}")


def photos(rows: Iterable[dict[str, Any]], measure: str) -> None:
    # Rounded down, so that no photo looks surer than it is.
    table(
        ["ref", f">{measure}", ">radius", "place", "tags or title"],
        (
            [
                row["ref"] or f"#{row['photo_id']}",
                f"{math.floor(row[measure] * 100) / 100:.2f}",
                distance(row["radius_m"]) or row["located"],
                (row["place"] or "").partition(",")[0],
                ", ".join(row["tags"]) or row["title"],
            ]
            for row in rows
        ),
    )
