"""Files in and out. Nothing here knows a database.

Names are imported on first use, so that a command that reads no file does not load Polars or GDAL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geodb.formats.layout import FIELDS, Layout

if TYPE_CHECKING:
    from geodb.formats.batch import Batch
    from geodb.formats.photos import read_photos

__all__ = ["FIELDS", "Batch", "Layout", "read_photos"]

_MODULES = {
    "Batch": "batch",
    "read_photos": "photos",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
