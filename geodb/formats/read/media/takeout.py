"""The JSON sidecars of Google Takeout: which belongs to a photo, and what it says."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from geodb.formats.read.media.exiftool import texts
from geodb.formats.read.media.metadata import Metadata
from geodb.formats.values import xmp

_SUPPLEMENT = "supplemental-metadata"
# A sidecar's name is cut to this, before its number and `.json`.
_CUT = 46
_MOST_BYTES = 2**20
# The second `a.jpg` of an album is `a(1).jpg`, and its sidecar is `a.jpg(1).json`.
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?\Z", re.DOTALL)
# An edited copy shares its original's sidecar.
_EDITED = re.compile(
    "-(edited|effects|smile|mix|bearbeitet|bewerkt|edytowane|modifié|modificato|editado|editada"
    "|ha editado|editat|redigerad|redigert|redigeret|muokattu|upraveno|szerkesztett|düzenlendi"
    "|измененный|編集済み|已修改|已編輯|수정됨)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Index:
    """One folder's JSON files, by the name that each is for and then by its number."""

    by_name: dict[str, dict[str, Path]]
    by_stem: dict[str, dict[str, Path]]


def index(files: Iterable[Path]) -> Index:
    found = Index({}, {})
    for file in sorted(file for file in files if file.suffix == ".json"):
        name, number = _numbered(file.stem)
        before, dot, last = name.rpartition(".")
        name = before if dot and _SUPPLEMENT.startswith(last) else name
        found.by_name.setdefault(name, {})[number] = file
        found.by_stem.setdefault(name.rpartition(".")[0], {})[number] = file
    return found


def read(photo: Path, is_video: bool, sidecars: Index) -> Metadata | None:
    """None if the photo has no sidecar. Raises ValueError or OSError if that is damaged."""
    if not sidecars.by_name:
        return None
    found = _sidecar(photo, is_video, sidecars)
    if not found:
        return None
    # `title` is only the file's name.
    return Metadata(
        {"caption": next(iter(texts(found, "description")), None)},
        _dates(found),
        people=texts(found, "people", "name"),
        positions=[_position(found.get(name)) for name in ("geoData", "geoDataExif")],
    )


def _sidecar(photo: Path, is_video: bool, sidecars: Index) -> dict[str, Any]:
    whole = unicodedata.normalize("NFC", photo.stem)
    stem, number = _numbered(_EDITED.sub("", whole))
    stem = _EDITED.sub("", stem)
    for base, nth in [(whole, ""), (stem + number, ""), (stem, number)]:
        named = [sidecars.by_name.get(base + photo.suffix), sidecars.by_name.get(base)]
        # The film of a live photo has only the sidecar of its still.
        named += [sidecars.by_stem.get(base)] * is_video
        for numbered in named:
            if numbered and nth in numbered and (found := _parsed(numbered[nth])):
                return found
    # Long names are alike once cut, and then only the title tells their sidecars apart.
    name = stem + photo.suffix
    cuts = (name[:_CUT], name.encode(errors="replace")[:_CUT].decode(errors="ignore"))
    alike = next((sidecars.by_name[cut] for cut in cuts if cut in sidecars.by_name), {})
    parsed = {nth: _parsed(file) for nth, file in alike.items()}
    fitting = {
        nth: found
        for nth, found in parsed.items()
        if any(_plain(title).startswith(_plain(stem)) for title in texts(found, "title"))
    }
    if len(fitting) == 1 and not number:
        return fitting.popitem()[1]
    return fitting.get(number, {})


def _numbered(stem: str) -> tuple[str, str]:
    return _NUMBERED.findall(unicodedata.normalize("NFC", stem))[0]


def _plain(name: str) -> str:
    """Takeout puts `_` in a file's name for some of the punctuation in its title."""
    return re.sub(r"\W", "_", unicodedata.normalize("NFC", name))


def _parsed(file: Path) -> dict[str, Any]:
    """Empty for a file of some other program."""
    if not file.is_file() or file.stat().st_size > _MOST_BYTES:
        return {}
    content = file.read_bytes()
    if b'"photoTakenTime"' not in content and b'"geoData' not in content:
        return {}
    try:
        found = json.loads(content, parse_int=str, parse_float=str)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return found if isinstance(found, dict) else {}


def _position(point: Any) -> xmp.Position:
    lon, lat = (float(next(iter(texts(point, axis)), "nan")) for axis in ("longitude", "latitude"))
    return lon, lat


def _dates(found: dict[str, Any]) -> list[str]:
    """As ExifTool spells them, in UTC since Takeout does not keep the zone. 0 is no date."""
    with suppress(ValueError, OverflowError, OSError):
        seconds = map(int, texts(found, "photoTakenTime", "timestamp"))
        times = [datetime.fromtimestamp(second, UTC) for second in seconds if second]
        return [f"{time:%Y:%m:%d %H:%M:%S}+00:00" for time in times]
    return []
