"""Files of one name whose titles are only numbered, as cameras and scanners give them."""

import pytest

import geodb

SCANS = [f"{n},Scan {n},," for n in range(1, 5)]


def shots(lat):
    return [f"{n},IMG_000{n},{lat + n},5" for n in range(1, 5)]


@pytest.mark.parametrize(
    ("first", "second", "source"),
    [
        (shots(10), shots(-30), "photos-2"),
        ([*SCANS, "5,Oslo fjord,,"], [*SCANS, "5,Lima beach,,"], "photos-2"),
        (shots(10), [*shots(10)[:3], "4,Harbour,14,5", "5,IMG_0005,1,1"], "photos"),
        (SCANS, [*SCANS, "5,Scan 5,,"], "photos"),
    ],
)
def test_numbers_do_not_make_two_files_one(empty_url, tmp_path, first, second, source):
    for folder, lines in {"a": first, "b": second}.items():
        (path := tmp_path / folder / "photos.csv").parent.mkdir()
        path.write_text("\n".join(["id,title,lat,lon", *lines]))
        loaded = geodb.import_photos(path, db=empty_url)
    assert loaded.sources[0].source == source
