"""Serving the page to this computer's own browser, and to nobody else."""

import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from geodb.api import page
from geodb.errors import GeodbError, InputError, ServerError
from geodb.resources import DATA

_STATIC = Path(__file__).parent / "static"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    f"/{p.relative_to(_STATIC).as_posix()}": p for p in _STATIC.rglob("*") if p.suffix in _TYPES
}
_FILES["/"] = _STATIC / "index.html"
_OUTLINES = {f"/outlines/{p.name.split('.')[0]}": p for p in DATA.glob("*.geojson.gz")}
_OSM = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_LARGEST_REQUEST = 1_000_000


class MapServer(ThreadingHTTPServer):
    """Other accounts on this computer can reach the port too, so photos need the key in `url`."""

    def __init__(self, db: str | None, port: int = 0, basemap: str | None = None) -> None:
        self.basemap = _OSM if basemap == "osm" else basemap
        self.policy = (
            f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
            f"img-src 'self' {_tile_host(self.basemap)}; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        )
        self.db = page.read_only(db)
        self.key = secrets.token_urlsafe(16)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            hint = "Leave out --port to use a free one."
            raise ServerError(f"Cannot use port {port}: {error.strerror}.", hint) from None
        suffix = f":{self.server_port}" * (self.server_port != 80)
        self.hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}
        self.url = f"http://127.0.0.1:{self.server_port}/#{self.key}"


def _tile_host(basemap: str | None) -> str:
    if basemap is None:
        return "data:"
    found = re.match(r"(https?://[a-zA-Z0-9.:-]+)/", basemap)
    if not found or not all(f"{{{axis}}}" in basemap for axis in "zxy"):
        raise InputError(f"{basemap!r} names no map tiles.", f"Give osm, or a URL like {_OSM}.")
    return f"data: {found[1]}"


class _Handler(BaseHTTPRequestHandler):
    server: MapServer
    timeout = 60

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if self.headers["Host"] not in self.server.hosts:
            self._refuse(HTTPStatus.FORBIDDEN, "This page is for this computer only.")
        elif file := _FILES.get(path):
            self._send(HTTPStatus.OK, _TYPES[file.suffix], file.read_bytes())
        elif file := _OUTLINES.get(path):
            self._send(HTTPStatus.OK, "application/json", file.read_bytes(), encoding="gzip")
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        host, length = self.headers["Host"], self.headers.get("Content-Length", "")
        key = self.headers.get("Geodb-Key", "").encode()
        if host not in self.server.hosts or self.headers["Origin"] not in (None, f"http://{host}"):
            self._refuse(HTTPStatus.FORBIDDEN, "Other sites cannot use this page.")
        elif not secrets.compare_digest(key, self.server.key.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that geodb map printed.")
        elif not (question := page.QUESTIONS.get(self.path.removeprefix("/api/"))):
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such question.")
        elif not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _LARGEST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "A request can hold at most 1 MB.")
        else:
            self._answer(question, self.rfile.read(int(length)))

    def _answer(self, question: Callable[..., Any], body: bytes) -> None:
        try:
            answer = question(self.server.db, **page.arguments(question, body))
        except GeodbError as error:
            ours = isinstance(error, ServerError)
            self._refuse(HTTPStatus.BAD_GATEWAY if ours else HTTPStatus.BAD_REQUEST, str(error))
            return
        if isinstance(answer, bytes):
            self._send(HTTPStatus.OK, "text/csv", answer)
            return
        if question is page.start:
            answer["basemap"] = self.server.basemap
        self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes, encoding: str = "identity") -> None:
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Encoding": encoding,
            "Content-Security-Policy": self.server.policy,
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "strict-origin",
            "Cache-Control": "no-store",
        }
        with suppress(ConnectionError):  # The page drops a question once the user has moved on.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each request would bury the address."""
