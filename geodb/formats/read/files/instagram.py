"""The JSON of an Instagram account export, as flat records: one for each picture of a post."""

from typing import Any

LIST_KEYS = ("ig_stories", "ig_reels_media", "ig_archived_post_media", "ig_igtv_media")


def is_media(item: Any) -> bool:
    return isinstance(item, dict) and "uri" in item and "creation_timestamp" in item


def media_of(post: dict[str, Any]) -> list[dict[str, Any]]:
    """Empty if `post` is not one. With several pictures, the post holds their text and time."""
    media = post["media"]
    if not isinstance(media, list) or post.keys() & {"id", "tags"}:
        return []
    shared = {key: post[key] for key in ("title", "creation_timestamp") if key in post}
    pictures = [
        shared | {key: value for key, value in picture.items() if value or key not in shared}
        for picture in media
        if isinstance(picture, dict)
    ]
    return pictures if all(map(is_media, pictures)) else []


def flatten(picture: dict[str, Any]) -> dict[str, Any]:
    exif: dict[str, Any] = {}
    match picture.get("media_metadata"):
        case {"photo_metadata": {"exif_data": list(parts)}} | {
            "video_metadata": {"exif_data": list(parts)}
        }:
            exif = {key: part[key] for part in parts if isinstance(part, dict) for key in part}
    record = {
        "ref": picture["uri"],
        "title": _repaired(picture.get("title")),
        "taken": exif.get("date_time_original") or picture["creation_timestamp"],
    }
    if "description" in picture:
        record["caption"] = _repaired(picture["description"])
    if "latitude" in exif or "longitude" in exif:
        record |= {"lat": exif.get("latitude"), "lon": exif.get("longitude")}
    return record


def _repaired(text: Any) -> Any:
    """Instagram escapes each byte of UTF-8 as if it were a character."""
    try:
        return text.encode("latin-1").decode() if isinstance(text, str) else text
    except UnicodeError:
        return text
