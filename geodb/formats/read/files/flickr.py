"""Flickr's JSON, from the API and from an account export, as flat records."""

import re
from typing import Any

from geodb.formats.values.markup import plain_text

EXPORTED_PHOTO = re.compile(r"(?:^|/)photo_\d+(?:_\w+)?\.json$")
# Only a search result or a list of photos has these, and its tags are separated by spaces.
_API_KEYS = frozenset({"ispublic", "isfriend", "datetakengranularity", "secret"})
_HTML_KEYS = ("title", "name", "description")


def page_of(document: dict[str, Any]) -> list[Any] | None:
    """The photos of an API response, or None if `document` is not one."""
    for key in ("photos", "photoset"):
        page = document.get(key)
        if isinstance(page, dict) and isinstance(page.get("photo"), list):
            return [_listed(photo, page.get("owner")) for photo in page["photo"]]
    if isinstance(document.get("photo"), dict) and "stat" in document:
        return [document["photo"]]
    return None


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """`record` with Flickr's nested location and date at the top level, and its text plain."""
    if not _API_KEYS.isdisjoint(record):
        record = _listed(record, None)
    if "photopage" in record or not _API_KEYS.isdisjoint(record):
        record = record | {key: _plain(record[key]) for key in _HTML_KEYS if key in record}
    if "geo" in record:
        record = _location(record["geo"]) | record
    if isinstance(record.get("location"), dict):
        record = _location(record["location"], millionths=False) | record
    if isinstance(record.get("dates"), dict):
        record = {"taken": _taken(record["dates"], "taken")} | record
    if record.get("datetakengranularity") not in (None, 0, "0"):
        record = record | {"datetaken": _taken(record, "datetaken")}
    if isinstance(record.get("tags"), dict):
        record = record | {"tags": record["tags"].get("tag")}
    if "photopage" in record and (owner := re.search("/photos/([^/]+)", str(record["photopage"]))):
        record = {"owner": owner[1]} | record
    return record


def _taken(dates: dict[str, Any], key: str) -> Any:
    """Flickr pads a month, a year or a year's neighbourhood to a full time, and says which."""
    taken = dates.get(key)
    if not isinstance(taken, str):
        return taken
    periods = {"4": taken[:7], "6": taken[:4], "8": f"circa {taken[:4]}"}
    return periods.get(str(dates.get(f"{key}granularity")), taken)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        value = value.get("_content", value)
    return plain_text(value) if isinstance(value, str) else value


def _listed(photo: Any, owner: str | None) -> Any:
    if not isinstance(photo, dict):
        return photo
    if isinstance(photo.get("tags"), str) and "," not in photo["tags"]:
        photo = photo | {"tags": photo["tags"].split()}
    return {"owner": owner} | photo if owner else photo


def _location(geo: Any, millionths: bool = True) -> dict[str, Any]:
    if isinstance(geo, list):
        geo = geo[0] if geo else {}
    if not isinstance(geo, dict):
        return {}
    values = {key: geo.get(key) for key in ("latitude", "longitude", "accuracy")}
    lat, lon = values["latitude"], values["longitude"]
    # Both are scaled or neither is: a longitude of "-150" in Greenwich is in millionths.
    whole = all(re.fullmatch(r"-?\d{1,9}", str(value)) for value in (lat, lon))
    if millionths and whole and max(abs(int(str(lat))), abs(int(str(lon)))) > 180:
        values |= {"latitude": int(str(lat)) / 1e6, "longitude": int(str(lon)) / 1e6}
    return values if geo.keys() & values.keys() or not geo else geo
