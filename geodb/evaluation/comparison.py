"""Several methods on the same splits, side by side."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely

from geodb.errors import InputError
from geodb.evaluation import cells, paper_tables, runs
from geodb.evaluation.runs import Context, Run, Variant
from geodb.evaluation.scorecards import PRECISION, Scorecard
from geodb.evaluation.splits import Split
from geodb.evaluation.tables import Table


@dataclass(frozen=True)
class Evaluation:
    """Each run under the name of its column."""

    runs: Mapping[str, Run]
    context: Context

    @property
    def cards(self) -> dict[str, Scorecard]:
        return {label: run.card for label, run in self.runs.items()}

    def summary(self) -> list[str]:
        """What each split trained and tested on."""
        return [
            f"{split.how} {split.train.size:,} photos trained and {split.test.size:,} were tested."
            for split in {run.split.kind: run.split for run in self.runs.values()}.values()
        ]

    def ring_table(self) -> Table | None:
        """The table of Wider et al., if any run is on a grid."""
        rings = {label: run.rings for label, run in self.runs.items() if run.rings}
        return paper_tables.of_grids(rings) if rings else None

    def level_tables(self) -> dict[str, list[Table]]:
        """The tables of Van Laere et al., for each run of `levels`."""
        return {
            label: list(paper_tables.of_levels(run.decisions))
            for label, run in self.runs.items()
            if run.decisions
        }

    def plain(self) -> dict[str, Any]:
        """Every figure as JSON values. One that the photos cannot give is None."""
        return {"runs": [_plain(_figures(label, run)) for label, run in self.runs.items()]}

    def cells(self, cell_km: float | None = None) -> pl.DataFrame:
        """Median error per cell, with WKB polygons. A grid method has its own size, others 1 km."""
        return pl.concat(_layer(label, run, cell_km) for label, run in self.runs.items())


def check(variants: Sequence[Variant], precision: float) -> None:
    if not 0 < precision <= 1:
        hint = "Give a number above 0 and up to 1, such as 0.9."
        raise InputError(f"The precision cannot be {precision}.", hint)
    if not variants:
        raise InputError("There is no method to evaluate.", "Name at least one, such as tree.")


def compare(
    splits: Sequence[Split],
    variants: Sequence[Variant],
    context: Context,
    precision: float = PRECISION,
) -> Evaluation:
    check(variants, precision)
    found = {}
    for variant in {variant.label: variant for variant in variants}.values():
        for split in splits:
            label = f"{variant.label}, by {split.kind}" if len(splits) > 1 else variant.label
            found[label] = runs.run(split, variant, _announcing(context, label), precision)
    return Evaluation(found, context)


def _announcing(context: Context, label: str) -> Context:
    def report(step: str) -> None:
        context.setting.report(f"{label}: {step}")

    return dataclasses.replace(context, setting=dataclasses.replace(context.setting, report=report))


def _figures(label: str, run: Run) -> dict[str, Any]:
    split = run.split
    return {
        "label": label,
        "method": run.variant.method,
        "options": dict(run.variant.options),
        "split": {
            "kind": split.kind,
            "how": split.how,
            "train": split.train.size,
            "test": split.test.size,
        },
        **dataclasses.asdict(run.card),
        "decisions": [dataclasses.asdict(one) for one in run.decisions],
        "rings": dataclasses.asdict(run.rings) if run.rings else None,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _layer(label: str, run: Run, cell_km: float | None) -> pl.DataFrame:
    if cell_km is None:
        cell_km = run.rings.cell_km if run.rings else 1
    found = cells.of(run, cell_km)
    median_km = np.where(np.isfinite(found.median_km), found.median_km, np.nan)
    return pl.select(
        method=pl.lit(label),
        cell_km=float(cell_km),
        photos=found.photos,
        placed=found.placed,
        median_km=pl.Series(median_km, nan_to_null=True),
        geometry=pl.Series(shapely.to_wkb(shapely.box(*found.bounds.T)).tolist(), dtype=pl.Binary),
    )
