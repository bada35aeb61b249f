"""The default method: learned evidence down an adaptive hierarchy, plus a gazetteer."""

from typing import Any

from geodb.methods.tree.derived import derive
from geodb.methods.tree.growing import Options
from geodb.methods.tree.reading import heeded
from geodb.methods.tree.scoring import score
from geodb.methods.tree.training import fit

__all__ = ["PRESETS", "Options", "derive", "fit", "heeded", "score"]

PRESETS: dict[str, dict[str, Any]] = {}
