"""Training options: checked once against a dataclass, with errors that name the remedy."""

import dataclasses
import difflib
import math
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from geodb.errors import InputError

_Options = TypeVar("_Options")


class Between(NamedTuple):
    """The bounds of a number, as in `Annotated[float, Between(0, 1)]`."""

    least: float
    most: float = math.inf


def parse(kind: type[_Options], given: Mapping[str, Any]) -> _Options:
    fields = {_public(field.name): field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    types = {name: field.type for name, field in fields.items()}
    for name, value in given.items():
        if name not in types:
            raise InputError(f"There is no option {name!r}.", suggest(name, types))
        if not _fits(value, types[name]):
            hint = f"Give {_describe(types[name])}."
            raise InputError(f"Option {name!r} cannot be {value!r}.", hint)
    return kind(**{fields[name].name: value for name, value in given.items()})


def plain(options: Any) -> dict[str, Any]:
    """Options as JSON, under the names that `parse` takes."""
    return {_public(name): value for name, value in dataclasses.asdict(options).items()}


def suggest(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(names)}."


def _public(name: str) -> str:
    """Python reserves `lambda`, so its field is `lambda_`."""
    return name.removesuffix("_")


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Annotated:
        return _fits(value, parts[0]) and parts[1].least <= value <= parts[1].most
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    if kind is float:
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is kind


def _describe(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(_describe(part) for part in parts if part is not NoneType)
    if origin is Annotated:
        least, most = parts[1]
        bounds = f"of at least {least:g}" if math.isinf(most) else f"from {least:g} to {most:g}"
        return f"{_describe(parts[0])} {bounds}"
    if origin is Literal:
        return "one of " + ", ".join(map(str, parts))
    if origin is list:
        return f"a list, each item {_describe(parts[0])}"
    return {float: "a number", int: "a whole number", str: "a text", bool: "true or false"}[kind]
