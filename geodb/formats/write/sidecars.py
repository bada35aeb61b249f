"""Estimates and accepted locations as XMP sidecars, beside originals that are never changed."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import polars as pl

from geodb.errors import InputError
from geodb.formats.read.media import folders, metadata
from geodb.formats.read.media.folders import Photo
from geodb.formats.read.media.metadata import Metadata
from geodb.formats.values import xmp
from geodb.formats.values.xmp import Position
from geodb.formats.write import atomic

_WRITTEN, _WITHDRAWN = "written", "withdrawn"
_KNOWN, _DAMAGED = "the location is known already", "the sidecar cannot be read"


@dataclass(frozen=True)
class SidecarReport:
    written: int
    # How many photos were left out, by reason.
    skipped: dict[str, int]
    # Earlier estimates that were taken out of sidecars, because the location is now known.
    withdrawn: int = 0


@dataclass(frozen=True)
class _Location:
    """`radius_m` is None for an accepted one."""

    place: Position
    radius_m: float | None

    def properties(self) -> dict[str, str]:
        if self.radius_m is None:
            return xmp.accepted(self.place)
        return xmp.estimated(self.place, self.radius_m)


def write_sidecars(batches: Iterable[pl.DataFrame], max_radius_m: float) -> SidecarReport:
    """Write the accepted locations, and the estimates within `max_radius_m`, of folders' photos."""
    if not max_radius_m > 0:
        raise InputError(f"The largest radius is {max_radius_m}.", "Give metres above 0.")
    outcomes = Counter[str]()
    # None for a photo that only needs an earlier estimate withdrawn.
    wanted: dict[Path, _Location | None] = {}
    for row in (row for batch in batches for row in batch.iter_rows(named=True)):
        found = _wanted(row, max_radius_m)
        if isinstance(found, str):
            outcomes[found] += 1
        # Two sources may hold one file.
        elif found[0] not in wanted or _rank(found[1]) < _rank(wanted[found[0]]):
            wanted[found[0]] = found[1]
    for folder in {path.parent for path in wanted}:
        atomic.remove_abandoned(folder)
    photos = folders.read(sorted(wanted, key=_without_suffix))
    for _, namesakes in groupby(photos, lambda photo: _without_suffix(photo.path)):
        outcomes.update(_write_namesakes({each.path: each for each in namesakes}, wanted))
    written, withdrawn = outcomes.pop(_WRITTEN, 0), outcomes.pop(_WITHDRAWN, 0)
    return SidecarReport(written, dict(outcomes), withdrawn)


def _wanted(row: dict[str, Any], max_radius_m: float) -> tuple[Path, _Location | None] | str:
    """The original and its location, or why the photo is left out."""
    known = row["located"] == "known"
    if row["lon"] is None:
        return "no estimate"
    if not known and (row["radius_m"] is None or not row["radius_m"] <= max_radius_m):
        return "the radius is too large"
    original = _original(row["url"], row["ref"])
    if original is None:
        return "not read from a folder"
    # A position that cannot be seen could be contradicted.
    if not (os.access(original, os.R_OK) and original.is_file()):
        return "the original is no longer there, or cannot be opened"
    if known and not row["accepted"]:
        return (original, None) if _may_have_an_estimate(original) else _KNOWN
    return original, _Location((row["lon"], row["lat"]), None if known else row["radius_m"])


def _rank(location: _Location | None) -> float:
    """Accepted before known before estimated."""
    return 0 if location is None else -1 if location.radius_m is None else 1 + location.radius_m


def _original(url: str | None, ref: str | None) -> Path | None:
    """A url can come from anyone's CSV file, so it must be as the folder reader makes it."""
    if not url or not ref or not url.startswith("file:///") or "%00" in url:
        return None
    path = Path(unquote(urlsplit(url).path, errors="surrogateescape"))
    # An import trims a ref.
    folder, found, rest = folders.spelt(path).rpartition(ref)
    is_named = found and not rest and folder.rstrip().endswith("/")
    return path if is_named and path.suffix.lower() in {*folders.PHOTO_SUFFIXES, ".xmp"} else None


def _may_have_an_estimate(original: Path) -> bool:
    """Spares running ExifTool on the many photos that have always had a position."""
    names = (name for name in folders.sidecar_names(original) if os.access(name, os.R_OK))
    mark = xmp.ESTIMATED.encode()
    return any(name.is_file() and mark in name.read_bytes().replace(b"\0", b"") for name in names)


def _without_suffix(path: Path) -> tuple[Path, str]:
    return path.parent, path.stem


def _write_namesakes(photos: dict[Path, Photo], wanted: dict[Path, _Location | None]) -> list[str]:
    """The outcome for each of `a.jpg` and `a.nef`, to both of which `a.xmp` belongs."""
    reasons = {path: _objection(photo, wanted[path]) for path, photo in photos.items()}
    locations = {path: None if reasons[path] else wanted[path] for path in photos}
    outcomes = []
    for path, photo in photos.items():
        agreed = list(locations.values()).count(locations[path]) >= photo.namesakes
        try:
            changed = reasons[path] != _DAMAGED and _write(photo, locations[path], agreed)
            outcomes.append(_WITHDRAWN if reasons[path] and changed else reasons[path] or _WRITTEN)
        except (OSError, ValueError):
            outcomes.append(_DAMAGED)
        except InputError:
            outcomes.append("the sidecar cannot be written")
    return outcomes


def _objection(photo: Photo, location: _Location | None) -> str:
    """Why the files, as they are now, must not be given this location; empty if they may."""
    if photo.has_damaged_sidecar or any(map(_is_misread, photo.sidecars, photo.sidecars.values())):
        return _DAMAGED
    if location is None:
        return _KNOWN
    known = metadata.known_positions(photo.sources())
    if location.radius_m is not None:
        return _KNOWN if known else ""
    marks = metadata.marks(photo.sources())
    others = [place for place in known if not xmp.is_marked(place, marks, xmp.ACCEPTED)]
    if not others:
        return ""
    same = xmp.is_near(others[0], location.place)
    return _KNOWN if same else "the photo or its sidecar has another position"


def _is_misread(sidecar: Path, said: Metadata | None) -> bool:
    """Whether it may have a position that ExifTool has not made out."""
    if said and said.positions:
        return any(math.isnan(sum(place)) for place in said.positions)
    try:
        return xmp.has_a_position(sidecar.read_bytes())
    except (OSError, ValueError):
        return True


def _write(photo: Photo, location: _Location | None, agreed: bool) -> bool:
    """Put `location` in a sidecar, and leave no other estimate in any; say if a file changed.

    With `agreed`, every original that shares the photo's sidecar is to have this location.
    """
    # Read now, since a namesake may just have changed one.
    old = {name: name.read_bytes() for name in photo.sidecars}
    estimates = _estimates(photo)
    shared = [name for name in old if name.stem != photo.path.name]
    own = [name for name in old if name not in shared]
    # Programs read only the first sidecar, so one with nothing else to say hides the shared one.
    bare = [n for n in own if shared and n in estimates and xmp.has_only_a_position(old[n])]
    own = [name for name in own if name not in bare]
    properties = location.properties() if location else {}
    new = {
        name: xmp.with_position(old[name], properties if agreed else {})
        for name in estimates
        if name not in bare
    }
    # For the same reason, a new sidecar starts as a copy of the shared one.
    model = next(iter(own + shared), None)
    if location:
        target = next(iter(own + shared * agreed), folders.sidecar_names(photo.path)[0])
        new[target] = xmp.with_position(old[model] if model else xmp.EMPTY, properties)
    changed = [name for name in new if new[name] != old.get(name)]
    for name in changed:
        with atomic.drafting(name, like=name if name in old else model) as draft:
            draft.write_bytes(new[name])
    for name in set(bare) - set(new):
        name.unlink()
    return bool(changed or bare)


def _estimates(photo: Photo) -> list[Path]:
    """The sidecars whose position is an estimate."""
    marks = metadata.marks(photo.sources())
    return [
        name
        for name, said in photo.sidecars.items()
        if said and said.positions and xmp.is_marked(said.positions[0], marks, xmp.ESTIMATED)
    ]
