"""A folder of photos and videos, and the sidecars that belong to each."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from geodb.formats.read.media import metadata, takeout
from geodb.formats.read.media.metadata import Metadata
from geodb.formats.read.records import Record

_STILLS = """jpg jpeg jpe jfif mpo insp tif tiff heic heif hif avif png apng webp gif bmp jxl jp2
    jpf jpx j2k jxr wdp psd psb xcf exr"""
_RAW = """3fr arq arw cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori pef
    raf raw rw2 rwl sr2 srf srw x3f"""
_VIDEOS = "mp4 mov qt m4v 3gp 3g2 avi mts m2ts mkv webm wmv mpg mpeg insv"
_VIDEO_SUFFIXES = {f".{name}" for name in _VIDEOS.split()}
PHOTO_SUFFIXES = {f".{name}" for name in f"{_STILLS} {_RAW}".split()} | _VIDEO_SUFFIXES
_PHOTOS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Photo:
    """An original, or a sidecar that has none, with what each of its files says."""

    path: Path
    # None for a file that cannot be read.
    embedded: Metadata | None
    sidecars: dict[Path, Metadata | None]
    takeout: Metadata | None
    has_damaged_sidecar: bool
    # How many originals have its stem, and so would share `STEM.xmp`.
    namesakes: int

    def sources(self) -> list[Metadata]:
        """The most recently edited first. Takeout's time comes last, because it is in UTC."""
        google = self.takeout or Metadata()
        edited = [*self.sidecars.values(), replace(google, dates=[]), self.embedded]
        return [*filter(None, edited), Metadata(dates=google.dates)]


@dataclass(frozen=True)
class _Listing:
    files: set[Path]
    stems: Counter[str]
    takeout: takeout.Index


def list_files(folder: Path) -> list[Path]:
    """Every file below `folder`, without hidden ones and a NAS's thumbnails."""

    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith((".", "@eaDir"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def list_photos(files: list[Path]) -> list[Path]:
    """The originals, and the sidecars that have none."""
    originals = [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]
    claimed = {sidecar for original in originals for sidecar in sidecar_names(original)}
    alone = [file for file in files if file.suffix.lower() == ".xmp" and file not in claimed]
    return sorted(originals + alone)


def sidecar_names(original: Path) -> list[Path]:
    """Where a photo's sidecar may be: `a.jpg.xmp` (darktable, digiKam), then `a.xmp` (Adobe)."""
    stems = (original.name, original.stem)
    return [original.with_name(stem + suffix) for stem in stems for suffix in (".xmp", ".XMP")]


def spelt(path: Path) -> str:
    """A path as a ref has it, which must be valid text though a file's name need not be."""
    return path.as_posix().encode(errors="backslashreplace").decode()


def photo_records(folder: Path, photos: list[Path]) -> Iterator[Record]:
    for number, photo in enumerate(read(photos), 1):
        ref, progress = spelt(photo.path.relative_to(folder)), number / len(photos)
        if photo.has_damaged_sidecar:
            yield number, ("the sidecar cannot be read", ref), progress
        elif not (photo.embedded or photo.sidecars or photo.takeout):
            yield number, ("the photo or its metadata cannot be read", ref), progress
        else:
            names = {"ref": ref, "url": photo.path.absolute().as_uri()}
            yield number, metadata.merged(photo.sources()) | names, progress


def read(paths: list[Path]) -> Iterator[Photo]:
    """Quickest if the paths are sorted."""
    listing = lru_cache(maxsize=64)(_listing)
    for start in range(0, len(paths), _PHOTOS_AT_ONCE):
        sidecars = {
            path: [name for name in sidecar_names(path) if name in listing(path.parent).files]
            for path in paths[start : start + _PHOTOS_AT_ONCE]
        }
        said = metadata.read(file for path, names in sidecars.items() for file in (path, *names))
        for path, names in sidecars.items():
            beside, damaged = listing(path.parent), not all(said[name] for name in names)
            try:
                google = takeout.read(path, path.suffix.lower() in _VIDEO_SUFFIXES, beside.takeout)
            except (OSError, ValueError):
                google, damaged = None, True
            own = {name: said[name] for name in names}
            yield Photo(path, said[path], own, google, damaged, beside.stems[path.stem])


def _listing(folder: Path) -> _Listing:
    with os.scandir(folder) as entries:
        files = {folder / entry.name for entry in entries if entry.is_file()}
    stems = Counter(file.stem for file in files if file.suffix.lower() in PHOTO_SUFFIXES)
    return _Listing(files, stems, takeout.index(files))
