"""What the page can ask. Each takes the database's URL, then the members of a JSON object."""

import inspect
import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shapely.geometry import mapping

from geodb.api import locating, results
from geodb.api.connection import connect
from geodb.errors import InputError
from geodb.store import client as sessions
from geodb.store import state
from geodb.store.loading.sources import DEMO
from geodb.store.search import layers, page
from geodb.store.search.results import MEASURES, Selection
from geodb.store.session import quiet

Answer = dict[str, Any]

_MOST_DRAWN = 3000
_MOST_LISTED = 100


def read_only(db: str | None) -> str:
    """The address of a database with a model, for sessions that cannot write."""
    with connect(db) as client:
        state.require_model(client)
        return sessions.read_only(client.url)


def arguments(question: Callable[..., Any], body: bytes) -> Answer:
    """A request's members, if they are the question's parameters with the types it declares."""
    _, *wanted = inspect.signature(question).parameters.values()
    try:
        given = json.loads(body, parse_int=float)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or any(
        not isinstance(given.get(p.name), p.annotation) for p in wanted
    ):
        names = ", ".join(p.name for p in wanted)
        raise InputError("The request cannot be read.", f"Send a JSON object with: {names}.")
    return {p.name: given.get(p.name) for p in wanted}


def start(db: str) -> Answer:
    with connect(db) as client:
        return {**client.query(page.START, DEMO)[0], **layers.overview(client)._asdict()}


def view(db: str, west: float, south: float, east: float, north: float) -> Answer:
    """An even sample of the photos in a box, and its largest towns."""
    with connect(db) as client:
        box = (west, south, east, north)
        return {"dots": client.query(page.DOTS, *box), "towns": client.query(page.TOWNS, *box)}


def locate(db: str, tags: str) -> Answer:
    found = asdict(locating.locate(tags, db=db))
    for region in found["regions"]:
        region["geometry"] = mapping(region["geometry"])
    return found


def photo(db: str, id: float) -> Answer:
    with connect(db) as client:
        if not (found := client.query(page.PHOTO, id)):
            raise InputError("That photo has no location any more.", "Reload the page.")
        return dict(found[0])


def find(db: str, place: str | dict, measure: str, threshold: float, estimated: bool) -> Answer:
    """`place` is a name or a GeoJSON polygon."""
    chosen = _selection(db, place, measure, threshold, estimated, _MOST_DRAWN)
    with connect(db) as client:
        hits, outline = page.find(client, chosen)
    total = hits[0]["total"] if hits else 0
    return {"total": total, "hits": hits, "listed": _MOST_LISTED, "outline": outline}


def download(db: str, place: str | dict, measure: str, threshold: float, estimated: bool) -> bytes:
    """All that `find` counts, as the CSV of `geodb find -o`."""
    chosen = _selection(db, place, measure, threshold, estimated, None)
    with tempfile.TemporaryDirectory() as folder:
        results.write(chosen, path := Path(folder, "photos.csv"), False, db, quiet)
        return path.read_bytes()


def _selection(
    db: str, place: str | dict, measure: str, threshold: float, estimated: bool, limit: int | None
) -> Selection:
    if measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}.", f"Choose {', '.join(MEASURES)}.")
    region: Any = place
    if isinstance(place, dict):
        with connect(db) as client:
            region = page.as_wkb(client, place)
    return Selection(region, measure, threshold, estimated, None, limit)


_ASKED: list[Callable[..., Any]] = [start, view, locate, photo, find, download]
QUESTIONS = {question.__name__: question for question in _ASKED}
