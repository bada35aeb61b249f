"""One call's connection, with the database's errors and warnings turned into geodb's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from geodb.errors import GeodbError, InputError, NotReadyError, ServerError
from geodb.install import database
from geodb.install import embedded as embedded
from geodb.install.database import is_embedded as is_embedded
from geodb.install.database import named_url as named_url
from geodb.store.client import Client

# Few things are said, and each matters, so they are warnings: Python shows those by default.
say = logging.getLogger("geodb").warning

_BY_CLASS = dict.fromkeys(["21", "22", "23", "54"], InputError) | {"55": NotReadyError}


@contextmanager
def connect(db: str | None, *, create: bool = False) -> Iterator[Client]:
    with explained(), database.open_client(db, create=create, say=say) as client:
        client.connection.add_notice_handler(_pass_on)
        yield client


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _translated(error) from error
    except UnicodeEncodeError as error:
        hint = "Give names and text in UTF-8."
        raise InputError(f"{error.object[:200]!r} is not valid text.", hint) from error


def _translated(error: psycopg.Error) -> GeodbError:
    message = error.diag.message_primary or str(error).partition("\n")[0]
    hint = error.diag.message_hint or ""
    if isinstance(error, psycopg.errors.SqlclientUnableToEstablishSqlconnection):  # To a shard.
        message += ": " + (error.diag.message_detail or "").partition("\n")[0]
    if not message.endswith("."):
        message = f"The database says: {message}."
        hint = hint or "Run geodb db check."
    state = "22" if isinstance(error, psycopg.DataError) else (error.sqlstate or "")[:2]
    return _BY_CLASS.get(state, ServerError)(message, hint)


def _pass_on(notice: psycopg.errors.Diagnostic) -> None:
    if notice.severity_nonlocalized == "WARNING":
        say(" ".join(filter(None, [notice.message_primary, notice.message_hint])))


def address(db: str | None) -> tuple[str, str | None]:
    """The URL of a database that answers, and apart from it the password."""
    with connect(db) if is_embedded(db) else database.reach(db) as client:
        return without_secrets(client.url)


def without_secrets(url: str) -> tuple[str, str | None]:
    """A URL that may be shown, and the password that it had."""
    parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    secrets = {key: parts.pop(key) for key in list(parts) if "password" in key or "secret" in key}
    if not secrets and "://" in url:
        return url, None
    return f"postgresql://?{urlencode(parts, quote_via=quote)}", secrets.get("password")
