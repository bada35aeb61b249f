"""Files in and out. Nothing here knows a database.

Names are imported on first use, so that a command that reads no file does not load Polars or GDAL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geodb.formats.read.layout import FIELDS, Layout

if TYPE_CHECKING:
    from geodb.formats.read.batch import Batch
    from geodb.formats.read.photos import read_photos
    from geodb.formats.read.places import read_places, read_region
    from geodb.formats.write.results import write_results
    from geodb.formats.write.sidecars import SidecarReport, write_sidecars

__all__ = [
    "FIELDS",
    "Batch",
    "Layout",
    "SidecarReport",
    "read_photos",
    "read_places",
    "read_region",
    "write_results",
    "write_sidecars",
]

_MODULES = {
    "Batch": "read.batch",
    "SidecarReport": "write.sidecars",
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
