import json
import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pyogrio
import pytest

import geodb
from geodb import cli, sample
from geodb.errors import InputError, NotReadyError
from geodb.evaluation import maps, runs
from tests.helpers import as_photos, connect, value

HOSTILE = '</table><script>alert("x")</script>\x1b[2J'
STATE = """SELECT (SELECT model_id FROM geodb.state), (SELECT count(*) FROM geodb.model),
                  (SELECT sum(hashtext(m::text)) FROM geodb.photo_mass m)"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [link for name, link in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.text.append(text)


@pytest.fixture
def geodb_evaluate(capsys):
    def command(url, *arguments):
        with pytest.raises(SystemExit) as ended:
            cli.main(["evaluate", "--db", url, *map(str, arguments)])
        printed = capsys.readouterr()
        assert not ended.value.code, printed.err
        return printed.out

    return command


@pytest.fixture(scope="module")
def test_photos():
    return sample.generate(300, seed=5, new_york=0.5).select("ref", "owner", "tags", "lon", "lat")


def test_methods_side_by_side(trained_url, trained, geodb_evaluate, tmp_path):
    trained.execute("UPDATE geodb.place SET name = %s WHERE name = 'Manhattan'", [HOSTILE])
    before, report, cells = value(trained, STATE), tmp_path / "r.html", tmp_path / "c.gpkg"
    methods = ["levels:levels=[5,50]", "tfidf:cell_km=5"]
    chosen = [word for method in methods for word in ("--method", method)]
    shown = geodb_evaluate(trained_url, *chosen, "--report", report, "--cells", cells)
    assert value(trained, STATE) == before
    assert all(title in shown for title in ("Coverage", "Ring n3", "Table 13", "</table>"))
    assert "\x1b" not in shown

    page = Page(report)
    assert HOSTILE in page.text and "script" not in page.tags
    assert page.links and all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") > 10 and page.tags.count("rect") > 50
    assert not re.search(r"\b(nan|inf)\b", report.read_text("utf-8"))

    about, layer = pyogrio.read_arrow(cells)
    assert (about["crs"], about["geometry_type"]) == ("EPSG:4326", "Polygon")
    sizes = zip(layer["method"].to_pylist(), layer["cell_km"].to_pylist(), strict=True)
    assert set(sizes) == {(methods[0], 1), (methods[1], 5)}


def test_both_splits_as_json(trained_url, geodb_evaluate):
    splits = ["--split", "photo", "--split", "owner", "--hold-out", "0.5"]
    found = json.loads(geodb_evaluate(trained_url, "--method", "tfidf", *splits, "--json"))["runs"]
    assert [run["label"] for run in found] == ["tfidf, by photo", "tfidf, by owner"]
    assert all(
        0.2 < run["within_km"]["25"] < 1 and run["mean_km"] > run["median_km"] for run in found
    )


def test_the_current_model_is_the_default(trained_url, test_photos):
    geodb.train("bayes", {"cell_km": 7}, db=trained_url)
    (run,) = geodb.evaluate(test=test_photos, db=trained_url).runs.values()
    assert (run.variant.method, run.rings.cell_km, run.split.test.size) == ("bayes", 7, 300)


def test_the_default_method_can_be_tried_again_with_its_stored_options(trained_url, test_photos):
    assert geodb.evaluate(test=test_photos, db=trained_url).cards["tree"].within_km[25] > 0.4


@pytest.mark.parametrize("known", [True, False])
def test_a_test_file_needs_no_training_photos(empty_url, geodb_evaluate, tmp_path, known):
    test, report, cells = (tmp_path / name for name in ("test.csv", "r.html", "c.geojson"))
    tags = "copenhagen" if known else "qqqzzz"
    test.write_text(f"id,tags,lat,lon\n1,{tags},55.68,12.57\n2,zzzqqq,55.68,12.57\n3,oslo,,\n")
    shown = geodb_evaluate(
        empty_url, "--test", test, "--json", "--report", report, "--cells", cells
    )
    (run,) = json.loads(shown, parse_constant=pytest.fail)["runs"]
    assert (run["placed"], run["within_km"]["25"], run["mean_km"]) == (known / 2, known / 2, None)
    (cell,) = json.loads(cells.read_text())["features"]
    assert (cell["properties"]["photos"], cell["properties"]["median_km"]) == (2, None)
    assert "Accuracy" in Page(report).text
    with connect(empty_url) as db:
        assert value(db, "SELECT count(*) FROM geodb.photo") == 0


def test_without_located_photos_it_says_what_to_do(empty_url):
    with pytest.raises(NotReadyError, match="give a test file"):
        geodb.evaluate(db=empty_url)
    with pytest.raises(InputError, match="No test photo has a location"):
        geodb.evaluate(test=pl.DataFrame({"id": [1], "tags": ["paris"]}), db=empty_url)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"methods": "tfdif"}, "Did you mean 'tfidf'"),
        ({"methods": "tfidf:cell_km"}, "NAME=VALUE"),
        ({"methods": "tfidf:cell_km=0"}, "cannot be 0"),
        ({"hold_out": 20}, "between 0 and 1"),
        ({"precision": 90}, "precision cannot be 90"),
        ({"test": "a.csv", "split": "photo"}, "nothing to hold out"),
        ({"test": "missing.csv"}, "missing.csv"),
        ({"report": "photos.csv"}, "in .html"),
        ({"report": "missing/r.html"}, "Cannot write"),
        ({"cells": "cells.shp"}, ".gpkg or .geojson"),
        ({"cells": "a.gpkg", "cell_km": 0}, "0 km wide"),
        ({"cells": "a.gpkg", "test": "a.gpkg"}, "overwrite"),
    ],
)
def test_slips_are_caught_before_the_database_is_reached(given, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.gpkg").touch()
    with pytest.raises(InputError, match=message):
        geodb.evaluate(**given, db="not a URL")


def test_a_methods_own_options_override_the_shared_ones():
    found = runs.variant(
        "levels: levels=[5, 50], preset=paper, terms_per_area=[9]", {"preset": "x", "mu": 3}
    )
    assert found.options == {"levels": [5, 50], "preset": "paper", "terms_per_area": [9], "mu": 3}


def test_a_map_across_180_degrees_shows_both_sides():
    lon, lat = np.tile([179.5, -179.5], 50), np.full(100, -17.0)
    view = maps.views(as_photos(sample.generate(100))._replace(lon=lon, lat=lat))[0]
    west, east = view.pixels(np.stack([lon, lat], axis=1))[:2, 0]
    assert view.km < 200 and 0 < west < east < 520
