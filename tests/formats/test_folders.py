"""Folders of photos, videos and sidecars."""

import json
import os
import struct
from datetime import datetime

import pytest

from geodb.errors import UnsupportedError
from geodb.install import exiftool
from tests.formats.media import EMPTY, make, packet
from tests.formats.reading import read

GPS = ["-GPSLatitude=33.5", "-GPSLatitudeRef=S", "-GPSLongitude=70.25", "-GPSLongitudeRef=W"]


def cells(folder, *names):
    """These values of each photo, by its ref."""
    photos, rejects = read(folder)
    assert not rejects
    rows = {row["ref"]: [row[name] for name in names] for row in photos.to_dicts()}
    return {ref: tuple(row) if len(row) > 1 else row[0] for ref, row in rows.items()}


def takeout(lat=0.0, lon=0.0, **more):
    return json.dumps({"geoData": {"latitude": lat, "longitude": lon}} | more)


@pytest.mark.parametrize("name", ["trip/a b.JPG", "trip/é.tif"])
@pytest.mark.parametrize(
    "tags",
    [
        ["-IPTC:Keywords=Places/Chile/Maipú", "-IPTC:Keywords=1.50", "-ObjectName=Café"],
        ["-HierarchicalSubject=Places|Chile|Maipú", "-HierarchicalSubject=1.50", "-Title-fr=Café"],
        ["-XPKeywords=Places;Chile;Maipú;1.50", "-XPTitle=Café"],
    ],
)
def test_embedded_metadata(tmp_path, name, tags):
    path = make(tmp_path / name, *tags, *GPS, "-EXIF:DateTimeOriginal=2019:03:04 05:06:07")
    [row] = read(tmp_path)[0].to_dicts()
    assert (row["ref"], row["url"], row["title"]) == (name, path.as_uri(), "Café")
    assert row["tags"] == ["Places", "Chile", "Maipú", "1.50"]
    assert (row["lon"], row["lat"], row["taken"]) == (-70.25, -33.5, datetime(2019, 3, 4, 5, 6, 7))


def test_a_position_is_seen_in_every_format(tmp_path):
    videos = {".mov": "Keys", ".mp4": "UserData"}
    for suffix in EMPTY:
        tags = [f"-{videos[suffix]}:GPSCoordinates=-33.5 -70.25"] if suffix in videos else GPS
        make(tmp_path / f"a{suffix}", *tags)
    found = read(tmp_path)[0].select("ref", "lon", "lat").rows()
    assert found == [(f"a{suffix}", -70.25, -33.5) for suffix in sorted(EMPTY)]


def test_a_photo_with_no_text_is_a_photo(tmp_path):
    for suffix in EMPTY:
        make(tmp_path / f"a{suffix}")
    photos, rejects = read(tmp_path)
    assert (photos.height, rejects) == (len(EMPTY), [])
    assert read(tmp_path / "a.heic")[0]["ref"].to_list() == ["a.heic"]


def test_the_hemisphere_counts_wherever_it_is_written(tmp_path, save):
    apart = 'exif:GPSLatitudeRef="S" exif:GPSLongitudeRef="W" '
    spellings = {
        "apart": apart + 'exif:GPSLatitude="12.5" exif:GPSLongitude="77.25"',
        "twice": apart + 'exif:GPSLatitude="-12.5" exif:GPSLongitude="77,15W"',
        "within": 'exif:GPSLatitude="12,30,0S" exif:GPSLongitude="77,15.0W"',
    }
    for name, attributes in spellings.items():
        save(packet(attributes), f"{name}.xmp")
    assert set(cells(tmp_path, "lon", "lat").values()) == {(-77.25, -12.5)}


def test_what_is_no_position(tmp_path, save):
    make(tmp_path / "void.jpg", *GPS, "-GPSStatus#=V")
    make(tmp_path / "shown.jpg", "-LocationShownGPSLatitude=1", "-LocationShownGPSLongitude=2")
    make(tmp_path / "made.jpg", "-LocationCreatedGPSLatitude=1", "-LocationCreatedGPSLongitude=2")
    make(tmp_path / "zero.jpg", *GPS)
    save(packet('exif:GPSLatitude="0,0N" exif:GPSLongitude="0,0E"'), "zero.xmp")
    expected = {"void.jpg": None, "shown.jpg": None, "made.jpg": 2, "zero.jpg": -70.25}
    assert cells(tmp_path, "lon") == expected


def test_seconds_that_a_receiver_left_undefined_are_none(tmp_path):
    path = make(tmp_path / "a.jpg", *GPS)
    whole, undefined = struct.pack(">4I", 30, 1, 0, 1), struct.pack(">4I", 30, 1, 0, 0)
    assert whole in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(whole, undefined))
    assert cells(tmp_path, "lat") == {"a.jpg": -33.5}


def test_a_sidecar_outranks_its_original_and_stands_in_for_an_unreadable_one(tmp_path, save):
    make(tmp_path / "a.jpg", "-Subject=old", "-Title=kept")
    save("raw", "b.nef")
    for name in ("a.xmp", "b.nef.xmp"):
        make(tmp_path / name, "-Subject=b/w", "-XMP:GPSLatitude=1.5", "-XMP:GPSLongitude=-2.5")
    assert read(tmp_path)[0].select("ref", "title", "tags", "lon").rows() == [
        ("a.jpg", "kept", ["b/w"], -2.5),
        ("b.nef", None, ["b/w"], -2.5),
    ]


def test_text_is_utf8_if_valid_and_else_from_windows(tmp_path):
    make(tmp_path / "a.jpg", "-charset", "iptc=utf8", "-IPTC:Keywords=Łódź", "-Title=base64:YQ==")
    make(tmp_path / "b.jpg", "-charset", "iptc=latin", "-IPTC:Keywords=Šibenik")
    expected = {"a.jpg": (["Łódź"], "base64:YQ=="), "b.jpg": (["Šibenik"], None)}
    assert cells(tmp_path, "tags", "title") == expected


def test_file_names_stay_names(tmp_path, monkeypatch):
    names = ["-ver.jpg", "#a.jpg", "two\nlines.jpg", "a\\n$b%d*.jpg", "é.jpg", "caf\udce9.jpg"]
    content = make(tmp_path / "a.jpg", "-Title=x0").read_bytes()
    (tmp_path / "a.jpg").unlink()
    for number, name in enumerate(names):
        (tmp_path / name).write_bytes(content.replace(b">x0<", b">x%d<" % number))
    monkeypatch.chdir(tmp_path)
    refs = [*names[:-1], "caf\\udce9.jpg"]
    found = dict(read(".")[0].select("ref", "title").rows())
    assert found == {ref: f"x{number}" for number, ref in enumerate(refs)}


def test_the_time_its_offset_and_the_camera(tmp_path):
    exif = ["-EXIF:DateTimeOriginal=2016:05:01 12:00:00", "-OffsetTimeOriginal=+02:00"]
    make(tmp_path / "a.jpg", *exif, "-Make=NIKON CORPORATION", "-Model=NIKON D750")
    make(tmp_path / "a.xmp", "-DateTimeOriginal=2016:05:01 12:00:00.25")
    make(tmp_path / "b.jpg", *exif)
    make(tmp_path / "b.xmp", "-XMP-photoshop:DateCreated=1950:06")
    video = ["-Keys:CreationDate=2016:05:01 12:00:00-03:30", "-Keys:Make=Apple", "-Keys:Model=SE"]
    make(tmp_path / "c.mov", *video, "-QuickTime:CreateDate=2016:05:01 15:30:00")
    make(tmp_path / "d.jpg", "-IPTC:DateCreated=2016:05:01", "-IPTC:TimeCreated=12:00:00+09:00")
    make(tmp_path / "e.mp4")
    make(tmp_path / "f.jpg", "-EXIF:DateTimeOriginal=2016:05:01 12:00:00", "-OffsetTimeOriginal#=:")
    noon = datetime(2016, 5, 1, 12)
    assert cells(tmp_path, "taken", "taken_precision", "taken_offset", "camera") == {
        "a.jpg": (noon, "1 second", "02:00:00", "NIKON D750"),
        "b.jpg": (datetime(1950, 6, 1), "1 month", None, None),
        "c.mov": (noon, "1 second", "-03:30:00", "Apple SE"),
        "d.jpg": (noon, "1 second", "09:00:00", None),
        "e.mp4": (None, None, None, None),
        "f.jpg": (noon, "1 second", None, None),
    }


@pytest.mark.parametrize(
    ("tags", "left"),
    [
        (["-PersonInImage=Florence"], []),
        (["-PersonInImageName=Florence"], []),
        (["-XMP-mwg-rs:RegionInfo={RegionList=[{Type=Focus,Name=dog},{Name=Florence}]}"], []),
        (["-RegionPersonDisplayName=Florence"], []),
        (["-ACDSeeRegionName=Florence", "-ACDSeeRegionType=Face"], []),
        (["-HierarchicalSubject=People|Family|Florence"], ["People", "Family"]),
        (["-TagsList=Personnes/Florence"], ["Personnes"]),
        (["-LastKeywordXMP=_Люди/Florence"], ["_Люди"]),
        (["-HierarchicalKeywords={Keyword=人物,Children=[{Keyword=Florence}]}"], ["人物"]),
        (["-XMP-acdsee:Categories=<Category>Who<Category>Florence</Category></Category>"], ["Who"]),
        (["-PersonInImage=Florence", "-HierarchicalSubject=Friends|Florence"], ["Friends"]),
        (["-PersonInImage=Florence", "-HierarchicalSubject=Florence"], []),
    ],
)
def test_a_person_is_no_tag(tmp_path, tags, left):
    make(tmp_path / "a.jpg", "-Subject=florence", "-Subject=dog", *tags)
    assert cells(tmp_path, "tags", "people") == {"a.jpg": (["dog", *left], ["Florence"])}


def test_a_name_in_another_branch_is_a_tag_too(tmp_path):
    make(tmp_path / "a.jpg", "-PersonInImage=Florence", "-PersonInImage=Siena")
    make(tmp_path / "a.xmp", "-Subject=Siena", "-HierarchicalSubject=Places|Florence")
    assert cells(tmp_path, "tags", "people") == {
        "a.jpg": (["Places", "Florence"], ["Florence", "Siena"])
    }


def test_what_takeout_says(tmp_path, save):
    make(tmp_path / "a.jpg", "-Subject=Sydney", "-Subject=pier", *GPS)
    make(tmp_path / "b.jpg", "-EXIF:DateTimeOriginal=2001:09:09 03:46:40", *GPS)
    make(tmp_path / "c.jpg")
    said = {"title": "a.jpg", "description": "Fog", "photoTakenTime": {"timestamp": "1000000000"}}
    save(takeout(60.5, 5.25, people=[{"name": "Sydney"}], **said), "a.jpg.json")
    save(takeout(**said), "b.jpg.json")
    save(takeout(geoDataExif={"latitude": 1, "longitude": 2}), "c.jpg.json")
    assert cells(tmp_path, "lon", "title", "caption", "tags", "people") == {
        "a.jpg": (5.25, None, "Fog", ["pier"], ["Sydney"]),
        "b.jpg": (-70.25, None, "Fog", [], []),
        "c.jpg": (2, None, None, [], []),
    }
    assert cells(tmp_path, "taken", "taken_offset") == {
        "a.jpg": (datetime(2001, 9, 9, 1, 46, 40), "00:00:00"),
        "b.jpg": (datetime(2001, 9, 9, 3, 46, 40), None),
        "c.jpg": (None, None),
    }


def test_takeouts_names_for_its_sidecars(tmp_path, save):
    long = "A walk along the harbour wall on a Sunday in May"
    sidecars = {
        "a.jpg.json": ["a.jpg", "a-edited.jpg", "a-modifie\u0301.jpg", "a.mp4"],
        "a.jpg(1).json": ["a(1).jpg", "a(1)-edited.jpg", "a(1).mp4"],
        "b.jpg.supplemental-metadata.json": ["b.jpg"],
        "b.jpg.supplemental-metadata(2).json": ["b(2).jpg"],
        "c(1).jpg.supplemental-metadata.json": ["c(1).jpg"],
        "d.supplemental-metadata.json": ["d.jpg"],
        "e.json": ["e.jpg"],
        f"{long[:30]}.jpg.supplementa.json": [f"{long[:30]}.jpg"],
        f"{long[:41]}.jpg..json": [f"{long[:41]}.jpg"],
        f"{long[:44]}.j.json": [f"{long[:44]}.jpg"],
        f"{long[:45]}..json": [f"{long[:45]}.jpg"],
        f"{long[:46]}.json": [f"{long[:46]}1.jpg"],
        f"{long[:46]}(1).json": [f"{long[:46]}2.jpg"],
    }
    expected = dict.fromkeys(["a.png", "b(1).jpg", f"{long[:46]}3.jpg", "other.jpg"])
    save("// not from Google", "other.json")
    for number, (name, photos) in enumerate(sidecars.items(), 1):
        save(takeout(1, number, title=photos[0]), name)
        expected |= dict.fromkeys(photos, number)
    for name in expected:
        make(tmp_path / name)
    assert cells(tmp_path, "lon") == expected


def test_damaged_files_are_rejected_and_do_not_stop_the_rest(tmp_path, save):
    for name in "acde":
        make(tmp_path / f"{name}.jpg")
    save("not a photo", "b.jpg")
    save(packet()[:-30], "c.xmp")
    save(takeout(1, 2)[:-3], "d.jpg.json")
    save("hidden", "._a.jpg")
    os.mkfifo(tmp_path / "f.jpg")
    for number in range(30):
        save("", f"g{number}.heic")
    photos, rejects = read(tmp_path)
    photo, sidecar = "the photo or its metadata cannot be read", "the sidecar cannot be read"
    assert photos["ref"].to_list() == ["a.jpg", "e.jpg"]
    assert [reason for _, reason in rejects] == [photo, sidecar, sidecar, *[photo] * 31]


def test_a_file_that_crashes_exiftool_costs_no_other(tmp_path, monkeypatch):
    def crashing_on(pattern):
        script = f'case "$*" in {pattern}) echo broken >&2; exit 255;; esac; exec "$@"'
        monkeypatch.setattr(exiftool, "command", lambda say: ["/bin/sh", "-c", script, "", *real])

    real = exiftool.command(print)
    for name in "abc":
        make(tmp_path / f"{name}.jpg")
    crashing_on("*/b.jpg*")
    assert read(tmp_path)[0]["ref"].to_list() == ["a.jpg", "c.jpg"]
    crashing_on("*")
    with pytest.raises(UnsupportedError, match="ExifTool does not start: broken"):
        read(tmp_path)


def test_people_the_camera_and_the_offset_reach_the_rows(tmp_path):
    branches = ["-HierarchicalSubject=People|Florence", "-HierarchicalSubject=Places|Florence"]
    exif = [
        "-EXIF:DateTimeOriginal=2016:05:01 12:00:00",
        "-OffsetTimeOriginal=+02:00",
        "-Make=Leica",
    ]
    make(tmp_path / "a.jpg", *branches, *exif, "-PersonInImage=Smith, Ann")
    [row] = read(tmp_path)[0].to_dicts()
    assert row["tags"] == ["People", "Florence", "Places"]
    assert (row["people"], row["camera"]) == (["Smith, Ann", "Florence"], "Leica")
    assert (row["taken"], row["taken_offset"]) == (datetime(2016, 5, 1, 12), "02:00:00")
