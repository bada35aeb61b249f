import gzip
import json

import polars as pl
import pyogrio
import pytest
import shapely

from geodb.errors import InputError
from geodb.formats import read_places, read_region


def collection(*features):
    features = [
        {"type": "Feature", "properties": properties, "geometry": shape.__geo_interface__}
        for properties, shape in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def test_polygons_are_named_and_made_valid(save):
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    text = collection(({"NAME": "Bow", "n": 3}, bow_tie), ({"NAME": "Dot"}, shapely.Point(1, 1)))
    [(name, attributes, shape)] = read_places(save(gzip.compress(text.encode()), "a.geojson.gz"))
    assert (name, attributes, shape.is_valid, shape.area) == ("Bow", {"n": 3}, True, 2)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.shp.zip", "a.fgb"])
def test_another_crs_is_converted(tmp_path, name):
    table = pl.DataFrame({"BoroName": ["A"], "g": [shapely.box(0, 0, 111319.49, 111325.14).wkb]})
    options = {"geometry_name": "g", "geometry_type": "Polygon", "crs": "EPSG:3857"}
    pyogrio.write_arrow(table.to_arrow(), tmp_path / name, **options)
    [(found, _, shape)] = read_places(tmp_path / name)
    assert (found, shape.bounds) == ("A", pytest.approx((0, 0, 1, 1), abs=1e-6))


def test_what_is_left_out_is_told(save, caplog):
    box, flat = shapely.box(0, 0, 1, 1), shapely.Polygon([(0, 0), (1, 1), (2, 2)])
    shapes = [box, box, shapely.Point(1, 1), flat, shapely.Point(7, 7)]
    text = collection(*zip([{"name": name} for name in "A CDE"], shapes, strict=True))
    path = save(text.replace('"Point", "coordinates": [7.0', '"Polygon", "coordinates": ["x"'), "a")
    assert [name for name, _, _ in read_places(path)] == ["A"]
    told = [
        "Left out feature 3 of a: points and lines have no inside.",
        "Left out feature 4 of a: the polygon has no area.",
        "Left out feature 5 of a: the geometry is missing or malformed.",
        "Left out feature 2 of a: no name in the column 'name'.",
    ]
    assert caplog.messages == told
    assert read_region(path).equals(box) and caplog.messages[4:] == told[:3]


def test_a_polygon_past_the_antimeridian_is_wrapped(save):
    region = read_region(save(collection(({}, shapely.box(170, 0, 190, 1))), "a.geojson"))
    assert region.equals(shapely.box(170, 0, 180, 1) | shapely.box(-180, 0, -170, 1))


def test_a_region_is_the_union_and_needs_no_names(save):
    text = collection(({}, shapely.box(0, 0, 2, 1)), ({}, shapely.box(1, 0, 3, 1)))
    assert read_region(save(text, "a.geojson")).area == 3


def test_an_unclear_name_column_lists_the_choices(save):
    path = save(collection(({"a": "x", "b": "y"}, shapely.box(0, 0, 1, 1))), "a.geojson")
    with pytest.raises(InputError, match="from a, b"):
        read_places(path)
    assert read_places(path, "B")[0][0] == "y"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (collection(({}, shapely.box(0, 0, 5e5, 5e6))), "CRS"),
        (collection(({}, shapely.Point(0, 0))), "no polygons"),
        ("hello", "cannot read"),
    ],
)
def test_a_wrong_file_names_the_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read_region(save(text, "a.geojson"))
