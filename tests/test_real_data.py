"""The figures of docs/accuracy.md, on real photos. Skipped without GEODB_SHARED."""

import re

import pytest

from benchmarks import accuracy
from geodb.evaluation import runs
from geodb.store.client import Client
from tools import reference


def numbers(cells):
    return [float(number) for number in re.findall(r"\d+\.\d+", " ".join(cells))]


@pytest.mark.parametrize("run", ["oldnyc", "landmark_trips", "fsa@nothing"])
def test_a_set_is_within_a_point_of_the_manual(shared, empty_url, run):
    page = reference.PATH.with_name("accuracy.md").read_text(encoding="utf-8")
    published = re.search(rf"^\| {run} \|((?: [^|a-z]+ \|){{6}})$", page, re.MULTILINE)[1]
    with Client(empty_url) as client:
        found = accuracy.measure(client, *accuracy.read(shared, run), runs.variant("tree"), {})
    expected = numbers(published.split("|")[:4])
    assert len(expected) == 10
    assert numbers(accuracy.summary(found)[:4]) == pytest.approx(expected, abs=1)
