import json

import pytest
import shapely

import geodb
from geodb.errors import InputError


def write(path, **places):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": shapely.box(x, 0, x + 1, 1).__geo_interface__,
        }
        for name, x in places.items()
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_a_file_replaces_its_own_places_only(empty_url, tmp_path):
    def load(folder, **places):
        return geodb.load_places(write(tmp_path / folder / "wards.geojson", **places), db=empty_url)

    load("a", Old=1)
    assert load("a", North=1, South=2).source == "wards"
    assert load("b", North=50, South=51).source == "wards-2"
    assert load("moved", North=1, South=2, East=3).source == "wards"
    assert geodb.remove_places("wards-2", db=empty_url) == 2
    assert geodb.list_places(db=empty_url)["name"].to_list() == ["East", "North", "South"]
    with pytest.raises(InputError, match="No place has the source"):
        geodb.remove_places("wards-2", db=empty_url)


def test_features_that_are_left_out_are_in_the_result(empty_url, tmp_path):
    loaded = geodb.load_places(write(tmp_path / "a.geojson", **{"A": 1, "": 2}), db=empty_url)
    assert loaded.names == ["A"]
    assert loaded.left_out == ["Left out feature 2 of a.geojson: no name in the column 'name'."]
