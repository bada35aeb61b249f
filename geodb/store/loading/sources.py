"""Which source a file's photos or places belong to, so that no file overwrites another's."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from typing import Literal

from geodb.store.session import Session

DEMO = "demo (synthetic)"

Kind = Literal["photo", "place"]


@dataclass(frozen=True)
class Origin:
    """`name` is the source that it asks for; `path` is absolute, or None if there is no file."""

    name: str
    path: str | None = None
    # The user chose the name, and so has said whose rows these are.
    chosen: bool = False
    # The command's further files for this source.
    more_paths: tuple[str, ...] = ()


def in_use(session: Session, kind: Kind) -> set[str]:
    return {row["source"] for row in session.query(f"SELECT DISTINCT source FROM geodb.{kind}")}


def known(session: Session, kind: Kind, origin: Origin, used: Collection[str]) -> str | None:
    """The source, if that can be told without looking at the rows."""
    if origin.chosen:
        return origin.name
    same = session.query(
        """SELECT name FROM geodb.source WHERE kind = $1::text AND origin = $2::text
           ORDER BY loaded_at DESC LIMIT 1""",
        kind,
        origin.path,
    )
    if same:
        return same[0]["name"]
    return None if origin.name in used else origin.name


def by_content(origin: Origin, used: Collection[str], resembles: Callable[[str], bool]) -> str:
    """The namesake of which this is a moved or edited copy, or else a new name."""
    names = (origin.name if n == 1 else f"{origin.name}-{n}" for n in count(1))
    return next(name for name in names if name not in used or resembles(name))


def record(session: Session, kind: Kind, name: str, origin: Origin) -> None:
    session.query(
        """INSERT INTO geodb.source (kind, name, origin, files)
           VALUES ($1::text, $2::text, $3::text, $4::text[])
           ON CONFLICT (kind, name) DO UPDATE SET origin = excluded.origin, loaded_at = DEFAULT,
               files = ARRAY(SELECT DISTINCT unnest(source.files || excluded.files) ORDER BY 1)
           WHERE source.origin IS DISTINCT FROM excluded.origin
              OR NOT source.files @> excluded.files""",
        kind,
        name,
        origin.path,
        list(filter(None, [origin.path, *origin.more_paths])),
    )


def files(session: Session) -> list[str]:
    """Where photos and places came from."""
    return [row["file"] for row in session.query("SELECT unnest(files) AS file FROM geodb.source")]


def has_demo(session: Session) -> bool:
    sql = "SELECT FROM geodb.source WHERE kind = 'photo' AND name = $1::text"
    return bool(session.query(f"SELECT EXISTS ({sql})", DEMO)[0]["exists"])
