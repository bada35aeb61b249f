"""Where the files that ship with geodb are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
DATA = PACKAGE / "data"

# A wheel carries sql/ and migrations/ inside the package; a checkout keeps them beside it.
_ROOT = PACKAGE if (PACKAGE / "sql").is_dir() else PACKAGE.parent
SQL = _ROOT / "sql"
MIGRATIONS = _ROOT / "migrations"
