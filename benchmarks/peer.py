"""fastText over 800 cells, the baseline for training and scoring.

It runs in a process of its own. With fewer than ten threads it leaves part of its input matrix
uninitialised, which is harmless only on memory that is fresh from the system.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from benchmarks.timing import seconds, steady
from geodb.geometry import sphere

CELLS, EPOCHS = 800, 5
# Its default is 100. Fewer dimensions make it several times faster, and so a harder baseline.
DIMENSIONS = 32


def measure(train: pl.DataFrame, test: pl.DataFrame, folder: Path) -> tuple[float, float]:
    """Seconds to train on every core, and to predict one photo. Making cells is not counted."""
    vectors = sphere.to_vectors(train["lon"], train["lat"])
    some = np.unique(vectors[:: max(len(vectors) // 30_000, 1)], axis=0)
    centres = kmeans2(some, CELLS, iter=4, minit="points", seed=0, missing="warn")[0]
    labels = (
        "__label__" + pl.Series(np.ravel(KDTree(centres).query(vectors)[1])).cast(pl.String) + " "
    )
    (folder / "train.txt").write_text("\n".join(labels + _lines(train)) + "\n", encoding="utf-8")
    (folder / "test.txt").write_text("\n".join(_lines(test)), encoding="utf-8")
    printed = subprocess.check_output(
        [sys.executable, "-m", __name__, folder],
        env=os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"},
    )
    return tuple(json.loads(printed))


def _lines(photos: pl.DataFrame) -> pl.Series:
    tags = photos["tags"].list.join(",").str.replace_all(" ", "").str.replace_all(",", " ")
    return (
        (tags + " " + photos["title"].fill_null("")).str.to_lowercase().str.replace_all("\n", " ")
    )


def _run(folder: Path) -> None:
    import fasttext

    models = []
    settings = {"epoch": EPOCHS, "dim": DIMENSIONS, "thread": os.cpu_count(), "verbose": 0}
    train = seconds(
        lambda: models.append(fasttext.train_supervised(str(folder / "train.txt"), **settings))
    )
    lines = (folder / "test.txt").read_text(encoding="utf-8").split("\n")
    print(json.dumps([train, steady(lambda: models[0].predict(lines)) / len(lines)]))


if __name__ == "__main__":
    _run(Path(sys.argv[1]))
