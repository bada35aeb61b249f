"""Which of a table's columns holds which field of a photo."""

import re
from collections.abc import Collection, Sequence

from geodb.errors import InputError
from geodb.formats.read.layout import Layout
from geodb.formats.values.limits import MAX_COLUMNS

# In order of preference, and spelt as `_fold` leaves them.
_USUAL_NAMES = {
    # Ids of a photo, then of a record or a file, then those that several photos may share.
    "ref": "ref id photoid imageid mediaid occurrenceid guid uuid sourcefile filepath identifier"
    " identifieruri gbifid postguid postid catalognumber path filename file",
    "owner": "owner ownerid userid userguid uid nsid usernsid user username ownername"
    " photographer author creator artist byline contributorphotographer contributorauthor"
    " recordedby hostid",
    "tags": "tags usertags keywords hashtags taglist tag keyword subject subjects labels",
    "title": "title phototitle posttitle headline objectname name",
    "caption": "caption description postbody captionabstract imagedescription descriptionabstract"
    " desc text",
    "taken": "taken datetaken takenat takendate takenon subsecdatetimeoriginal datetimeoriginal"
    " capturedate capturedat postcreatedate eventdate datecreated creationdate createdate date"
    " datetime timestamp dateissued",
    "url": "url photourl imageurl pageurl photopage posturl link urlm urls urlz urll urlo"
    " associatedmedia",
    "lon": "lon longitude lng long decimallongitude gpslongitude geolon geolng gpslon londd",
    "lat": "lat latitude decimallatitude gpslatitude geolat gpslat latdd",
    "accuracy": "accuracy geoaccuracy flickraccuracy",
    "camera": "camera cameramodel cameramodelname capturedevice model",
    "people": "people personinimage persons peopleshown regionname regionpersondisplayname",
    "point": "geometry geom thegeom wkt coordinates coords latlon latlng latlong gpsposition",
    # The rest complete one of the fields above.
    "hierarchy": "hierarchicalsubject hierarchicalkeywords tagslist lastkeywordxmp",
    "zone": "offsettimeoriginal utcoffset timezoneoffset timezone",
    "make": "make cameramake",
    "east_west": "gpslongituderef longituderef lonref longref lngref longitudehemisphere"
    " lonhemisphere longhemisphere lonhem longhem longitudedirection londirection londir longdir"
    " lonew longew ew eastwest hemisphere",
    "north_south": "gpslatituderef latituderef latref latitudehemisphere lathemisphere lathem"
    " latitudedirection latdirection latdir latns ns northsouth hemisphere",
    # These tell our own estimates from known locations.
    "located": "located",
    "protocol": "georeferenceprotocol gpsprocessingmethod",
}
# The rows above a header may hold titles and comments.
HEADER_WITHIN = 30
_KNOWN = frozenset(" ".join(_USUAL_NAMES.values()).split())
_WORDS = ("tags", "hierarchy", "title", "caption")
_SIDES = ("east_west", "north_south")
_SIDE_ENDINGS = ("ref", "hemisphere", "hem", "direction", "dir")
_VOCABULARY = re.compile(
    r"(?i)\s*(?:https?://.*[/#]|(?:dc|dcterms|dwc)[._]|(?:exif|xmp|iptc)(?:\.\w+\.|[._ ])"
    r"|(?:dc|dcterms|dublin core|dwc|ac|xmp[-\w]*|exif|iptc|photoshop|composite|gps):)"
)
# ExifTool's -G puts one or more groups before each name.
_GROUP = re.compile(r".*:")


def field_of(key: str) -> str:
    """The field of a key that `match_columns` gave."""
    return key.partition(" ")[0]


def is_export(names: Sequence[str]) -> bool:
    """Whether geodb wrote the table."""
    radii = {"radius_m", "coordinateUncertaintyInMeters"}
    return {"photo_id", "tags", "model", "method"}.issubset(names) and not radii.isdisjoint(names)


def is_exiftool(names: Collection[str]) -> bool:
    return "SourceFile" in names


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"There are more than {MAX_COLUMNS:,} columns.", "Keep only those that geodb reads."
        )


def recognised(names: Sequence[str], layout: Layout) -> int:
    """How many of `names` look like column names, which tells a header from other rows."""
    chosen = {_fold(name) for field in layout.columns for name in layout.named(field)}
    names = names[:MAX_COLUMNS]
    return len(_KNOWN.intersection(_terms(names)) | chosen.intersection(map(_fold, names)))


def has_words(names: Sequence[str], layout: Layout) -> bool:
    """Whether a table has a column of tags, titles or captions."""
    if wanted := {_fold(name) for field in _WORDS for name in layout.named(field)}:
        return not wanted.isdisjoint(map(_fold, names))
    usual = {name for field in _WORDS for name in _USUAL_NAMES[field].split()}
    return not usual.isdisjoint(_terms(names))


def match_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    """The position in `names` of each field that the table has.

    A field's further columns follow in order of preference, as `tags 2`, `tags 3` and so on.
    """
    check_width(len(names))
    found = {
        field: [_named(name, names) for name in layout.named(field)] for field in layout.columns
    }
    claimed = {at for positions in found.values() for at in positions}
    free: dict[str, list[int]] = {}
    terms = _terms(names)
    for at, term in enumerate(terms):
        if at not in claimed:
            free.setdefault(term, []).append(at)
    if not is_exiftool(names):
        # Elsewhere a region is not a face, and a model may be a person or geodb's own.
        free.pop("regionname", None)
        if free.keys().isdisjoint(_USUAL_NAMES["make"].split()):
            free.pop("model", None)
    found = {
        field: _usual(field, free, names) for field in _USUAL_NAMES if field not in found
    } | found
    for field, part in (("tags", "hierarchy"), ("camera", "make")):
        if field in layout.columns:
            del found[part]
    found = _one_location({field: at for field, at in found.items() if at}, free, layout)
    for axis, side in zip(("lon", "lat"), _SIDES, strict=True):
        # A hemisphere's column may be named after its number's, whatever that is called.
        for term in (terms[at] + end for at in found.get(axis, []) for end in _SIDE_ENDINGS):
            if term in free:
                found.setdefault(side, free[term])
    _require_enough(found, names)
    return {
        f"{field} {nth}" if nth > 1 else field: at
        for field, positions in found.items()
        for nth, at in enumerate(positions, 1)
    }


def _usual(field: str, free: dict[str, list[int]], names: Sequence[str]) -> list[int]:
    terms = [term for term in _USUAL_NAMES[field].split() if term in free]
    if field == "ref":
        terms = _ids(terms, names)
    elif field == "point" or not is_exiftool(names):
        # In ExifTool's tables, each file fills only the columns of the standards that it follows.
        terms = terms[:1]
    positions = [at for term in terms for at in _ranked(free[term], names, field)]
    return positions[:1] if field == "point" else positions


def _ids(terms: list[str], names: Sequence[str]) -> list[str]:
    if is_exiftool(names) or is_export(names):
        terms = [term for term in terms if term in ("ref", "sourcefile", "catalognumber")] or terms
    # Darwin Core does not require an occurrenceID, so some rows may lack it.
    if terms[:1] == ["occurrenceid"] and "catalognumber" in terms:
        return ["occurrenceid", "catalognumber"]
    return terms[:1]


def _ranked(positions: list[int], names: Sequence[str], field: str) -> list[int]:
    """The columns of one term in several groups, vocabularies or languages, the best first."""
    plain = [at for at in positions if not _prefix(names[at], is_exiftool(names))]
    # A repeated name is refused only where it would decide a photo's own values.
    if plain and field not in ("zone", "make", "camera", "people", *_SIDES):
        _only(plain, names)

    def rank(at: int) -> tuple[bool, bool, bool]:
        # ExifTool's composite coordinates have a sign, but its composite hemispheres are derived.
        composite = names[at].startswith("Composite:")
        return at not in plain, composite == (field in _SIDES), not names[at].startswith("XMP")

    return sorted(positions, key=rank)


def _one_location(
    found: dict[str, list[int]], free: dict[str, list[int]], layout: Layout
) -> dict[str, list[int]]:
    if layout.named("point"):
        return {field: at for field, at in found.items() if field not in ("lon", "lat", *_SIDES)}
    if "lon" in found and "lat" in found:
        return {field: at for field, at in found.items() if field != "point"}
    # GIS exports say X and Y; beside a latitude column those names mean something else.
    unplaced = not {*found, *layout.columns} & {"lon", "lat"} and "point" not in found
    if unplaced and "x" in free and "y" in free:
        return found | {"lon": free["x"][:1], "lat": free["y"][:1]}
    return found


def _require_enough(found: dict[str, list[int]], names: Sequence[str]) -> None:
    # ExifTool leaves out a column that no file has a value for.
    if not found.keys() & _WORDS and not is_exiftool(names):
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


def _prefix(name: str, grouped: bool) -> str:
    found = (grouped and _GROUP.match(name)) or _VOCABULARY.match(name)
    return found[0] if found else ""


def _terms(names: Sequence[str]) -> list[str]:
    """The names folded, and without a vocabulary (`dc.title`) or a group (`XMP-dc:Title`)."""
    terms, grouped = [], is_exiftool(names)
    for name in names:
        term = name.removeprefix(_prefix(name, grouped))
        if term != name:
            # Dublin Core qualifies a subject by its thesaurus, and has two names for one date.
            term = re.sub(r"(?i)^created$", "datecreated", re.sub(r"(?<=^subject)\..*", "", term))
        terms.append(_fold(term))
    return terms


def _fold(name: str) -> str:
    """`Date Taken`, `date_taken` and `DATE-TAKEN (local)` are one name."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name).casefold()


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:30]) or "its 0 columns"
    return shown + ", ..." * (len(names) > 30)
