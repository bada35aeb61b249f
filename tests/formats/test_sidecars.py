"""The sidecars that geodb writes, with ExifTool as the other party."""

import os
import random
from xml.etree import ElementTree

import polars as pl
import pytest

from geodb.formats import write_sidecars
from geodb.formats.values import xmp
from geodb.formats.write.sidecars import SidecarReport
from tests.formats.media import edit, make, packet, xmp_of
from tests.formats.reading import read

GPS = ["-GPSLatitude=33.5", "-GPSLatitudeRef=S", "-GPSLongitude=70.25", "-GPSLongitudeRef=W"]
KNOWN = {"the location is known already": 1}
ACCEPTED = {"located": "known", "accepted": True, "radius_m": None}


def row(path, **changes):
    names = {"ref": path.name.encode(errors="backslashreplace").decode(), "url": path.as_uri()}
    place = {"lon": -70.25, "lat": -33.5, "radius_m": 300.0}
    return names | place | {"located": "estimated", "accepted": False} | changes


def write(*rows):
    return write_sidecars([pl.DataFrame([each]) for each in rows], 1000)


def location(folder):
    return read(folder)[0].select("lon", "lat").row(0)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def photo(tmp_path):
    return make(tmp_path / "a.jpg")


def test_an_estimate_is_never_read_back_as_known(tmp_path, photo):
    before = photo.read_bytes()
    assert (write(row(photo, lon=10.0)).written, write(row(photo)).written) == (1, 1)
    found = xmp_of(tmp_path / "a.jpg.xmp")
    assert (found["GPSLongitude"], found["GPSLatitude"]) == (-70.25, -33.5)
    assert (location(tmp_path), photo.read_bytes()) == ((None, None), before)


def test_nor_after_another_program_copies_it_into_the_photo(tmp_path, photo):
    write(row(photo))
    edit(photo, "-tagsFromFile", tmp_path / "a.jpg.xmp", "-GPS:all<XMP:all", *GPS)
    (tmp_path / "a.jpg.xmp").unlink()
    assert location(tmp_path) == (None, None)


def test_a_pin_that_someone_moved_is_known_and_kept(tmp_path, photo):
    write(row(photo))
    edit(tmp_path / "a.jpg.xmp", "-XMP:GPSLongitude=-70.5")
    assert write(row(photo)) == SidecarReport(0, KNOWN)
    assert location(tmp_path) == (-70.5, -33.5)


def test_a_position_that_the_database_has_not_seen_is_not_contradicted(tmp_path, photo, save):
    save('{"geoData": {"latitude": 1, "longitude": 2}}', "a.jpg.json")
    heic = make(tmp_path / "b.heic", *GPS)
    assert write(row(photo), row(heic, lon=10.0)).skipped == {"the location is known already": 2}
    assert write(row(heic, lon=10.0, **ACCEPTED)).skipped == {
        "the photo or its sidecar has another position": 1
    }
    assert names(tmp_path) == ["a.jpg", "a.jpg.json", "b.heic"]


@pytest.mark.parametrize("now", [{}, {"located": "known", "radius_m": None}])
def test_an_estimate_is_withdrawn_once_the_location_is_known(tmp_path, photo, now):
    sidecar = make(tmp_path / "a.xmp", "-Rating=4")
    before = sidecar.read_bytes()
    write(row(photo, lon=10.0))
    edit(photo, *GPS)
    assert write(row(photo, **now)) == SidecarReport(0, {}, withdrawn=1)
    assert sidecar.read_bytes() == before
    assert write(row(photo, **now)) == SidecarReport(0, KNOWN)


def test_an_accepted_location_is_written_as_known_and_can_be_corrected(tmp_path, photo):
    write(row(photo))
    assert write(row(photo, **ACCEPTED)).written == 1
    assert location(tmp_path) == (-70.25, -33.5)
    assert not {"GPSHPositioningError", "Estimate"} & xmp_of(tmp_path / "a.jpg.xmp").keys()
    assert write(row(photo, lon=10.0, **ACCEPTED)).written == 1
    assert write(row(photo)).skipped == KNOWN
    assert location(tmp_path) == (10.0, -33.5)


def test_an_existing_sidecar_loses_nothing(tmp_path, photo):
    tags = ["-Subject=a & <b>", "-Rating=4", "-Title-fr=Été", "-XMP-crs:Exposure2012=0.5"]
    before = xmp_of(sidecar := make(tmp_path / "a.xmp", *tags))
    write(row(photo, lon=10.0))
    edit(sidecar, "-Rating=4", "-XMP-exif:ISO=100")
    write(row(photo))
    after = xmp_of(sidecar)
    assert before.items() <= after.items()
    assert (after["GPSLongitude"], after["GPSLatitude"], after["ISO"]) == (-70.25, -33.5, 100)
    assert after["GPSHPositioningError"] == 300
    assert after["GPSProcessingMethod"].startswith("ESTIMATED")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_other_byte_of_a_sidecar_stays(photo, save, encoding):
    kept = """dc:source="a&#xA;b\r\nc\t" dc:format='"é"' """
    nowhere = "exif:GPSLatitude = '0,0N' exif:GPSLatitudeRef='S'"
    text = packet(
        f"{kept.strip()} {nowhere} ", "<!-- c --><exif:GPSLongitude>0</exif:GPSLongitude>"
    )
    head = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{}<?xpacket end="w"?>'
    sidecar = save(head.format(text).encode(encoding), "a.xmp")
    assert write(row(photo, lat=5.0)).written == 1
    assert xmp_of(sidecar)["GPSLatitude"] == 5
    expected = head.format(packet(kept, "<!-- c -->")).encode(encoding)
    assert xmp.with_position(sidecar.read_bytes(), {}) == expected


def test_a_position_that_exiftool_overlooks_is_not_replaced(photo, save):
    text = packet('dc:source="a > b" exif:GPSLatitude="1,0N" exif:GPSLongitude="2,0E"')
    sidecar = save(text, "a.xmp")
    assert (write(row(photo)).written, sidecar.read_text()) == (0, text)


def test_a_mangled_packet_is_refused_or_stays_xml():
    whole = packet('exif:GPSLatitude="1,2N" dc:a="b"', "<exif:GPSLongitude/><dc:c>d</dc:c>")
    chance, edited = random.Random(0), 0
    for _ in range(3000):
        at, new = chance.randrange(len(whole)), chance.choice(["", *"<>/'\" =:&\né", "<a/>"])
        try:
            text = whole[:at] + new + whole[at + chance.randrange(3) :]
            result = xmp.with_position(text.encode(), xmp.accepted((1, 2)))
        except ValueError:
            continue
        edited += 1
        assert b"1,0.000000E" in ElementTree.tostring(ElementTree.fromstring(result))
    assert edited > 300


def test_a_sidecar_keeps_its_owner_group_and_mode(tmp_path, photo):
    sidecar = make(tmp_path / "a.xmp", "-Rating=4")
    owner = (
        (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max([os.getegid(), *os.getgroups()]))
    )
    os.chown(sidecar, *owner)
    sidecar.chmod(0o660)
    assert write(row(photo)).written == 1
    status = sidecar.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o660)


def test_namesakes_that_agree_keep_their_shared_sidecar(tmp_path, photo):
    raw = make(tmp_path / "a.NEF")
    write(row(raw, lon=10.0))
    shared = make(tmp_path / "a.xmp", "-Rating=4", "-Subject=pier")
    assert write(row(raw), row(photo)).written == 2
    assert names(tmp_path) == ["a.NEF", "a.jpg", "a.xmp"]
    assert xmp_of(shared).items() >= {"Rating": 4, "Subject": "pier", "GPSLatitude": -33.5}.items()
    make(tmp_path / "a.jpg.xmp", "-Rating=1")
    write(row(raw, lat=5.0), row(photo, lat=5.0))
    assert xmp_of(shared)["GPSLatitude"] == xmp_of(tmp_path / "a.jpg.xmp")["GPSLatitude"] == 5


def test_namesakes_that_differ_each_get_a_copy_of_it(tmp_path, photo):
    raw = make(tmp_path / "a.NEF")
    before = make(tmp_path / "a.xmp", "-Rating=4", "-Subject=pier").read_bytes()
    write(row(raw), row(photo))
    assert write(row(raw, lat=5.0), row(photo, lat=6.0, **ACCEPTED)).written == 2
    assert (tmp_path / "a.xmp").read_bytes() == before
    for name, lat in (("a.NEF.xmp", 5), ("a.jpg.xmp", 6)):
        expected = {"Rating": 4, "Subject": "pier", "GPSLatitude": lat}
        assert xmp_of(tmp_path / name).items() >= expected.items()


def test_a_name_that_is_not_utf8_gets_its_sidecar(tmp_path):
    assert write(row(make(tmp_path / "caf\udce9.jpg"))).written == 1
    assert names(tmp_path) == ["caf\udce9.jpg", "caf\udce9.jpg.xmp"]


def test_what_gets_no_sidecar(tmp_path, photo, save):
    broken, half = save("<broken", "a.xmp"), save(packet('exif:GPSLatitude="1,2N"'), "b.xmp")
    rows = {
        "the sidecar cannot be read": row(photo),
        "the radius is too large": row(photo, radius_m=1001.0),
        "not read from a folder": row(photo, ref="jpg"),
        "no estimate": row(photo, located="unplaced", lon=None),
        "the location is known already": row(photo, located="known"),
        "the original is no longer there, or cannot be opened": row(tmp_path / "c.jpg"),
    }
    assert write(*rows.values()).skipped == dict.fromkeys(rows, 1)
    assert write(row(half)).skipped == {"the sidecar cannot be read": 1}
    assert (names(tmp_path), broken.read_text()) == (["a.jpg", "a.xmp", "b.xmp"], "<broken")
