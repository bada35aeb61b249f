"""Which of a table's columns holds which field of a photo."""

import re
from collections.abc import Sequence

from geodb.errors import InputError
from geodb.formats.layout import Layout

# In order of preference, and spelt as `_fold` leaves them.
_USUAL_NAMES = {
    "ref": "ref catalognumber id photoid imageid mediaid postid postguid guid uuid occurrenceid"
    " identifier sourcefile filepath path filename file",
    "owner": "owner ownerid userid userguid uid nsid usernsid user username ownername"
    " photographer author creator artist recordedby hostid",
    "tags": "tags usertags keywords hashtags taglist tag keyword subject subjects labels",
    "title": "title phototitle posttitle headline objectname name",
    "caption": "caption description postbody captionabstract imagedescription desc text",
    "taken": "taken datetaken takenat takendate takenon datetimeoriginal capturedate capturedat"
    " postcreatedate eventdate datecreated createdate date datetime timestamp",
    "url": "url photourl imageurl pageurl photopage posturl link urlm urls urlz urll urlo"
    " associatedmedia",
    "lon": "lon longitude lng long decimallongitude gpslongitude geolon geolng gpslon londd",
    "lat": "lat latitude decimallatitude gpslatitude geolat gpslat latdd",
    "accuracy": "accuracy geoaccuracy flickraccuracy",
    "point": "geometry geom thegeom wkt coordinates coords latlon latlng latlong gpsposition",
    # In our own exports, it tells estimates from known locations.
    "located": "located",
}
_KNOWN = frozenset(" ".join(_USUAL_NAMES.values()).split())
_WORDS = ("tags", "title", "caption")


def recognised(names: Sequence[str], layout: Layout) -> int:
    """How many of `names` look like column names, which tells a header from other rows."""
    chosen = {_fold(name) for name in layout.columns.values() if name}
    return len({_fold(name) for name in names} & (_KNOWN | chosen))


def has_words(names: Sequence[str], layout: Layout) -> bool:
    """Whether a table has a column of tags, titles or captions."""
    wanted = {_fold(layout.columns[field]) for field in _WORDS if layout.columns.get(field)}
    usual = {name for field in _WORDS for name in _USUAL_NAMES[field].split()}
    return not (wanted or usual).isdisjoint(map(_fold, names))


def match_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    """The position in `names` of each field that the table has."""
    found = {field: _named(name, names) for field, name in layout.columns.items() if name}
    free = [None if at in found.values() else _fold(name) for at, name in enumerate(names)]
    for field, usual in _USUAL_NAMES.items():
        best = next((name for name in usual.split() if name in free), None)
        if best and field not in layout.columns:
            found[field] = _only([at for at, name in enumerate(free) if name == best], names)
    if layout.columns.get("point"):
        found = {field: at for field, at in found.items() if field not in ("lon", "lat")}
    elif "lon" in found and "lat" in found:
        found.pop("point", None)
    elif not found.keys() & {"lon", "lat", "point"} and not layout.columns.keys() & {"lon", "lat"}:
        found |= _axes(free)
    _require_enough(found, names)
    return found


def _axes(names: list[str | None]) -> dict[str, int]:
    """GIS exports say X and Y; beside a latitude column those names mean something else."""
    if "x" in names and "y" in names:
        return {"lon": names.index("x"), "lat": names.index("y")}
    return {}


def _require_enough(found: dict[str, int], names: Sequence[str]) -> None:
    if not found.keys() & _WORDS:
        raise InputError(
            f"There is no tags, title or caption column among {_listed(names)}.",
            "The file needs a header row. Name the column that holds the tags or the title.",
        )
    for has, lacks in (("lat", "lon"), ("lon", "lat")):
        if has in found and lacks not in found:
            raise InputError(
                f"There is a {has} column but no {lacks} column among {_listed(names)}.",
                f"Name the column that holds {lacks}.",
            )


def _named(wanted: str, names: Sequence[str]) -> int:
    exact = [at for at, name in enumerate(names) if name == wanted]
    matches = exact or [at for at, name in enumerate(names) if _fold(name) == _fold(wanted)]
    if not matches:
        raise InputError(f"There is no column {wanted!r}.", f"The columns are {_listed(names)}.")
    return _only(matches, names)


def _only(matches: list[int], names: Sequence[str]) -> int:
    if len(matches) > 1:
        raise InputError(
            f"The columns {_listed([names[at] for at in matches])} have the same name.",
            "Rename or remove all but one.",
        )
    return matches[0]


def _fold(name: str) -> str:
    """`Date Taken`, `date_taken` and `DATE-TAKEN (local)` are one name."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name).casefold()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "")
