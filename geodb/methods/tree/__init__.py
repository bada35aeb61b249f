"""The default method: learned evidence down an adaptive hierarchy, plus a gazetteer."""

from typing import Any

from geodb.methods.tree.derived import derive
from geodb.methods.tree.fitting import fit
from geodb.methods.tree.reading import heeded
from geodb.methods.tree.scoring import score
from geodb.methods.tree.sources.terms.fitting import Options

__all__ = ["PRESETS", "Options", "derive", "fit", "heeded", "score"]

PRESETS: dict[str, dict[str, Any]] = {}
