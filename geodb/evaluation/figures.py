"""The report's charts. Each has a series for each run, in order."""

from collections.abc import Mapping

import numpy as np

from geodb.belief.regions import CONFIDENCES
from geodb.evaluation import plots, scorecards, statistics
from geodb.evaluation.outcomes import CIRCLES_M
from geodb.evaluation.plots import Axis, Guide, Series
from geodb.evaluation.runs import Run
from geodb.evaluation.tables import ABOVE, BELOW, amount, distance, percent

_LARGE, _SMALL = (480, 340), (260, 250)
# A point that stands for fewer photos than this shows chance, so it is not drawn.
LEAST_BIN = 10

Runs = Mapping[str, Run]


def accuracy(runs: Runs) -> str:
    errors = [np.sort(run.error_m / 1000) for run in runs.values()]
    far = [np.clip(error[int(0.98 * len(error))], 1, 10_000) for error in errors]
    x = plots.decades("Error", [0.01, *far], distance)
    km = np.geomspace(x.ticks[0], x.ticks[-1], 200)
    series = [Series(km, np.searchsorted(error, km, "right") / len(error)) for error in errors]
    return plots.chart(x, plots.shares("Test photos within it"), series, [], _LARGE)


def trade_off(runs: Runs, circle: int) -> str:
    series, precision = [], next(iter(runs.values())).card.precision
    for run in runs.values():
        confidence = scorecards.confidence(run.outcomes, circle)
        kept, reached = statistics.trade_off(confidence, run.error_m <= CIRCLES_M[circle])
        steady = kept * run.split.test.size >= LEAST_BIN
        series.append(Series(kept[steady], reached[steady]))
    x = plots.shares("Photos kept")
    y = plots.shares(f"Within {distance(CIRCLES_M[circle] / 1000)}")
    return plots.chart(x, y, series, [Guide([0, 1], [precision, precision])], _SMALL)


def coverage(runs: Runs) -> str:
    series, lowest = [], 0.4
    for label, run in runs.items():
        shares = [region.covered for region in run.card.regions]
        lowest = np.fmin(lowest, shares[0].low)
        notes = [f"{label}: {percent(share.value)}" for share in shares]
        spans = [(share.low, share.high) for share in shares]
        series.append(Series(CONFIDENCES, [share.value for share in shares], notes, spans))
    tenths = int(10 * lowest)
    x = Axis("Confidence of the region", [0.4, 0.5, 0.75, 0.9, 1], "{:g}".format)
    y = plots.shares("Truth inside", tenths / 10, 10 - tenths)
    edge = np.array([0.4, 1 - ABOVE, 1, 1, 0.4 + BELOW, 0.4])
    band = Guide(edge, edge + np.array([ABOVE, ABOVE, 0, -BELOW, -BELOW, -BELOW]), band=True)
    return plots.chart(x, y, series, [band, Guide([0.4, 1], [0.4, 1])], _LARGE)


def sizes(runs: Runs) -> str:
    series = []
    for label, run in runs.items():
        regions = run.card.regions
        notes = [f"{label}, {r.confidence:g} region: {amount(r.median, 'km²')}" for r in regions]
        covered = [region.covered.value for region in regions]
        series.append(Series([region.median for region in regions], covered, notes))
    x = plots.decades("Median area in km²", np.ravel([one.x for one in series]), _short)
    tenths = int(10 * np.fmin.reduce(np.ravel([one.y for one in series]), initial=0.4))
    y = plots.shares("Truth inside", tenths / 10, 10 - tenths)
    return plots.chart(x, y, series, [Guide([x.ticks[0], x.ticks[-1]], [0.9, 0.9])], _LARGE)


def reliability(runs: Runs, circle: int) -> str:
    series = []
    for label, run in runs.items():
        bins = [one for one in run.card.circles[circle].reliability if one.count >= LEAST_BIN]
        notes = [f"{label}: {percent(one.observed)} of {one.count:,} photos" for one in bins]
        series.append(Series([one.stated for one in bins], [one.observed for one in bins], notes))
    x = plots.shares("Stated probability")
    y = plots.shares(f"Within {distance(CIRCLES_M[circle] / 1000)}")
    return plots.chart(x, y, series, [Guide([0, 1], [0, 1])], _SMALL)


def _short(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value:,g}"
