"""The sample's tags: common photo words, invented words, and their numbering."""

from collections.abc import Iterable

import numpy as np
import polars as pl

NONE = -1

# Roughly from the most used to the least.
COMMON = """
    travel nature city night architecture sky street art people summer sunset water portrait
    blue light family holiday music park friends trees winter bw red food clouds flowers green
    party building landscape urban vacation snow festival concert spring wedding autumn sun
    white river garden church museum dog car bridge reflection graffiti macro market bird cat
    film colour rain morning window yellow shadow train boat sign statue bike kids coffee door
    evening crowd fog christmas tower wall old lights fountain restaurant football skyline
    birthday parade dance abstract panorama sculpture leaves stairs fashion bus smile moon
""".split()  # noqa: SIM905
CAMERAS = ("canon", "nikon", "iphone", "sony", "olympus", "fujifilm", "pentax", "leica")
LANDMARK_KINDS = ("tower", "park", "museum", "bridge", "square", "market", "palace", "gardens")
# Names that many towns share.
STOCK_LANDMARKS = ("old town", "cathedral", "central station", "town hall", "zoo", "castle")

_SYLLABLES = pl.Series([start + end for start in "bdfghklmnprstvz" for end in "aeiou"])


def invented(count: int, rng: np.random.Generator, syllables: int = 4) -> pl.Series:
    """Pronounceable nonsense."""
    draws = rng.integers(len(_SYLLABLES), size=(syllables, count))
    return pl.select(pl.concat_str([pl.lit(_SYLLABLES.gather(row)) for row in draws])).to_series()


class Vocabulary:
    """Numbers names in order of first use; equal names, of whatever places, share a number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def number(self, names: Iterable[str | None]) -> np.ndarray:
        known = self._numbers
        numbers = [known.setdefault(name.lower(), len(known)) if name else NONE for name in names]
        return np.array(numbers, dtype=np.int32)

    def words(self) -> pl.Series:
        return pl.Series(list(self._numbers))
