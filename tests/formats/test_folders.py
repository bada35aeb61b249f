"""Folders of photos and the sidecars written into them, with exiftool as the other party."""

import json
from datetime import datetime

import polars as pl
import pytest
from PIL import Image

from geodb.formats import write_sidecars, xmp
from tests.formats.reading import read, run

GPS = ["-GPSLatitude=33.5", "-GPSLatitudeRef=S", "-GPSLongitude=70.25", "-GPSLongitudeRef=W"]


@pytest.fixture
def photo(tmp_path):
    def make(name="a.jpg", *tags):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        Image.new("RGB", (4, 4)).save(path)
        if tags:
            edit(path, *tags)
        return path

    return make


def edit(path, *tags):
    run("exiftool", "-overwrite_original", *tags, path)


def tags_of(path):
    return json.loads(run("exiftool", "-j", "-n", "-XMP:all", path))[0]


def estimate(folder, lon=-70.25, radius_m=300.0):
    photos = read(folder)[0].with_columns(
        lon=lon, lat=-33.5, radius_m=radius_m, located=pl.lit("estimated")
    )
    return write_sidecars([photos], 1000)


def location(folder):
    return read(folder)[0].select("lon", "lat").row(0)


@pytest.mark.parametrize("name", ["trip/a b.JPG", "trip/é.tif"])
@pytest.mark.parametrize(
    "tags",
    [
        ["-IPTC:Keywords=Places/Chile/Maipú", "-IPTC:Keywords=2019", "-ObjectName=Café"],
        [
            "-XMP:HierarchicalSubject=Places|Chile|Maipú",
            "-XMP:HierarchicalSubject=2019",
            "-Title=Café",
        ],
        ["-XPKeywords=Places;Chile;Maipú;2019", "-XPTitle=Café"],
    ],
)
def test_embedded_metadata(tmp_path, photo, name, tags):
    path = photo(name, *tags, *GPS, "-EXIF:DateTimeOriginal=2019:03:04 05:06:07")
    [row] = read(tmp_path)[0].to_dicts()
    assert (row["ref"], row["url"], row["title"]) == (name, path.as_uri(), "Café")
    assert row["tags"] == ["Places", "Chile", "Maipú", "2019"]
    assert (row["lon"], row["lat"], row["taken"]) == (-70.25, -33.5, datetime(2019, 3, 4, 5, 6, 7))


def test_a_sidecar_outranks_its_original_and_stands_in_for_a_raw_file(tmp_path, photo, save):
    photo("a.jpg", "-Subject=old", "-Title=kept")
    save("raw", "b.nef")
    for name in ("a.xmp", "b.nef.xmp"):
        edit(tmp_path / name, "-Subject=b/w", "-XMP:GPSLatitude=1.5", "-XMP:GPSLongitude=-2.5")
    assert read(tmp_path)[0].select("ref", "title", "tags", "lon").rows() == [
        ("a.jpg", "kept", ["b/w"], -2.5),
        ("b.nef", None, ["b/w"], -2.5),
    ]


def test_a_damaged_photo_is_rejected(tmp_path, photo, save):
    photo()
    save("not a photo", "b.jpg")
    save("hidden", "._a.jpg")
    assert read(tmp_path)[1] == [(2, "the photo or its metadata cannot be read")]


def test_an_estimate_is_never_read_back_as_known(tmp_path, photo):
    before = photo().read_bytes()
    assert (estimate(tmp_path, lon=10.0).written, estimate(tmp_path).written) == (1, 1)
    sidecar = tmp_path / "a.jpg.xmp"
    assert xmp.position(xmp.parse(sidecar.read_bytes())) == (-70.25, -33.5)
    assert (location(tmp_path), (tmp_path / "a.jpg").read_bytes()) == ((None, None), before)


def test_nor_after_another_program_copies_it_into_the_photo(tmp_path, photo):
    path, sidecar = photo(), tmp_path / "a.jpg.xmp"
    estimate(tmp_path)
    edit(path, "-tagsFromFile", sidecar, "-GPS:all<XMP:all", *GPS)
    sidecar.unlink()
    assert location(tmp_path) == (None, None)


def test_a_pin_that_someone_moved_is_known_and_kept(tmp_path, photo):
    photo()
    estimate(tmp_path)
    edit(tmp_path / "a.jpg.xmp", "-XMP:GPSLongitude=-70.5")
    assert estimate(tmp_path).skipped == {"the sidecar has a position that is not ours": 1}
    assert location(tmp_path) == (-70.5, -33.5)


def test_an_existing_sidecar_loses_nothing(tmp_path, photo):
    photo()
    sidecar = tmp_path / "a.xmp"
    edit(sidecar, "-Subject=a & <b>", "-Rating=4", "-Title-fr=Été", "-XMP-crs:Exposure2012=0.5")
    before = tags_of(sidecar)
    estimate(tmp_path, lon=10.0)
    edit(sidecar, "-Rating=4")
    estimate(tmp_path)
    after = tags_of(sidecar)
    assert before.items() <= after.items()
    assert (after["GPSLongitude"], after["GPSLatitude"]) == (-70.25, -33.5)
    assert after["GPSHPositioningError"] == 300
    assert after["GPSProcessingMethod"].startswith("ESTIMATED")


def test_a_shared_sidecar_is_left_alone(tmp_path, photo):
    photo("a.jpg"), photo("a.tif")
    edit(tmp_path / "a.xmp", "-Rating=4")
    before = (tmp_path / "a.xmp").read_bytes()
    assert estimate(tmp_path).written == 2
    assert (tmp_path / "a.xmp").read_bytes() == before


def test_what_gets_no_sidecar(tmp_path, photo, save):
    path = photo()
    assert estimate(tmp_path, radius_m=1001.0).skipped == {"the radius is too large": 1}
    row = {"ref": "a.jpg", "url": path.as_uri(), "lon": 1.0, "lat": 2.0, "radius_m": 3.0}
    row["located"] = "estimated"
    broken = save("<broken", "a.xmp")
    rows = pl.DataFrame([row, row | {"ref": "17"}, row | {"located": "known"}])
    reasons = ["the sidecar cannot be read", "not read from a folder", "no estimate"]
    assert write_sidecars([rows], 1000).skipped == dict.fromkeys(reasons, 1)
    assert (sorted(tmp_path.iterdir()), broken.read_text()) == ([path, broken], "<broken")


def test_photos_of_other_kinds_do_not_stop_the_rest(tmp_path, photo, save):
    photo()
    for number in range(30):
        save("", f"{number}.heic")
    photos, rejects = read(tmp_path)
    assert (photos["ref"].to_list(), len(rejects)) == (["a.jpg"], 30)
