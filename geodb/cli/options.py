"""The options that several commands share, and the reading of their values."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from geodb import Layout
from geodb.errors import InputError

_METRES = {"": 1, "m": 1, "km": 1000, "mi": 1609.344}


def _inherited(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    """The value given here, or else before the subcommand. All levels share `meta`."""
    key = f"geodb.{parameter.name}"
    context.meta[key] = value or context.meta.get(key, value)
    return context.meta[key]


def option(help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, **more)


_DB_HELP = "The database. By default GEODB_URL, or else the embedded server."
Db = Annotated[str | None, option(_DB_HELP, "URL", "--db", callback=_inherited)]
Json = Annotated[bool, option("Print the result as JSON.", None, "--json", callback=_inherited)]
Output = Annotated[
    Path | None,
    option("Write a .csv, .parquet, .geojson or .gpkg file.", "FILE", "--output", "-o"),
]
DarwinCore = Annotated[bool, option("Use Darwin Core's column names.", None, "--darwin-core")]

Columns = Annotated[
    list[str] | None,
    option(
        "Say which column holds a field, as in tags=Subjects. Repeat it to use several.",
        "FIELD=NAME",
        "--column",
    ),
]
TagSeparator = Annotated[str | None, option("What stands between tags.", "TEXT")]
DayFirst = Annotated[
    bool | None, option("How to read 03/04/2020.", None, "--day-first/--month-first")
]
Encoding = Annotated[str, option("The text encoding, if not UTF-8.", "NAME")]
Table = Annotated[str | None, option("The table or layer, in a file with several.", "NAME")]

Method = Annotated[str | None, option("tree (the default), levels, tfidf or bayes.", "NAME")]
Settings = Annotated[
    list[str] | None, option("An option of the method; the value is JSON.", "KEY=VALUE", "--option")
]
Preset = Annotated[str | None, option("A named set of the method's options.", "NAME")]
Home = Annotated[str | None, option("Where the collection is mostly from; '' clears it.", "PLACE")]
Ignore = Annotated[list[str] | None, option("A term to take no notice of; '' clears them.", "TERM")]
CalibrateOn = Annotated[
    str | None, option("Calibrate on this source's checked locations.", "SOURCE")
]
Scheduler = Annotated[str | None, option("Work on this Dask cluster.", "ADDRESS")]


def group() -> typer.Typer:
    # Rich would take longer to import than the help takes to print.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def shared(db: Db = None, json: Json = False) -> None:
        pass

    return app


def layout(
    columns: list[str] | None,
    tag_separator: str | None,
    day_first: bool | None,
    encoding: str,
    table: str | None,
) -> Layout:
    named: dict[str, list[str]] = {}
    for field, name in pairs(columns, "tags=Subjects"):
        named.setdefault("ref" if field == "id" else field, []).append(name)
    return Layout(named, tag_separator, day_first, encoding, table)


def method_options(
    settings: list[str] | None,
    preset: str | None,
    home: str | None,
    ignore: list[str] | None,
    calibrate_on: str | None,
) -> dict[str, Any]:
    given = {key: _json_or_text(text) for key, text in pairs(settings, "mu=1750")}
    named: dict[str, Any] = {"preset": preset, "home": home, "calibrate_on": calibrate_on}
    given |= {key: value for key, value in named.items() if value is not None}
    if ignore:
        terms = (term.strip() for listed in ignore for term in listed.split(","))
        given["ignore"] = [term for term in terms if term]
    return given


def pairs(texts: list[str] | None, example: str) -> list[list[str]]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{text!r} has no value.", f"Write it like {example}.")
    return [text.split("=", 1) for text in texts or []]


def point(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
        if abs(lat) <= 90 and abs(lon) <= 180:
            return lat, lon
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a point.", "Give latitude,longitude, such as 40.75,-73.98.")


def metres(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+\.?\d*(?:e\d+)?|\.\d+) *(m|km|mi|)", text.strip().lower())):
        raise InputError(f"{text!r} is not a distance.", "Write it like 500, 500m, 2km or 1mi.")
    return float(found[1]) * _METRES[found[2]]


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
