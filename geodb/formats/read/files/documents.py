"""JSON Lines, JSON documents, and the zip files or folder of a Flickr account export."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from geodb.errors import InputError
from geodb.formats.read.columns import is_exiftool
from geodb.formats.read.files import flickr, instagram
from geodb.formats.read.media import subjects
from geodb.formats.read.records import Record
from geodb.formats.read.streams import BLOCK_LENGTH, TOO_LONG, Block
from geodb.formats.values.limits import MAX_DOCUMENT_LENGTH, MAX_DOCUMENT_VALUES, MAX_LINE_LENGTH

_NOT_JSON = (ValueError, RecursionError)
_LIST_KEYS = (
    *("photos", "photo", "items", "data", "results", "records", "features"),
    *instagram.LIST_KEYS,
)


def is_json(block: Block) -> bool:
    # A comment may come first. As a line of JSON it is rejected, and the rest are read.
    start = r"""\s*(?:(?:#|//|```).*\s*)?(?:\x1e|jsonFlickrApi\()?(?:\{\s*["'}]|\[\s*[\[{\]])"""
    return re.match(start, block.text) is not None


def json_records(first: Block, rest: Iterator[Block]) -> Iterator[Record | None]:
    """A record's line is its line in JSON Lines, and its position in a document."""
    opening = [line for line in first.text.split("\n", 20)[:20] if line.strip()][:3]
    whole = [
        line.rstrip(", ").endswith("}") and line.lstrip("\x1e").startswith("{") for line in opening
    ]
    blocks = chain([first], rest)
    in_array = opening[0].lstrip().startswith("[") or opening[0].rstrip().endswith("[")
    if len(opening) > 1 and not in_array and (whole[0] or whole[1:] == [True, True]):
        return _lines(blocks)
    return _document(blocks)


def _lines(blocks: Iterable[Block]) -> Iterator[Record | None]:
    for block in blocks:
        for number, line in enumerate(block.lines(), block.line):
            if len(line) > MAX_LINE_LENGTH:
                yield number, (TOO_LONG, line), block.progress
            elif line.strip():
                yield from _parsed(line.strip("\x1e, "), line, number, block.progress)
        yield None


def _parsed(text: str | bytes, shown: str, number: int, done: float | None) -> Iterator[Record]:
    try:
        photos = [_record(item) for item in _items(json.loads(text))]
    except _NOT_JSON:
        photos = [("not valid JSON", shown)]
    return ((number, photo, done) for photo in photos)


def _document(blocks: Iterable[Block]) -> Iterator[Record]:
    text, values = "", 0
    for block in blocks:
        text += block.text
        values += sum(map(block.text.count, ",:[{"))
        if len(text) > MAX_DOCUMENT_LENGTH or values > MAX_DOCUMENT_VALUES:
            raise InputError(
                f"The JSON document has more than {MAX_DOCUMENT_LENGTH:,} characters"
                f" or {MAX_DOCUMENT_VALUES:,} keys and values.",
                "Write it as JSON Lines, one photo to a line.",
            )
    try:
        entries = [entry for value in _values(text) for entry in _inner(value) or _items(value)]
    except ValueError as error:
        raise InputError(f"The file is not valid JSON: {error}.") from None
    # One at a time, so that a file of something else is refused at its first rows.
    items = ((item, at) for at, entry in enumerate(entries, 1) for item in _items(entry))
    for number, (item, at) in enumerate(items, 1):
        yield number, _record(item), at / len(entries)


def _values(text: str) -> Iterator[Any]:
    """Pages saved one after another are several documents, perhaps in Flickr's callback."""
    between = re.compile(r"(?:[\s);\x1e]|jsonFlickrApi\()*")
    decoder, at = json.JSONDecoder(), 0
    while (gap := between.match(text, at)) and gap.end() < len(text):
        value, at = decoder.raw_decode(text, gap.end())
        yield value


def _items(value: Any) -> Iterator[Any]:
    """What stands for one photo each, within the lists, pages and posts of a JSON value."""
    if (inner := _inner(value)) is not None:
        for item in inner:
            yield from _items(item)
    else:
        yield value


def _inner(value: Any) -> list[Any] | None:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if (page := flickr.page_of(value)) is not None:
        return page
    if "media" in value and (pictures := instagram.media_of(value)):
        return pictures
    if "id" in value or "tags" in value or "title" in value or "geometry" in value:
        return None
    return next((value[key] for key in _LIST_KEYS if isinstance(value.get(key), list)), None)


def _record(item: Any) -> dict[str, Any] | tuple[str, str]:
    """A flat record, or a reason and a text for what cannot be one."""
    if not isinstance(item, dict):
        return _not_an_object(item)
    if item.get("stat") == "fail":
        return "an error from Flickr, not photos", json.dumps(item)
    if "geometry" in item and "properties" in item:
        return feature_record(item)
    if is_exiftool(item):
        return _exiftool_record(item)
    return instagram.flatten(item) if instagram.is_media(item) else flickr.flatten(item)


def _exiftool_record(item: dict[str, Any]) -> dict[str, Any]:
    """With -g, each group's tags are an object, and with -struct so are the face regions."""
    record: dict[str, Any] = {}
    for key, value in item.items():
        if isinstance(value, dict) and ":" not in key and not key.startswith("RegionInfo"):
            record |= {f"{key}:{name}": tag for name, tag in value.items()}
        else:
            record[key] = value
    regions = [value for key, value in record.items() if "RegionInfo" in key]
    return record | {"RegionName": subjects.faces(regions)} if regions else record


def feature_record(feature: Any) -> dict[str, Any] | tuple[str, str]:
    if not isinstance(feature, dict):
        return _not_an_object(feature)
    properties = feature.get("properties")
    record = {"id": feature["id"]} if "id" in feature else {}
    return (
        record
        | {"geometry": feature.get("geometry")}
        | (properties if isinstance(properties, dict) else {})
    )


def _not_an_object(value: Any) -> tuple[str, str]:
    return "not a JSON object", json.dumps(value)


def exported_photos(path: Path) -> list[str]:
    """The names of the `photo_ID.json` files in a zip file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return sorted(filter(flickr.EXPORTED_PHOTO.search, archive.namelist()))
    except zipfile.BadZipFile as error:
        raise _damaged(path, error) from None


def export_records(files: list[Path]) -> Iterator[Record | None]:
    """The photos of `photo_ID.json` files and of zip files of them, numbered in order."""
    size = 0
    for number, (name, file, done) in enumerate(_export_files(files), 1):
        try:
            text = file.read(MAX_LINE_LENGTH + 1)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise _damaged(Path(name), error) from None
        if len(text) > MAX_LINE_LENGTH:
            yield number, (f"the file is larger than {MAX_LINE_LENGTH:,} bytes", name), done
        else:
            yield from _parsed(text, name, number, done)
        if (size := size + len(text)) > BLOCK_LENGTH:
            size = 0
            yield None


def _export_files(files: list[Path]) -> Iterator[tuple[str, IO[bytes], float]]:
    for at, path in enumerate(files):
        if path.suffix == ".json":
            with path.open("rb") as file:
                yield path.name, file, (at + 1) / len(files)
            continue
        names = exported_photos(path)
        with zipfile.ZipFile(path) as archive:
            for count, name in enumerate(names, 1):
                with archive.open(name) as member:
                    yield name, member, (at + count / len(names)) / len(files)


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path.name} is damaged or cut short ({error}).", "Fetch the file again.")
