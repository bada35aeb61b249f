"""The default method: several sources of evidence, weighed against each other by a network."""

from typing import Any

from geodb.methods.tree.fitting import Options, fit, recalibrate
from geodb.methods.tree.scoring import clues, conclude, derive, evidence

__all__ = ["PRESETS", "Options", "clues", "conclude", "derive", "evidence", "fit", "recalibrate"]

PRESETS: dict[str, dict[str, Any]] = {}
