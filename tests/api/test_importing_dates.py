from tests.helpers import rows

PHOTOS = "id,title,date\n1,a,1890-1910\n2,b,2016:05:01 12:00:00-03:30\n3,c,Box 4\n4,d,soon\n"


def test_dates_are_stored_and_unreadable_ones_are_told(cli, empty, empty_url, tmp_path):
    (tmp_path / "a.csv").write_text(PHOTOS)
    outcome = cli("import", "a.csv", "--db", empty_url)
    assert outcome.status == 0
    assert "a.csv: 2 photos loaded without a date" in outcome.out
    assert "line 4: 'Box 4'" in outcome.out
    dates = "taken::text, taken_precision::text, taken_offset::text"
    assert rows(empty, f"SELECT {dates} FROM geodb.photo ORDER BY ref") == [
        ("1890-01-01 00:00:00", "21 years", None),
        ("2016-05-01 12:00:00", "00:00:01", "-03:30:00"),
        (None, None, None),
        (None, None, None),
    ]
    undated = cli("import", "a.csv", "--db", empty_url, "--json").json["undated"]
    assert undated == [{"file": "a.csv", "count": 2, "line": 4, "example": "Box 4"}]
