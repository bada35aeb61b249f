import re
from xml.etree import ElementTree

import pytest

from tests.helpers import connect, rows, value


@pytest.fixture(autouse=True)
def without_plpython(plain_url, monkeypatch):
    monkeypatch.setenv("GEODB_URL", plain_url)


def test_the_other_uses(cli):
    assert cli("viewport", "tokyo", "--confidence", 0.5, "--json").json["lon"] == pytest.approx(
        139.7, abs=1
    )
    assert cli("heatmap", "tokyo").json["features"][0]["properties"] == {"possibility": 1}
    assert "brooklyn" in cli("tags", "Brooklyn").out
    assert "centralpark" in cli("tags", "--near", "40.781,-73.967").out
    assert "around 40.7" in cli("places", "derive", "park", "--tag", "central park").out
    assert "Cannot read wards.gpkg" in cli("tags", "wards.gpkg").err
    assert cli("find", "park", "--json").json


def test_find_saves_what_it_lists(cli, plain_url):
    search = ("find", "Manhattan", "--estimated", "--limit", 25, "--json")
    assert cli(*search, "--save", "few").json == {"layer": "geodb.saved_few", "photos": 25}
    with connect(plain_url) as db:
        saved = {ref for (ref,) in rows(db, "SELECT ref FROM geodb.saved_few")}
    assert saved == {photo["ref"] for photo in cli(*search).json}
    assert cli("layers", "drop", "few").status == 0
    assert "saved_few" not in cli("layers", "list").out


def test_a_project_has_no_password_and_replaces_no_file(cli, plain_url, tmp_path):
    assert cli("layers", "qgis", "--db", f"{plain_url}&password=hunter2").status == 0
    text = (tmp_path / "geodb.qgs").read_text()
    assert "hunter2" not in text
    tree = ElementTree.fromstring(text.encode()).find("layer-tree-group")
    assert "Density" in [
        layer.get("name") for layer in tree if layer.get("checked") == "Qt::Checked"
    ]
    assert "exists already" in cli("layers", "qgis").err


def test_a_project_opens_whatever_a_layer_is_called(cli, plain_url, tmp_path):
    names = ["a b", "a_b", 'a\x01"\\b']
    for name in names:
        cli("find", "Manhattan", "--limit", 2, "--save", name)
    assert cli("layers", "qgis").status == 0
    layers = ElementTree.parse(tmp_path / "geodb.qgs").findall("projectlayers/maplayer")
    assert len({layer.findtext("id") for layer in layers}) == len(layers)
    [source] = [one.findtext("datasource") for one in layers if '"' in one.findtext("layername")]
    query = re.sub(r"\\(.)", r"\1", re.search(r'table="(.*)" \(geom\)', source)[1])
    with connect(plain_url) as db:
        assert value(db, f"SELECT count(*) FROM {query} layer") == 2
    for name in names:
        cli("layers", "drop", name)


def test_styles_leave_the_users_own_alone(cli, plain_url):
    cli("layers", "styles")
    with connect(plain_url) as db:
        db.execute("""UPDATE layer_styles SET stylename = 'mine', description = NULL
                      WHERE f_table_name = 'density'""")
        cli("layers", "styles")
        styles = "SELECT stylename, useasdefault FROM layer_styles WHERE f_table_name = 'density'"
        assert sorted(rows(db, styles)) == [("geodb", False), ("mine", True)]
        assert value(db, "SELECT count(*) FROM layer_styles WHERE f_table_name = 'estimate'") == 1
