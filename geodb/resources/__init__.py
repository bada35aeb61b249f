"""geodb's version, and where its own files are."""

import os
from pathlib import Path

VERSION = "0.1.0"

PACKAGE = Path(__file__).parents[1]
DATA = PACKAGE / "data"

# A wheel carries sql/ and migrations/ inside the package; a checkout keeps them beside it.
_ROOT = PACKAGE if (PACKAGE / "sql").is_dir() else PACKAGE.parent
SQL = _ROOT / "sql"
MIGRATIONS = _ROOT / "migrations"


def user_cache() -> Path:
    """Where this account keeps what geodb can derive again."""
    if given := os.environ.get("GEODB_CACHE"):
        return Path(given).expanduser() / f"user-{os.getuid()}"
    import platformdirs

    return platformdirs.user_cache_path("geodb")
