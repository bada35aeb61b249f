"""The steps that clean located photos before any method trains on them."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from geodb.methods import corpus
from geodb.methods.corpus import Corpus, Photos
from geodb.methods.model import Setting
from geodb.methods.options import Between


@dataclass(frozen=True)
class Preparation:
    """Options that every method takes. A method's own options extend this class."""

    ignore: list[str] = field(default_factory=list)
    least_accuracy: Annotated[int, Between(0, 16)] = 12
    calibrate_on: str | None = None
    seed: Annotated[int, Between(0)] = 0


def prepare(
    photos: Photos, options: Preparation, setting: Setting, *, words: int = 2, least_uses: int = 1
) -> tuple[Corpus, dict[str, int]]:
    """The corpus to train on, and how much each step removed. Checked photos are left out."""
    photos = photos.take(~photos.checked)
    coarse = (photos.accuracy >= 0) & (photos.accuracy < options.least_accuracy)
    found = corpus.read(
        photos.take(~coarse), words=words, least_uses=least_uses, ignore=options.ignore
    )
    silent = int(np.sum(np.diff(found.starts) == 0))
    kept = corpus.without_bulk_uploads(found)
    removed = {
        "coarse locations": int(coarse.sum()),
        "photos without terms": silent,
        "bulk uploads": found.size - silent - kept.size,
    }
    return kept, removed
