"""The papers' figures, laid out as the papers' own tables."""

from collections.abc import Iterator, Mapping, Sequence

from geodb.evaluation.papers import ACCURACIES, DISTANCES_KM, RINGS, Decision, Rings
from geodb.evaluation.tables import Cell, Table, amount, distance, highest, percent

_RAW, _PIGNISTIC = ("raw", "probability"), ("dempster", "probability")
_ALONE = ("raw", "calibrated")

Pair = tuple[str, str]


def of_levels(decisions: Sequence[Decision]) -> Iterator[Table]:
    """Van Laere et al., tables 4 to 8 and 10 to 13."""
    pairs: dict[Pair, list[Decision]] = {}
    for one in decisions:
        pairs.setdefault((one.rule, one.decision), []).append(one)
    sizes = [f"{one.areas:,}" for one in pairs[_RAW]]
    columns = [
        highest([one.accuracy for one in level]) for level in zip(*pairs.values(), strict=True)
    ]
    yield Table(
        "Table 4: the right area",
        "The share of test photos given their own area, at each level's number of areas.",
        sizes,
        [(_name(pair), list(row)) for pair, *row in zip(pairs, *columns, strict=True)],
    )
    for number, pair in ((5, _RAW), (6, _PIGNISTIC)):
        yield _distances(f"Table {number}: {_name(pair)}", pairs[pair])
    for number, pair in ((7, _RAW), (8, _PIGNISTIC)):
        yield _units(f"Table {number}: {_name(pair)}", pairs[pair])
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        name = "the language models" if pair[0] in _ALONE else f"{_rule(pair[0])}'s rule"
        groups.setdefault(name, []).append(pair)
    for number, (name, group) in enumerate(groups.items(), 10):
        rows = [
            (f"{_name(pair)}, {aim:.0%}", [Cell(percent(d.classifiable[aim])) for d in pairs[pair]])
            for pair in group
            for aim in ACCURACIES
        ]
        note = "The share of photos, most confident first, that get the right area that often."
        yield Table(f"Table {number}: classifiable by {name}", note, sizes, rows)


def of_grids(found: Mapping[str, Rings]) -> Table:
    """Wider et al., tables 4 and 5. Their table 3 is the mean and median error, by split."""
    every = found.values()
    rows = [("Cell", [Cell(distance(rings.cell_km)) for rings in every])]
    for n in range(RINGS):
        name = f"Ring n{n}" if n else "Right cell, n0"
        rows.append((name, [Cell(percent(rings.shares[n])) for rings in every]))
    rows.append((f"n0 to n{RINGS - 1}", [Cell(percent(sum(rings.shares))) for rings in every]))
    note = "The share of all test photos placed in their own cell, or in a ring of cells around it."
    return Table("Cells and rings", note, list(found), rows)


def _distances(title: str, levels: Sequence[Decision]) -> Table:
    rows = []
    for one in levels:
        texts = [*map(percent, one.within_km.values()), amount(one.median_km, "km")]
        rows.append((f"{one.areas:,} areas", list(map(Cell, texts))))
    note = "The share of test photos within each distance of the chosen area's medoid."
    return Table(title, note, [*map(distance, DISTANCES_KM), "Median"], rows)


def _units(title: str, levels: Sequence[Decision]) -> Table:
    rows = [(f"{d.areas:,} areas", [Cell(percent(s)) for s in d.same.values()]) for d in levels]
    note = "The share put in the right one, of the test photos that are in any."
    return Table(title, note, [name.capitalize() for name in levels[0].same], rows)


def _name(pair: Pair) -> str:
    rule, decision = pair
    if rule in _ALONE:
        return f"{rule.capitalize()} probability"
    return f"{_rule(rule)}, {'pignistic' if decision == 'probability' else decision}"


def _rule(rule: str) -> str:
    return rule.replace("_", "-").title()
