"""The main job on a generated sample, whose true locations are known."""

from dataclasses import dataclass

import polars as pl
import shapely

from geodb import sample
from geodb.api.connection import connect, explained, is_embedded, say, without_secrets
from geodb.api.results import find
from geodb.api.running import run
from geodb.api.training import Summary
from geodb.gazetteer.outlines import outlines
from geodb.install import database, embedded
from geodb.store.client import Client
from geodb.store.loading import places
from geodb.store.loading.sources import DEMO, Origin
from geodb.store.server import databases, install
from geodb.store.session import Progress, quiet

_KNOWN, _UNKNOWN, _IN_NEW_YORK = 20_000, 2_000, 0.5


@dataclass(frozen=True)
class Demo:
    """`found` is the photos estimated to be in Manhattan; its column `right` says if they are.

    `in_manhattan` counts the unlocated photos that really are. `db` names the demo's database,
    without any password.
    """

    summary: Summary
    found: pl.DataFrame
    in_manhattan: int
    db: str


def demo(*, db: str | None = None, progress: Progress = quiet) -> Demo:
    """Place synthetic photos, and find those in Manhattan with a belief of 0.9.

    They get a database of their own, beside `db` on its server.
    """
    db = _own_database(db)
    progress("Generating photos", 0, 0)
    known = sample.generate(_KNOWN, seed=0, new_york=_IN_NEW_YORK)
    hidden = sample.generate(_UNKNOWN, seed=1, new_york=_IN_NEW_YORK, bulk=0)
    boroughs = {about["name"]: shape for about, shape in outlines("boroughs")}
    with connect(db, create=True) as client:
        shapes = [(name, dict[str, str](), shape.wkb) for name, shape in boroughs.items()]
        places.replace(client, Origin(DEMO, chosen=True), shapes)
    photos = pl.concat([known, hidden.drop("lat", "lon")], how="diagonal")
    summary = run(photos, source=DEMO, db=db, progress=progress).summary
    if db == database.DEMO:
        install.warm_server(client.url)
    manhattan = boroughs["Manhattan"]
    there = hidden["ref"].filter(
        shapely.intersects_xy(manhattan, hidden.select("lon", "lat").to_numpy())
    )
    found = find(manhattan, belief=0.9, estimated_only=True, db=db)
    found = found.with_columns(right=pl.col("ref").is_in(there.implode()))
    return Demo(summary, found, len(there), db if db == database.DEMO else without_secrets(db)[0])


def _own_database(db: str | None) -> str:
    if is_embedded(db):
        with (
            explained(),
            Client(embedded.start(lambda to: database.prepare_server(to, say), say)) as own,
        ):
            databases.create_demo(own, database.DEMO)
        return database.DEMO
    with explained(), database.reach(db) as client:
        return databases.demo_beside(client)
