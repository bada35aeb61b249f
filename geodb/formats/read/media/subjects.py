"""A photo's keywords, flat or in a hierarchy, and which of them are people."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from geodb.formats.read.media.exiftool import Tags, items, texts

# A keyword's levels, from the root down.
Keyword = tuple[str, ...]

# Whatever is below one of these is a person.
_PEOPLE = frozenset(
    """people person persons who faces personen menschen leute wer gesichter personnes gens
    visages persone volti personas gente pessoas persoane mensen personer människor mennesker folk
    henkilöt ihmiset osoby ludzie lidé ľudia ljudi osebe osobe személyek emberek kişiler insanlar
    orang άτομα άνθρωποι люди персоны хора אנשים أشخاص 人物 人々 人 사람 인물""".split()  # noqa: SIM905
)
# These hold people, but also holidays and homes, so they say nothing either way.
_CIRCLES = frozenset(
    """family friends relatives colleagues kids children familie freunde famille amis famiglia
    amici familia família amigos vrienden familj vänner venner perhe rodzina rodina семья
    друзья 家族 家人 友人 朋友 가족 친구""".split()  # noqa: SIM905
)
# The tag, then the fields that lead to a name.
_NAMED = (
    ("XMP-iptcExt:PersonInImage",),
    ("XMP-iptcExt:PersonInImageWDetails", "PersonName"),
    ("XMP-iptcExt:ImageRegion", "PersonInImage"),
    ("XMP-mediapro:People",),
    ("XMP-expressionmedia:People",),
    ("XMP-getty:Personality",),
)
_REGIONS = ("XMP-mwg-rs:RegionInfo", "XMP-acdsee-rs:RegionInfoACDSee", "XMP-MP:RegionInfoMP")
# The mark between levels, where a program has settled on one.
_XMP_LISTS = {
    "XMP-dc:Subject": None,
    "XMP-lr:HierarchicalSubject": None,
    "XMP-digiKam:TagsList": "[/|]",
    "XMP-microsoft:LastKeywordXMP": None,
    "XMP-mediapro:CatalogSets": None,
    "XMP-acdsee:Keywords": None,
}
_TREE, _CATEGORIES = "XMP-mwg-kw:KeywordInfo", "XMP-acdsee:Categories"
# The mark between keywords, where one text holds them all.
_OTHER_LISTS = {
    "IFD0:XPKeywords": ";",
    "IPTC:Keywords": "\0",
    "Keys:Keywords": ",",
    "ItemList:Keyword": ",",
    "Microsoft:Category": "\0",
}
TAGS = (*(path[0] for path in _NAMED), *_REGIONS, *_XMP_LISTS, _TREE, _CATEGORIES, *_OTHER_LISTS)


def keywords(tags: Tags) -> list[Keyword]:
    """Those of a file's XMP, or else of its first other list, which editors may leave stale."""
    found = [
        tuple(re.split(mark, text)) if mark else _levels(text)
        for name, mark in _XMP_LISTS.items()
        for text in texts(tags, name)
    ]
    found += _tree(items(tags, _TREE, "Hierarchy"))
    found += [keyword for text in texts(tags, _CATEGORIES) for keyword in _categories(text)]
    for name, mark in _OTHER_LISTS.items():
        found = found or [_levels(part) for text in texts(tags, name) for part in text.split(mark)]
    trimmed = (tuple(filter(None, map(str.strip, keyword))) for keyword in found)
    return list(filter(None, trimmed))


def named_people(tags: Tags) -> list[str]:
    """Those whom a file says that it shows."""
    named = [name for path in _NAMED for name in texts(tags, *path)]
    return named + faces([tags.get(name) for name in _REGIONS])


def faces(region_lists: list[Any]) -> list[str]:
    """The names of regions. A pet's name is no more a place than its owner's."""
    regions = [
        region
        for region in items(region_lists, "RegionList")
        if not {"focus", "barcode"} & set(map(_folded, texts(region, "Type")))
    ]
    return texts(region_lists, "Regions", "PersonDisplayName") + texts(regions, "Name")


def tags_and_people(
    chosen: list[Keyword], every: list[Keyword], named: list[str]
) -> tuple[list[str], list[str]]:
    """One tag a level of `chosen`, without the people whom `named` and `every` keyword show."""
    people, elsewhere = list(named), set[str]()
    for keyword in every:
        folded = [_folded(level) for level in keyword]
        branch = next((at for at, level in enumerate(folded) if level in _PEOPLE), len(keyword))
        people += [name for name in keyword[branch + 1 :] if _folded(name) not in _CIRCLES]
        if len(keyword) > 1 and _CIRCLES.isdisjoint(folded):
            elsewhere.update(folded[:branch])
    # `Ann` is also the keyword for the face `Ann Lee` or `Lee, Ann`.
    first_names = [word for name in people for word in name.rpartition(",")[2].split()[:1]]
    only_people = set(map(_folded, people + first_names)) - elsewhere
    levels = (level for keyword in chosen for level in keyword)
    return _once(tag for tag in levels if _folded(tag) not in only_people), _once(people)


def _levels(keyword: str) -> Keyword:
    """`Places/France/Paris` has three levels, while `b/w` and `9/11/2001` have one each."""
    if "|" in keyword:
        return tuple(keyword.split("|"))
    levels = keyword.split("/")
    is_path = re.search(r"[^\W\d]{3}|[^\x00-\u2e7f]", levels[0]) and all(levels)
    return tuple(levels) if is_path else (keyword,)


def _tree(nodes: list[Any], above: Keyword = ()) -> Iterator[Keyword]:
    for node in nodes:
        yield (keyword := (*above, *texts(node, "Keyword")))
        yield from _tree(items(node, "Children"), keyword)


def _categories(xml: str) -> list[Keyword]:
    """ACDSee nests `Category` elements in one text."""
    try:
        root = ElementTree.fromstring(f"<all>{xml}</all>")
    except ElementTree.ParseError:
        return []
    found: list[Keyword] = []
    waiting: list[tuple[Keyword, ElementTree.Element]] = [((), root)]
    while waiting:
        above, element = waiting.pop()
        keyword = (*above, element.text or "")
        found += [] if len(element) else [keyword]
        waiting += [(keyword, child) for child in reversed(element)]
    return found


def _folded(word: str) -> str:
    """People sort a branch to the top with a mark or a number, as in `_People` or `1 WHO`."""
    return re.sub(r"^[\W\d_]+(?=[^\W\d_])|\W+$", "", unicodedata.normalize("NFKC", word).lower())


def _once(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))
