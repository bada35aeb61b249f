"""The gazetteer that comes with this installation, compiled on first use."""

from pathlib import Path

import numpy as np

from geodb.arrays import cache
from geodb.arrays.kernels import Array, offsets, split_bytes
from geodb.gazetteer.toponyms import Gazetteer, Toponyms, index

# Raise this whenever what is compiled or indexed changes.
KIND, EDITION = "toponyms", "15"


def arrays(folder: Path) -> cache.Arrays:
    return cache.fetch(folder, KIND, EDITION, _compile)


def toponyms(folder: Path) -> tuple[Toponyms, list[bytes], str]:
    """The toponyms, each territory's outline as EWKB, and a digest that identifies them."""
    found = arrays(folder)
    outlines = split_bytes(found["outlines"], found["outline_starts"])
    return cache.restore("toponyms", Toponyms, found), outlines, found["digest"].tobytes().hex()


def digest(folder: Path) -> str | None:
    """The digest of the compiled toponyms, or None if they were never compiled here."""
    found = cache.find(folder, KIND, EDITION)
    return found["digest"].tobytes().hex() if found else None


def gazetteer(folder: Path) -> Gazetteer:
    return cache.restore("gazetteer", Gazetteer, arrays(folder))


def _compile() -> cache.Arrays:
    import hashlib

    from geodb.gazetteer.sources import compile_toponyms

    compiled, outlines = compile_toponyms()
    found = cache.flatten("toponyms", compiled)
    digest = hashlib.sha256(b"".join(array.tobytes() for array in found.values())).digest()[:12]
    return {
        **found,
        **cache.flatten("gazetteer", index(compiled)),
        "outlines": _bytes(b"".join(outlines)),
        "outline_starts": offsets(list(map(len, outlines))),
        "digest": _bytes(digest),
    }


def _bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)
