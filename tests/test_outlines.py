import pytest
import shapely

from geodb.gazetteer.outlines import outlines


@pytest.mark.parametrize(("kind", "count"), [("countries", 240), ("states", 4500), ("boroughs", 5)])
def test_every_outline_is_a_named_valid_polygon(kind, count):
    places = outlines(kind)
    assert len(places) >= count
    for properties, outline in places:
        assert properties["name"]
        assert all(isinstance(value, str) for value in properties.values())
        assert outline.geom_type in ("Polygon", "MultiPolygon")
        assert outline.is_valid and outline.area > 0
        assert shapely.box(-180, -90, 180, 90).covers(outline)


@pytest.mark.parametrize(
    ("kind", "lon", "lat", "names"),
    [
        ("countries", 103.82, 1.35, ["Singapore"]),
        ("countries", 2.35, 48.86, ["France"]),
        ("states", -105.94, 35.69, ["New Mexico"]),
        ("states", -157.98, 21.47, ["Hawaii"]),
        ("boroughs", -73.9855, 40.758, ["Manhattan"]),
        ("boroughs", -74.0165, 40.6895, ["Manhattan"]),  # Governors Island
        ("boroughs", -74.015, 40.76, []),  # the Hudson
    ],
)
def test_known_points_fall_in_their_places(kind, lon, lat, names):
    assert [p["name"] for p, g in outlines(kind) if shapely.contains_xy(g, lon, lat)] == names
