"""What must still work after the geodb package is replaced by another version."""

import pytest

from geodb.api import connection, layers
from geodb.errors import NotReadyError
from geodb.install import database, embedded
from geodb.store.server import extension
from tests.helpers import connect, value


def test_a_program_that_outlives_its_package_prepares_no_server(tmp_path, monkeypatch):
    extension.version()
    monkeypatch.setattr(extension, "version_on_disk", lambda: "9.0.0+later")
    with pytest.raises(NotReadyError, match="replaced"):
        database.prepare_server(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_demo_is_kept_as_the_embedded_database_is(empty_template):
    with connect(empty_template) as template:
        name = template.info.dbname
    with connect(embedded.start()) as server:
        server.execute("DROP DATABASE IF EXISTS demo (FORCE)")
        server.execute(f"CREATE DATABASE demo TEMPLATE {name} STRATEGY file_copy")
        try:
            with connect(connection.address("demo")[0]) as demo:
                demo.execute("""
                    CREATE OR REPLACE FUNCTION geodb.version() RETURNS text RETURN '0.0.1';
                    UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'geodb'""")
            with connect(connection.address("demo")[0]) as demo:
                assert value(demo, "SELECT geodb.version()") == extension.version()
            assert layers.desktop_address(db="demo")["user"] == "geodb_desktop"
        finally:
            server.execute("DROP DATABASE demo (FORCE)")
