"""Layers for GIS clients: saving, listing and refreshing them, and setting up QGIS."""

from dataclasses import dataclass
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from geodb.api.connection import connect, is_embedded
from geodb.api.training import recount_layers
from geodb.errors import InputError
from geodb.formats.write.atomic import replacing
from geodb.formats.write.qgis import project, styles
from geodb.store.search import layers
from geodb.store.search.layers import Layer
from geodb.store.search.results import Selection
from geodb.store.session import Progress, quiet

_ADDRESS = ("service", "host", "port", "dbname", "user", "sslmode")


@dataclass(frozen=True)
class Saved:
    layer: str
    photos: int


def list_layers(*, db: str | None = None) -> list[Layer]:
    with connect(db) as client:
        return layers.listed(client)


def save(name: str, chosen: Selection, *, db: str | None = None) -> Saved:
    with connect(db) as client:
        return Saved(*layers.save(client, name, chosen))


def drop(name: str, *, db: str | None = None) -> None:
    with connect(db) as client:
        layers.drop(client, name)


def refresh(*, db: str | None = None, progress: Progress = quiet) -> None:
    from geodb.store.estimation import summaries

    with connect(db) as client:
        summaries.refresh_current(client, progress)


def install_styles(*, db: str | None = None) -> list[str]:
    """Add geodb's QGIS styles to `public.layer_styles`, and return the layers that got one."""
    with connect(db) as client:
        found = {layer.name: styles.qml(layer.name) for layer in layers.listed(client)}
        layers.install_styles(client, found)
    return list(found)


def desktop_address(*, db: str | None = None) -> dict[str, str]:
    """How a desktop client connects, without a password. The embedded server lets it only read."""
    with connect(db) as client:
        given = conninfo_to_dict(client.url)
        address = {key: str(given[key]) for key in _ADDRESS if key in given}
        if is_embedded(db):
            address["user"] = layers.desktop_role(client)
        return address


def write_project(
    path: Path, *, overwrite: bool = False, db: str | None = None, progress: Progress = quiet
) -> None:
    """Write a QGIS project with every layer. The density is counted afresh if this role may."""
    if path.suffix != ".qgs":
        raise InputError(f"{path} is not the name of a QGIS project.", "End it in .qgs.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already.", "Name another file, or add --overwrite.")
    with connect(db) as client:
        recount_layers(client, progress)
        names, overview = [layer.name for layer in layers.listed(client)], layers.overview(client)
    with replacing(path) as draft:
        draft.write_bytes(project.write(desktop_address(db=db), names, *overview))
