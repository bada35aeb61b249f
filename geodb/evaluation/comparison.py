"""Several methods on the same splits, side by side."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from geodb.evaluation import cells, paper_tables, runs
from geodb.evaluation.runs import Context, Run, Variant
from geodb.evaluation.scorecards import Scorecard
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
        figures = {"runs": [_figures(label, run) for label, run in self.runs.items()]}
        return json.loads(json.dumps(figures), parse_constant=lambda infinite_or_nan: None)

    def cells(self, cell_km: float | None = None) -> pl.DataFrame:
        """Median error per cell, with WKB polygons. A grid method has its own size, others 1 km."""
        return pl.concat(cells.layer(label, run, cell_km) for label, run in self.runs.items())


def compare(
    splits: Sequence[Split], variants: Sequence[Variant], context: Context, precision: float
) -> Evaluation:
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
