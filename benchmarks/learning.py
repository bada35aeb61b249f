"""Training and scoring, beside fastText."""

from pathlib import Path

import polars as pl

from benchmarks import peer
from benchmarks.timing import command, report, steady
from geodb import formats, methods
from geodb.store.client import Client
from geodb.store.estimation import models
from geodb.store.estimation.scoring import CHUNK
from geodb.text import fields
from geodb.text.batch import Batch


def measure(client: Client, name: str, train: Path, test: Path, folder: Path) -> None:
    """Leaves the database with the training photos and a `tree` model."""
    command("import", train, "--db", client.url)
    unseen = _read(test).head(50_000)
    their_training, their_scoring = peer.measure(_read(train), unseen, folder)
    _settle(client)
    took, gigabytes = command("train", "--db", client.url)
    report(f"{name}: `geodb train`", took, their_training, f"{gigabytes:.1f} GB")
    _settle(client)
    report(f"{name}: scoring a photo", _scoring(client, unseen), their_scoring)


def other_method(client: Client, name: str, test: Path, *choice: str) -> None:
    took, gigabytes = command("train", "--db", client.url, *choice)
    report(f"{name}: `geodb train {' '.join(choice)}`", took, note=f"{gigabytes:.1f} GB")
    _settle(client)
    each = _scoring(client, _read(test).head(20_000))
    report(f"{name}: scoring a photo with it", each, note=f"{1 / each:,.0f} photos/s")


def _read(path: Path) -> pl.DataFrame:
    columns = ("tags", "title", "lon", "lat")
    return pl.concat(batch.photos.select(columns) for batch in formats.read_photos(path))


def _settle(client: Client) -> None:
    """Wait for what the last step left the server doing."""
    client.query("SELECT geodb.locate('{paris}') FROM geodb.state WHERE model_id IS NOT NULL")
    client.query("VACUUM geodb.photo, geodb.term, geodb.area")
    client.query("CHECKPOINT")


def _scoring(client: Client, photos: pl.DataFrame) -> float:
    """From terms to mass functions and points, on one core."""
    model = models.current(client).model
    documents = [fields.document(*text) for text in photos.select("tags", "title").iter_rows()]
    batches = [Batch.of(documents[at : at + CHUNK]) for at in range(0, len(documents), CHUNK)]
    return steady(lambda: all(methods.score(model, batch) for batch in batches)) / len(documents)
