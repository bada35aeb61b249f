"""Ids for photos that come without one."""

from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass
class ContentRefs:
    """Names a row by a digest of its values, and the nth identical row by that and `-n`.

    Remembers 8 bytes a row, in sorted runs that are merged as they grow.
    """

    runs: list[NDArray[np.uint64]] = field(default_factory=list)

    def name(self, photos: pl.DataFrame) -> pl.Series:
        # Polars' own hash may change between versions, and a ref must not.
        digests = [blake2b(row, digest_size=8).digest() for row in _contents(photos).to_list()]
        keys = np.frombuffer(b"".join(digests), dtype=np.uint64)
        earlier = np.zeros(len(keys), dtype=np.int64)
        for run in self.runs:
            earlier += run.searchsorted(keys, "right") - run.searchsorted(keys, "left")
        self._remember(keys)
        table = pl.DataFrame({"digest": digests, "earlier": earlier})
        digest = pl.col("digest").bin.encode("hex")
        nth = pl.col("earlier") + pl.col("earlier").cum_count().over("digest")
        ref = pl.when(nth == 1).then(digest).otherwise(pl.format("{}-{}", digest, nth))
        return table.select(ref).to_series()

    def _remember(self, keys: NDArray[np.uint64]) -> None:
        while self.runs and len(self.runs[-1]) <= len(keys):
            keys = np.concatenate([self.runs.pop(), keys])
        self.runs.append(np.sort(keys))


def _contents(photos: pl.DataFrame) -> pl.Series:
    values = [
        pl.col("owner", "title", "caption", "url"),
        pl.col("tags").list.join("\x1e"),
        pl.col("taken").dt.epoch("s"),
        (pl.col("lon", "lat") * 1e7).round().cast(pl.Int64),
    ]
    texts = [value.cast(pl.String).fill_null("") for value in values]
    content = pl.concat_str(texts, separator="\x1f").str.normalize("NFC")
    return photos.select(content.cast(pl.Binary)).to_series()
