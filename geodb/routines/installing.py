"""Giving a database its gazetteer from inside the server."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from geodb.errors import UnsupportedError
from geodb.gazetteer import installed
from geodb.store import backend, state
from geodb.store.estimation import gazetteer
from geodb.store.session import Session

_COMPILE = """
import pathlib, sys
from geodb.gazetteer import installed
installed.arrays(pathlib.Path(sys.argv[1]))"""


def load_gazetteer(session: Session) -> None:
    if not gazetteer.stored_digest(session):
        state.require_admin(session, "load the gazetteer")
        if not installed.digest(session.cache):
            _compile(session)
        gazetteer.ensure(session)


def _compile(session: Session) -> None:
    """In a process of its own: beside PostGIS's GEOS, Shapely's would crash the server."""
    python = Path(sys.base_prefix, "bin", f"python{sysconfig.get_python_version()}")
    try:
        reason = _run(session, [python, "-P", "-c", _COMPILE, session.cache])
    except OSError as error:
        reason = str(error)
    if not installed.digest(session.cache):
        raise UnsupportedError(
            f"The database has no gazetteer, and the server cannot compile it: {reason}.",
            "Run geodb db upgrade, which loads it from the client.",
        )


def _run(session: Session, command: list[str | Path]) -> str:
    """The last line of a command's complaints. A cancel ends it."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        try:
            while True:
                try:
                    complaints = child.communicate(timeout=0.1)[1]
                    return complaints.strip().rpartition("\n")[2] or "its cache cannot be written"
                except subprocess.TimeoutExpired:
                    backend.check_cancel()
        finally:
            child.kill()
