"""Scorecards as tables of text, with a column for each, whatever then draws them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from geodb.arrays.kernels import Array
from geodb.evaluation.outcomes import BELIEF
from geodb.evaluation.scorecards import DISTANCES_KM, Coverage, Honesty, Scorecard, Search
from geodb.evaluation.statistics import Share

# How far observed coverage may stray from a region's confidence.
BELOW, ABOVE = 0.03, 0.08
NOTHING = "–"

_MOST_PLACES = 8


class Cell(NamedTuple):
    """`mark` singles out the best of a row, or a promise that was broken."""

    text: str
    detail: str = ""
    mark: Literal["", "best", "broken"] = ""


class Table(NamedTuple):
    """`columns` heads the cells. Each row has a label before them."""

    title: str
    note: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


Cards = Mapping[str, Scorecard]


def of(cards: Cards) -> list[Table]:
    single = (accuracy, placeable, coverage, sizes)
    return [*(table(cards) for table in single), *belief(cards), *searches(cards)]


def accuracy(cards: Cards) -> Table:
    every = cards.values()
    rows = [
        (f"Within {distance(km)}", highest([card.within_km[km] for card in every]))
        for km in DISTANCES_KM
    ]
    rows += [
        ("Median error", _lowest([card.median_km for card in every], "km")),
        ("Mean error", _lowest([card.mean_km for card in every], "km")),
        ("Placed", [Cell(percent(card.placed)) for card in every]),
    ]
    note = (
        "Over every test photo. An abstention counts as a guess of the densest training location."
    )
    return Table("Accuracy", note, list(cards), rows)


def placeable(cards: Cards) -> Table:
    precision = f"{100 * next(iter(cards.values())).precision:g}%"
    rows = [
        (f"Within {distance(circles[0].km)}", highest([circle.placeable for circle in circles]))
        for circles in zip(*(card.circles for card in cards.values()), strict=True)
    ]
    note = (
        f"The largest share of photos, most confident first, of which {precision} are that close."
    )
    return Table(f"Placeable at {precision} precision", note, list(cards), rows)


def coverage(cards: Cards) -> Table:
    rows = [
        (f"{regions[0].confidence:g} region", [_covered(region) for region in regions])
        for regions in zip(*(card.regions for card in cards.values()), strict=True)
    ]
    rows.append(("radius_m (0.9)", [_covered(card.radius) for card in cards.values()]))
    note = (
        "How often a placed photo was inside, with a 95% interval over owners. Flagged where the"
        f" interval is over {100 * BELOW:g} points below the confidence, or {100 * ABOVE:g} above."
    )
    return Table("Coverage", note, list(cards), rows)


def sizes(cards: Cards) -> Table:
    every = cards.values()
    rows = [
        (f"{regions[0].confidence:g} region", [Cell(amount(r.median, "km²")) for r in regions])
        for regions in zip(*(card.regions for card in every), strict=True)
    ]
    rows += [
        ("At 90% coverage", _lowest([card.km2_at_90 for card in every], "km²")),
        ("radius_m", [Cell(amount(card.radius.median, "km")) for card in every]),
    ]
    note = "Medians over placed photos. Compare methods at 90% coverage, which is interpolated."
    return Table("Size of regions", note, list(cards), rows)


def belief(cards: Cards) -> Iterator[Table]:
    every, columns = list(cards.values()), list(cards)
    found: dict[str, list[Honesty]] = {
        f"{distance(circles[0].km)} circle": [circle.belief for circle in circles]
        for circles in zip(*(card.circles for card in every), strict=True)
    }
    for kind in every[0].places:
        found[kind.capitalize()] = [card.places[kind].belief for card in every]
    yield Table(
        f"Reaching belief {BELIEF}",
        "The share of all test photos, for a circle around the estimate or any place.",
        columns,
        [(name, _reach(row)) for name, row in found.items()],
    )
    yield Table(
        f"Right at belief {BELIEF}",
        f"How often they were really there. Flagged where the interval is below {BELIEF:.0%}.",
        columns,
        [(name, [_right(one.right) for one in row]) for name, row in found.items()],
    )


def searches(cards: Cards) -> Iterator[Table]:
    note = f"Precision, then recall, at belief {BELIEF}, for those with most test photos."
    for kind in next(iter(cards.values())).places:
        columns = [card.places[kind].each for card in cards.values()]
        # Splits differ in their fullest places, and two places may share a name.
        names = dict.fromkeys(search.name for column in columns for search in column[:_MOST_PLACES])
        by_name = [{search.name: search for search in reversed(column)} for column in columns]
        if rows := [(name, [_search(column.get(name)) for column in by_name]) for name in names]:
            yield Table(f"Searching {kind}", note, list(cards), rows)


def percent(share: float) -> str:
    return f"{share:.1%}" if np.isfinite(share) else NOTHING


def distance(km: float) -> str:
    return f"{km:,g} km" if km >= 1 else f"{1000 * km:g} m"


def amount(value: float, unit: str) -> str:
    """Three significant digits, without an exponent."""
    if not np.isfinite(value):
        return NOTHING
    if unit == "km" and value < 0.9995:
        return f"{1000 * value:.0f} m"
    decimals = int(np.clip(2 - np.floor(np.log10(max(value, 1e-9))), 0, 3))
    return f"{value:,.{decimals}f} {unit}"


def highest(shares: Sequence[float]) -> list[Cell]:
    return _marked([percent(share) for share in shares], np.array(shares))


def _lowest(values: Sequence[float], unit: str) -> list[Cell]:
    return _marked([amount(value, unit) for value in values], -np.array(values))


def _marked(texts: list[str], merit: Array) -> list[Cell]:
    """Figures that read alike are equally good, and if all do, none is the best."""
    best = texts[np.argmax(np.nan_to_num(merit, nan=-np.inf))] if len(set(texts)) > 1 else None
    return [Cell(text, "", "best" if text == best != NOTHING else "") for text in texts]


def _interval(share: Share, broken: bool) -> Cell:
    detail = f"{100 * share.low:.1f}–{100 * share.high:.1f}" if share.count else ""
    return Cell(percent(share.value), detail, "broken" if broken else "")


def _covered(region: Coverage) -> Cell:
    share, promised = region.covered, region.confidence
    return _interval(share, share.high < promised - BELOW or share.low > promised + ABOVE)


def _reach(row: Sequence[Honesty]) -> list[Cell]:
    cells = zip(row, highest([one.reach for one in row]), strict=True)
    return [
        cell._replace(detail=f"{one.right.count:,} found" * (one.reach > 0)) for one, cell in cells
    ]


def _right(share: Share) -> Cell:
    return _interval(share, share.high < BELIEF)


def _search(search: Search | None) -> Cell:
    if search is None:
        return Cell(NOTHING)
    return _right(search.precision)._replace(detail=f"finds {percent(search.recall)}")
