"""Which columns are read, and how several make one field."""

import csv
import io
import json
import random

import polars as pl
import pytest

from geodb.cli import options
from geodb.errors import InputError
from geodb.formats import write_results
from tests.formats.reading import read


def values(source, *fields, **layout):
    photos, rejects = read(source, **layout)
    assert not rejects
    return photos.select(fields).rows()


def as_csv(*records):
    file = io.StringIO()
    writer = csv.DictWriter(file, list({key: None for record in records for key in record}))
    writer.writeheader()
    writer.writerows(records)
    return file.getvalue()


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef", "34.5,S,58.5,W"),
        ("lat,lat_ref,lon,lon_ref", "-34.5,South,-58.5,west"),
        ("Latitude,N/S,Longitude,E/W", "34°30' N,S,58 30,W"),
        ("lat,lat_hemisphere,lon,lon_hemisphere", "-34.5,N,-58.5,"),
        ("lat,lon,hemisphere", "34.5,58.5,SW"),
    ],
)
def test_hemispheres(save, header, cells):
    assert values(save(f"title,{header}\nt,{cells}\n"), "lat", "lon") == [(-34.5, -58.5)]


def test_a_doubtful_hemisphere_is_not_guessed(save):
    photos, rejects = read(save("title,lat,lon,lon_ref\na,48,2,E\nb,48,2,O\nc,,,W\n"))
    assert photos["lon"].to_list() == [2, None]
    assert rejects == [(3, "the longitude or its hemisphere cannot be read")]


@pytest.mark.parametrize(
    "groups", [("", "", ""), ("EXIF:", "XMP:", "IPTC:"), ("GPS:", "XMP-x:", "")]
)
@pytest.mark.parametrize("form", ["json", "csv"])
def test_exiftool(save, groups, form):
    exif, xmp, iptc = groups
    first = {
        "SourceFile": "a.jpg",
        f"{xmp}ID": "same",
        f"{exif}GPSLatitude": "34 deg 30' 0.00\"",
        f"{exif}GPSLatitudeRef": "South",
        f"{exif}GPSLongitude": 58.5,
        f"{exif}GPSLongitudeRef": "W",
        f"{exif}Make": "NIKON CORPORATION",
        f"{exif}Model": "NIKON D70",
        f"{exif}DateTimeOriginal": "2016:05:01 12:00:00",
        f"{exif}OffsetTimeOriginal": "-03:00",
        f"{xmp}Subject": "old town square at night",
    }
    second = {"SourceFile": "b.jpg", f"{iptc}Keywords": "snow", f"{iptc}ObjectName": "Hut"}
    second |= {f"{exif}Make": "Apple", f"{exif}Model": "iPhone 8", f"{xmp}RegionName": "Ann Lee"}
    path = save(json.dumps([first, second]) if form == "json" else as_csv(first, second))
    assert values(
        path, "ref", "tags", "title", "lat", "lon", "camera", "taken_offset", "people"
    ) == [
        ("a.jpg", ["old town square at night"], None, -34.5, -58.5, "NIKON D70", "-03:00:00", []),
        ("b.jpg", ["snow"], "Hut", None, None, "Apple iPhone 8", None, ["Ann Lee"]),
    ]


def test_a_hemisphere_that_exiftool_derived_yields_to_the_one_in_the_file(save):
    record = {"SourceFile": "a", "XMP:Title": "t", "Composite:GPSLatitudeRef": "North"}
    record |= {"XMP:GPSLatitude": 34.5, "XMP:GPSLatitudeRef": "S", "XMP:GPSLongitude": 19}
    assert values(save(as_csv(record)), "lat") == [(-34.5,)]


@pytest.mark.parametrize(
    "prefix", ["dc.", "dc:", "dcterms:", "dc_", "Dublin Core:", "http://purl.org/dc/terms/"]
)
def test_dublin_core(save, prefix):
    record = {"identifier": "7", "title[en]": "", "title[de]": "Kai", "subject": "a||b c"}
    record |= {"subject.lcsh": "Docks", "creator": "Ann", "created": "1905"}
    path = save(as_csv({prefix + name: value for name, value in record.items()}))
    assert values(path, "ref", "title", "tags", "owner", "taken_precision") == [
        ("7", "Kai", ["a", "b c", "Docks"], "Ann", "1 year")
    ]


@pytest.mark.parametrize(
    ("record", "tags", "people"),
    [
        ({"tags": "sofia,snow", "PersonInImage": "Sofia, Ann"}, ["snow"], ["Sofia", "Ann"]),
        (
            {"tags": "Sofia,Ann,snow", "people": "Sofia Li; Li, Ann"},
            ["snow"],
            ["Sofia Li", "Li, Ann"],
        ),
        ({"tags": "snow", "people": "Lee, Ann; Bo"}, ["snow"], ["Lee, Ann", "Bo"]),
        ({"tags": "People|Family|Sofia, Sofia, snow"}, ["snow", "People", "Family"], ["Sofia"]),
        (
            {"TagsList": "People/Sofia, Places/Bulgaria"},
            ["People", "Places", "Bulgaria"],
            ["Sofia"],
        ),
        (
            {"tags": "Sofia", "HierarchicalSubject": "People|Sofia, BG|Sofia"},
            ["Sofia", "People", "BG"],
            ["Sofia"],
        ),
        (
            {"tags": "people,Tuscany", "people": "3", "region_name": "Tuscany"},
            ["people", "Tuscany"],
            [],
        ),
    ],
)
def test_people_are_not_tags(save, record, tags, people):
    path = save(as_csv({"title": "before"}, record, {"title": "after"}))
    assert values(path, "tags", "people") == [([], []), (tags, people), ([], [])]


def test_a_model_is_a_camera_only_beside_a_make(save):
    assert values(save("title,model\nt,Ann\n"), "camera") == [(None,)]
    assert values(save("title,Camera Make,Model\nt,Leica,M6\n"), "camera") == [("Leica M6",)]


def test_several_columns_for_one_field(save):
    path = save('id,a,b,c,d\n1,"x,y",y;z w,One,Two\n2,,q;r,,Two\n')
    given = ["tags=a", "tags=b", "caption=c", "caption=d"]
    columns = options.layout(given, None, None, "utf-8", None).columns
    assert values(path, "tags", "caption", columns=columns) == [
        (["x", "y", "z w"], "One\nTwo"),
        (["q", "r"], "Two"),
    ]
    with pytest.raises(InputError, match="one ref, but you named a and b"):
        options.layout(["id=a", "ref=b"], None, None, "utf-8", None)


@pytest.mark.parametrize(
    ("repeating", "unique"),
    [("catalogNumber", "occurrenceID"), ("post_id", "uuid"), ("occurrenceID", "media_id")],
)
def test_an_id_that_may_repeat_comes_last(save, repeating, unique):
    assert values(save(f"{repeating},{unique},title\nA,1,t\nA,2,t\n"), "ref") == [("1",), ("2",)]


def test_a_catalogue_number_stands_in_for_a_missing_occurrence_id(save):
    path = save("catalogNumber,occurrenceID,title\nA,1,t\nB,,t\n")
    assert values(path, "ref") == [("1",), ("B",)]


@pytest.mark.parametrize(
    ("columns", "lat"),
    [
        ({"georeferenceProtocol": "Estimated from tags and text by geodb, method tree"}, None),
        (
            {
                "georeferenceProtocol": "GPS",
                "georeferenceVerificationStatus": "requires verification",
            },
            48,
        ),
        ({"georeferenceProtocol": "Looked up in GeoDB Cities"}, 48),
        ({"georeferenceProtocol": "Estimated by geodb", "located": "known"}, 48),
        ({"located": "estimated"}, None),
        ({"GPSProcessingMethod": "ESTIMATED by geodb at 48.00001 2.0"}, None),
        ({"GPSProcessingMethod": "ESTIMATED by geodb at 48.1 2.0"}, 48),
        ({"GPSProcessingMethod": "ACCEPTED by geodb at 48.0 2.0"}, 48),
    ],
)
def test_our_estimates_are_not_known_locations(save, columns, lat):
    record = {"title": "t", "decimalLatitude": 48, "decimalLongitude": 2} | columns
    assert values(save(as_csv(record)), "lat") == [(lat,)]


def export(path, darwin_core, **columns):
    empty = ["source", "url", "lon", "lat", "radius_m", "located", "place", "model", "method"]
    empty += [f"region_{share}" for share in (50, 75, 90, 95)]
    table = pl.DataFrame(columns).with_row_index("photo_id")
    write_results([table.with_columns(**dict.fromkeys(empty))], path, darwin_core)
    return path


@pytest.mark.parametrize("darwin_core", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".gpkg", ".geojson", ".parquet"])
def test_an_export_of_single_tags_comes_back_the_same(tmp_path, suffix, darwin_core):
    columns = {"ref": ["-1", "1987.0", "x"], "title": ["-Bergen", "=1+1", "'Tis"]}
    columns["tags"] = [["old town square at night"], ["@home"], ["NA"]]
    path = export(tmp_path / f"a{suffix}", darwin_core, **columns)
    assert read(path)[0].select(list(columns)).to_dict(as_series=False) == columns


@pytest.mark.parametrize("suffix", [".csv", ".gpkg"])
def test_any_text_in_an_export_comes_back_the_same(tmp_path, suffix):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("''-=+@ ,;|\"[]/\n", k=rng.randrange(5))).lstrip() + rng.choice(
            'a",'
        )

    columns = {name: [text() for _ in range(300)] for name in ("ref", "title")}
    columns["tags"] = [[text() for _ in range(rng.randrange(4))] for _ in range(300)]
    columns["tags"][0] = ["Paris, Texas", "people/street"]
    path = export(tmp_path / f"a{suffix}", False, **columns)
    assert read(path)[0].select(list(columns)).to_dict(as_series=False) == columns


def test_an_apostrophe_is_kept_in_other_files(save):
    assert values(save("title\n'-Bergen\n"), "title") == [("'-Bergen",)]


@pytest.mark.parametrize("prefix", ["EXIF GPS", "Exif.GPSInfo.GPS", "GPS:GPS", "exif_", "Photo "])
def test_a_hemisphere_is_named_after_its_number(prefix):
    names = [prefix + name for name in ("Latitude", "LatitudeRef", "Longitude", "LongitudeRef")]
    table = pl.DataFrame([("t", 33.5, "S", 70.5, "W")], ["title", *names], orient="row")
    columns = {"lat": names[0], "lon": names[2]} if prefix == "Photo " else {}
    assert read(table, columns=columns)[0].select("lat", "lon").rows() == [(-33.5, -70.5)]


def test_coordinates_as_exif_and_xmp_keep_them():
    sides = [None, "W", "Ouest", "Ost"]
    lons = ["70,30.0W", "[70, 30, 0]", "(70.0, 30.0, 0.0)", "70.5"]
    table = pl.DataFrame({"lon": lons, "lon_ref": sides}).with_columns(lat=-33, title=1)
    assert read(table)[0]["lon"].to_list() == [-70.5, -70.5, -70.5, 70.5]


def test_exiftools_nested_groups_and_regions(save):
    faces = {"RegionList": [{"Name": "Sofia", "Type": "Face"}]}
    groups = {
        "EXIF": {"GPSLatitude": 33.5, "GPSLatitudeRef": "S", "GPSLongitude": 70.5},
        "XMP": {"Subject": ["Sofia", "cake"], "RegionInfo": faces},
    }
    flat = {name: tag for tags in groups.values() for name, tag in tags.items()}
    for tags in (groups, flat):
        photos, _ = read(save(json.dumps([{"SourceFile": "a.jpg", **tags}]), "a.json"))
        assert photos.select("lat", "tags", "people").rows() == [(-33.5, ["cake"], ["Sofia"])]


def test_exiftools_table_of_a_video_without_text(save):
    header = "SourceFile,CreateDate,CreationDate,GPSPosition"
    photos, _ = read(
        save(f"{header}\na.mov,2020:01:02 06:04:05,2020:01:02 03:04:05-03:00,-33 -70.5\n")
    )
    assert photos.select("taken_offset", "lat", "lon").rows() == [("-03:00:00", -33, -70.5)]
