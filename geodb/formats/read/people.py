"""Sets the people in a table apart from its tags, by the rules for a photo's own keywords."""

import polars as pl

from geodb.formats.read.media import subjects


def set_apart(tags: pl.Series, paths: pl.Series, people: pl.Series) -> pl.DataFrame:
    """`tags` and `people`, from lists of keywords, of hierarchical keywords and of names."""
    table = pl.DataFrame({"tags": tags, "people": people})
    every = tags.explode()
    personal = set(filter(_is_person, every.filter(every.str.contains_any(["|", "/"])).unique()))
    wanted = paths.list.len() + people.list.len() > 0
    if personal:
        wanted |= tags.list.eval(pl.element().is_in(personal)).list.any()
    if not wanted.any():
        return table
    given = pl.DataFrame({"tags": tags, "paths": paths, "people": people}).filter(wanted)
    found = pl.DataFrame([_row(personal, *row) for row in given.rows()], table.schema, orient="row")
    # The rows that were worked on come after the table's own.
    at = pl.when(wanted).then(wanted.cum_sum() + len(table) - 1).otherwise(pl.int_range(len(table)))
    return pl.concat([table, found])[pl.select(at).to_series()]


def _row(
    personal: set[str], tags: list[str], paths: list[str], people: list[str]
) -> tuple[list[str], list[str]]:
    flat: list[subjects.Keyword] = [(tag,) for tag in tags if tag not in personal]
    chosen = flat + _levels([tag for tag in tags if tag in personal] + paths)
    # A column of that name may count the people instead.
    names = [name for name in people if any(map(str.isalpha, name))]
    return subjects.tags_and_people(chosen, chosen + _levels(tags), names)


def _is_person(tag: str) -> bool:
    return bool(subjects.tags_and_people([], _levels([tag]), [])[1])


def _levels(paths: list[str]) -> list[subjects.Keyword]:
    return subjects.keywords({"XMP-lr:HierarchicalSubject": paths}) if paths else []
