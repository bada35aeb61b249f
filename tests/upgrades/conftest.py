"""Each release fills one embedded server, which today's code then opens."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from geodb.cli import main
from tests.helpers import connect, load_boroughs, rows
from tests.upgrades import misread, releases
from tests.upgrades.contents import Contents, contents

_BOROUGHS = """SELECT json_build_object('type', 'Feature', 'geometry', geom::json,
                   'properties', json_build_object('name', name)) FROM geodb.place"""


@dataclass(frozen=True)
class Filled:
    """`before` is what the release itself found in its databases `geodb` and `router`."""

    folder: Path
    url: str
    before: dict[str, Contents]

    def command(self, *words):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setenv("GEODB_HOME", str(self.folder / "home"))
            main([str(word) for word in words])
        assert ended.value.code == 0

    def database(self, name):
        return make_conninfo(self.url, dbname=name)

    def upgraded(self, name):
        self.command("db", "upgrade", "--db", self.database(name))
        return self.database(name)

    @contextmanager
    def copy(self, template, name):
        with connect(self.database("postgres")) as server:
            server.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
            yield self.database(name)
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="package", params=releases.RELEASES)
def filled(request, tmp_path_factory, clone, empty_template):
    folder = tmp_path_factory.mktemp("release")
    misread.write(folder / "misread")
    with clone(empty_template) as scratch, connect(scratch) as db:
        load_boroughs(db)
        features = [feature for (feature,) in rows(db, _BOROUGHS)]
    collection = {"type": "FeatureCollection", "features": features}
    (folder / "boroughs.geojson").write_text(json.dumps(collection))
    try:
        url = releases.fill(request.param, folder)
        before = {name: contents(make_conninfo(url, dbname=name)) for name in ("geodb", "router")}
    finally:
        releases.run(request.param, folder, "-m", "geodb", "db", "stop")
    server = Filled(folder, url, before)
    try:
        server.command("db", "start")
        yield server
    finally:
        server.command("db", "stop")
