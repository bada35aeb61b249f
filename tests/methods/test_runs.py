"""However photos are divided into parts, they read, turn round and train the same."""

import numpy as np
import pytest

from geodb import methods, sample
from geodb.arrays.kernels import offsets
from geodb.errors import InputError
from geodb.methods.tree.sources.terms import counts
from geodb.training import corpus, runs
from geodb.training.executor import Threads
from geodb.training.runs import Documents, Part, Runs
from tests.helpers import as_photos


def as_lists(part):
    return [run.tolist() for run in np.split(part.values, part.starts[1:-1])][
        : len(part.starts) - 1
    ]


@pytest.mark.parametrize("seed", range(8))
def test_runs_behave_as_lists_do(seed, monkeypatch):
    monkeypatch.setattr(runs, "_SAMPLED", 4)
    monkeypatch.setattr(runs, "_BUCKET_KEYS", (16, 16))
    random = np.random.default_rng(seed)
    sizes = random.integers(0, 40, 5).tolist()
    starts = [offsets(random.integers(0, 6, size)) for size in sizes]
    parts = [Part(random.integers(30, size=own[-1], dtype=np.int32), own) for own in starts]
    chosen = random.integers(sum(sizes), size=15 * seed)
    found = Runs(Threads(1 + seed % 2), parts, sizes, np.arange(sum(sizes), dtype=np.int32))[chosen]
    every = [run for part in parts for run in as_lists(part)]
    expected = [every[photo] for photo in chosen]

    assert as_lists(found.fetch("")) == expected
    assert found.measure("", lambda part: np.diff(part.starts)).tolist() == list(map(len, expected))
    doubled = found.map("", lambda part, by: part._replace(values=part.values * by), 2)
    assert as_lists(doubled[::-1].fetch("")) == [[2 * v for v in run] for run in expected[::-1]]
    label = random.integers(100, size=len(chosen))
    pairs = [
        (value, one)
        for values, labels in found.by_value("", label, lambda v, part: (v, as_lists(part)))
        for value, own in zip(values, labels, strict=True)
        for one in own
    ]
    assert pairs == sorted((v, one) for run, one in zip(expected, label, strict=True) for v in run)


@pytest.mark.parametrize("least_uses", [1, 2, 3])
def test_terms_are_numbered_alike_in_one_part_and_in_shuffled_ones(least_uses, monkeypatch):
    photos = as_photos(sample.generate(900, new_york=0.5))
    whole = corpus.read(photos, least_uses=least_uses)
    monkeypatch.setattr(runs, "PART", 70)
    order = np.random.default_rng(0).permutation(photos.size)
    documents = Documents.spread(Threads(2), photos.documents[order])[np.argsort(order)]
    assert list(documents) == list(photos.documents)
    parted = corpus.read(photos._replace(documents=documents), least_uses=least_uses)
    assert parted.vocabulary.strings() == whole.vocabulary.strings()
    assert as_lists(parted.uses.fetch("")) == as_lists(used := whole.uses.fetch(""))
    assert (np.diff(np.unique(used.values, return_index=True)[1]) > 0).all()


def test_a_model_past_the_limit_is_refused(setting, monkeypatch):
    monkeypatch.setattr(counts, "_MOST_ENTRIES", 1000)
    with pytest.raises(InputError, match="more than 1,000 counts"):
        methods.train("tree", as_photos(sample.generate(300)), {}, setting)
