import pytest

from tests.helpers import add, refused, rows, value


def test_a_viewport_tightens_with_evidence_and_widens_with_confidence(reading):
    view = "SELECT lon, lat, zoom FROM geodb.viewport(%s, %s)"
    lon, lat, close = value(reading, view, ["central park", "new york"], 0.5)
    assert (lon, lat) == pytest.approx((-73.97, 40.78), abs=0.05)
    assert value(reading, view, ["brooklyn"], 0.5)[2] > value(reading, view, ["brooklyn"], 0.95)[2]
    assert close > value(reading, view, ["japan"], 0.5)[2]
    assert value(reading, view, ["qqqzzz"], 0.9) == pytest.approx((0, 0, 1.58), abs=0.01)


def test_a_frame_takes_the_short_way_round(reading):
    sql = "SELECT lon, west, east, zoom FROM geodb._frame(geodb._region(%s::geometry), 256, 4096)"
    across = "POLYGON((170 -10, 215 -10, 215 10, 170 10, 170 -10))"
    assert value(reading, sql, across) == pytest.approx((-167.5, 170, 215, 3), abs=0.011)


def test_a_heat_map_is_the_possibility_of_a_photo_with_its_tags(trained):
    photo = add(trained, ["brooklyn"])
    sql = """SELECT possibility, geodb.possibility(%s, ST_PointOnSurface(geom))
             FROM geodb.heat_map('{brooklyn}')"""
    bands = rows(trained, sql, photo)
    assert len(bands) > 1
    assert all(band == there for band, there in bands)
    assert value(trained, "SELECT possibility, ST_Area(geom) FROM geodb.heat_map('{}')") == (
        1,
        64800,
    )


def test_a_derived_place_can_be_searched_and_replaced(trained):
    for confidence in (0.5, 0.9):
        value(trained, "SELECT geodb.derive_place('Central Park', confidence => %s)", confidence)
    same = """SELECT array_agg(confidence ORDER BY confidence),
                     bool_or(confidence = 0.9 AND geom = geodb.place('centralpark'))
              FROM geodb.vernacular_region"""
    assert value(trained, same) == ([0.5, 0.75, 0.9, 0.95], True)
    assert rows(trained, "SELECT FROM geodb.photos_in(geodb.place('central park'))")


def test_a_derived_place_never_hides_another(trained):
    for name in ("manhattan", "Japan"):
        with refused("already", "23505"):
            value(trained, "SELECT geodb.derive_place(%s)", name)
    with refused("Nothing in 'qqqzzz'"):
        value(trained, "SELECT geodb.derive_place('qqqzzz')")


def test_telling_tags_name_the_place(reading):
    def telling(place):
        return [term for (term,) in rows(reading, f"SELECT term FROM geodb.telling_tags({place})")]

    assert "brooklyn" in telling("geodb.place('Brooklyn')")
    assert "brooklyn" not in telling("geodb.place('Manhattan')")
    assert "centralpark" in telling("ST_Point(-73.967, 40.781)")
    assert telling("ST_Point(-140, -75)") == []
