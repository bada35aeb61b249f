"""Becomes `sitecustomize` in a package copy, and ties each backend to that copy for life.

A server reaches the copy through a link that moves when geodb changes. Resolving the link once
keeps a busy backend from importing half of each version.
"""

import os
import sys
from pathlib import Path

if __name__ == "sitecustomize":
    copy = Path(__file__).resolve().parents[1]
    sys.path.insert(0, str(copy))
    os.environ["GEODB_SEED_CACHE"] = str(copy / "cache")
    os.environ["NUMBA_CACHE_DIR"] = str(copy.parent / "kernels")
