"""The main job on a generated sample, whose true locations are known."""

from dataclasses import dataclass

import polars as pl
import shapely

from geodb import database, sample
from geodb.api.connection import connect, named_url, say
from geodb.api.results import find
from geodb.api.running import run
from geodb.api.training import Summary
from geodb.errors import NotReadyError
from geodb.gazetteer.outlines import outlines
from geodb.store import install, places, sources
from geodb.store.session import Progress, quiet
from geodb.store.sources import DEMO, Origin

_KNOWN, _UNKNOWN, _IN_NEW_YORK = 20_000, 2_000, 0.5


@dataclass(frozen=True)
class Demo:
    """`found` is the photos estimated to be in Manhattan; its column `right` says if they are.

    `in_manhattan` counts the unlocated photos that really are. `db` is set if the demo had to
    use a database of its own.
    """

    summary: Summary
    found: pl.DataFrame
    in_manhattan: int
    db: str | None


def demo(*, db: str | None = None, progress: Progress = quiet) -> Demo:
    """Place synthetic photos, and find those in Manhattan with a belief of 0.9.

    They stay until real photos are imported, and never join any.
    """
    apart = _database_apart(db)
    db = apart or db
    progress("Generating photos", 0, 0)
    known = sample.generate(_KNOWN, seed=0, new_york=_IN_NEW_YORK)
    hidden = sample.generate(_UNKNOWN, seed=1, new_york=_IN_NEW_YORK, bulk=0)
    boroughs = {about["name"]: shape for about, shape in outlines("boroughs")}
    with connect(db, create=True) as client:
        client.query("SELECT geodb._remove_demo()")
        shapes = [(name, dict[str, str](), shape.wkb) for name, shape in boroughs.items()]
        places.replace(client, Origin(DEMO, chosen=True), shapes)
    photos = pl.concat([known, hidden.drop("lat", "lon")], how="diagonal")
    summary = run(photos, source=DEMO, db=db, progress=progress).summary
    manhattan = boroughs["Manhattan"]
    there = hidden["ref"].filter(
        shapely.intersects_xy(manhattan, hidden.select("lon", "lat").to_numpy())
    )
    found = find(manhattan, belief=0.9, estimated_only=True, db=db)
    found = found.with_columns(right=pl.col("ref").is_in(there.implode()))
    return Demo(summary, found, len(there), apart)


def _database_apart(db: str | None) -> str | None:
    """The URL of a database for the demo alone, if the usual one holds real photos."""
    with connect(db, create=True) as client:
        if not sources.has_real_photos(client):
            return None
        if named_url(db):
            raise NotReadyError(
                "This database holds real photos, and the demo's are synthetic.",
                "Give an empty database, or none to use the embedded server.",
            )
        say("Your database holds real photos, so the demo uses one of its own.")
        if not client.query("SELECT 1 FROM pg_database WHERE datname = 'demo'"):
            client.query("CREATE DATABASE demo")
        url = client.url.replace("/geodb?", "/demo?")
    with database.reach(url) as client:
        install.upgrade(client)
    return url
