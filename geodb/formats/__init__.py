"""Files in and out. Nothing here knows a database.

Names are imported on first use, so that a command that reads no file does not load Polars or GDAL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geodb.formats.read.photos import read_photos as read_photos
    from geodb.formats.read.places import read_places as read_places
    from geodb.formats.read.places import read_region as read_region
    from geodb.formats.write.results import write_results as write_results
    from geodb.formats.write.sidecars import write_sidecars as write_sidecars

_MODULES = {
    "read_photos": "read.photos",
    "read_places": "read.places",
    "read_region": "read.places",
    "write_results": "write.results",
    "write_sidecars": "write.sidecars",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
