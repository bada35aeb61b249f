"""An evaluation as one page that needs no network and runs no script."""

from collections.abc import Iterable, Iterator
from html import escape

from geodb.evaluation import figures, maps, plots, tables
from geodb.evaluation.comparison import Evaluation
from geodb.evaluation.outcomes import BELIEF, CIRCLES_M
from geodb.evaluation.scorecards import Scorecard
from geodb.evaluation.tables import Cell, Table, amount, distance, percent
from geodb.resources import DATA

# Beyond this many runs, a table needs the page's whole width.
_MOST_BESIDE = 4

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>geodb evaluation</title>
<style>{style}</style>
<main class="{width}">
<header>
<p class="brand">geodb evaluate</p>
<h1>How well are these photos placed?</h1>
{summary}
</header>
<div class="cards">{cards}</div>
{sections}
<footer>Outlines from Natural Earth. Town names from GeoNames (CC BY 4.0).</footer>
</main>
</html>
"""


def page(evaluation: Evaluation) -> str:
    cards = evaluation.cards
    return _PAGE.format(
        style=(DATA / "report.css").read_text("utf-8"),
        width="wide" if len(cards) > _MOST_BESIDE else "",
        summary="".join(f"<p>{escape(line)}</p>" for line in evaluation.summary()),
        cards="".join(_card(i, label, card) for i, (label, card) in enumerate(cards.items())),
        sections="\n".join([*_measures(evaluation), _maps(evaluation), *_papers(evaluation)]),
    )


def _measures(evaluation: Evaluation) -> Iterator[str]:
    runs, cards, circles = evaluation.runs, evaluation.cards, range(len(CIRCLES_M))
    key = _key((f"s{i % plots.COLOURS}", label) for i, label in enumerate(runs))
    yield _section(
        "How close are the estimates?",
        "Higher and further left is better.",
        key,
        _grid("pair", [figures.accuracy(runs), _table(tables.accuracy(cards))]),
    )
    yield _section(
        "Does it know which ones it got right?",
        "Precision should rise as less confident photos are dropped. The dashed line is the aim.",
        key,
        _grid("four", (figures.trade_off(runs, circle) for circle in circles)),
        _table(tables.placeable(cards)),
    )
    yield _section(
        "Are the regions honest, and tight?",
        "An honest region holds the truth as often as it says: inside the band. Of two honest"
        " regions the smaller is better.",
        key,
        _grid("pair", [figures.coverage(runs), _table(tables.coverage(cards))]),
        _grid("pair", [figures.sizes(runs), _table(tables.sizes(cards))]),
    )
    yield _section(
        "Can probability and belief be trusted?",
        "Photos are binned by the probability of a circle around their estimate. Below the diagonal"
        f" a method is too sure. Bins of under {figures.LEAST_BIN} photos are not drawn. Belief"
        f" is a lower bound: at {BELIEF} it must be right at least {BELIEF:.0%} of the time.",
        key,
        _grid("four", (figures.reliability(runs, circle) for circle in circles)),
        _grid("pair", map(_table, tables.belief(cards))),
    )
    if searches := list(tables.searches(cards)):
        lead = "What geodb find would return: how much of it is right, and how much it finds."
        yield _section("What does a search find?", lead, _grid("pair", map(_table, searches)))


def _maps(evaluation: Evaluation) -> str:
    runs, shared, drawn = evaluation.runs, [], []
    for number, view in enumerate(maps.views(next(iter(runs.values())).split.test)):
        name, detail = f"view{number}", f"{view.title}, cells of {distance(view.cell_km)}"
        shared.append(maps.backdrop(view, evaluation.context, name))
        drawn += [
            f"<figure><figcaption><b>{escape(label)}</b> <small>{detail}</small></figcaption>"
            f"{maps.draw(view, run, name)}</figure>"
            for label, run in runs.items()
        ]
    return _section(
        "Where does it work?",
        "The median error of the test photos that were really taken in each cell.",
        _key((f"e{i}", text) for i, text in enumerate(maps.legend())),
        f'<svg class="shared" aria-hidden="true"><defs>{"".join(shared)}</defs></svg>',
        _grid("maps", drawn),
    )


def _papers(evaluation: Evaluation) -> Iterator[str]:
    if rings := evaluation.ring_table():
        lead = "The measure of Wider, Palacio and Purves (2013), tables 4 and 5."
        yield _section("How often is the grid cell right?", lead, _table(rings))
    for label, (first, *rest) in evaluation.level_tables().items():
        yield _section(
            "What does combining levels gain?",
            f"The tables of Van Laere, Schockaert and Dhoedt (2012) for the method {label}.",
            _table(first),
            "<details><summary>Tables 5 to 8 and 10 to 13</summary>",
            *map(_table, rest),
            "</details>",
        )


def _card(number: int, label: str, card: Scorecard) -> str:
    region = next(region for region in card.regions if region.confidence == 0.9)
    facts = {
        "Within 1 km": percent(card.within_km[1]),
        "Placed": percent(card.placed),
        "Inside the 0.9 region": percent(region.covered.value),
        "Its median area": amount(region.median, "km²"),
    }
    listed = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
    return (
        f'<article class="s{number % plots.COLOURS}"><h2>{escape(label)}</h2>'
        f"<p><b>{amount(card.median_km, 'km')}</b> median error</p><dl>{listed}</dl></article>"
    )


def _section(title: str, lead: str, *parts: str) -> str:
    return f"<section><h2>{escape(title)}</h2><p>{escape(lead)}</p>{''.join(parts)}</section>"


def _grid(kind: str, parts: Iterable[str]) -> str:
    return f'<div class="{kind}">{"".join(parts)}</div>'


def _key(entries: Iterable[tuple[str, str]]) -> str:
    items = "".join(f'<li><i class="{kind}"></i>{escape(text)}</li>' for kind, text in entries)
    return f'<ul class="key">{items}</ul>'


def _table(table: Table) -> str:
    head = "".join(f'<th scope="col">{escape(column)}</th>' for column in table.columns)
    body = "".join(
        f'<tr><th scope="row">{escape(label)}</th>{"".join(map(_cell, cells))}</tr>'
        for label, cells in table.rows
    )
    return (
        f'<div class="table"><h3>{escape(table.title)}</h3><p>{escape(table.note)}</p>'
        f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _cell(cell: Cell) -> str:
    detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
    return f'<td class="{cell.mark}">{escape(cell.text)}{detail}</td>'
