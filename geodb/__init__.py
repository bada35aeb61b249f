"""Estimate where a photo was taken from its tags, and say how sure that is.

Names are imported on first use, so that the command line and the database server start quickly.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geodb.errors import GeodbError as GeodbError
from geodb.resources import VERSION

if TYPE_CHECKING:
    from geodb.api.demonstration import demo as demo
    from geodb.api.evaluating import evaluate as evaluate
    from geodb.api.importing import accept as accept
    from geodb.api.importing import import_photos as import_photos
    from geodb.api.locating import locate as locate
    from geodb.api.places import list_places as list_places
    from geodb.api.places import load_places as load_places
    from geodb.api.places import remove_places as remove_places
    from geodb.api.results import Circle as Circle
    from geodb.api.results import estimates as estimates
    from geodb.api.results import export as export
    from geodb.api.results import export_xmp as export_xmp
    from geodb.api.results import find as find
    from geodb.api.running import run as run
    from geodb.api.sharding import claim_shards as claim_shards
    from geodb.api.sharding import create_shards as create_shards
    from geodb.api.sharding import list_shards as list_shards
    from geodb.api.training import drop_model as drop_model
    from geodb.api.training import list_models as list_models
    from geodb.api.training import score as score
    from geodb.api.training import train as train
    from geodb.api.training import use_model as use_model
    from geodb.api.uses import derive_place as derive_place
    from geodb.api.uses import heat_map as heat_map
    from geodb.api.uses import telling_tags as telling_tags
    from geodb.api.uses import viewport as viewport
    from geodb.formats.read.layout import Layout as Layout

__version__ = VERSION

# The imports above are the one list of what the package offers.
_IMPORT = re.compile(r"^    from (\S+) import (\w+)", re.MULTILINE)
_MODULES = {name: module for module, name in _IMPORT.findall(Path(__file__).read_text("utf-8"))}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
