"""The default method: learned evidence down an adaptive hierarchy, plus a gazetteer."""

from typing import Any

from geodb.methods.tree.scoring import derive, heeded, score
from geodb.methods.tree.training import Options, fit

__all__ = ["PRESETS", "Options", "derive", "fit", "heeded", "score"]

PRESETS: dict[str, dict[str, Any]] = {}
