import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from geodb.install import embedded
from geodb.install.embedded import account

# Everything is loaded first, because this Python and this checkout may be closed to others.
AS_ORDINARY_USER = """
import os, psycopg
from geodb.install import embedded
from geodb.install.embedded import package

files = package.package_files()
package.package_files = lambda: files
os.setgroups([]); os.setgid(65534); os.setuid(65534)
try:
    with psycopg.connect(embedded.start()) as connection:
        connection.execute("CREATE EXTENSION plpython3u")
        connection.execute("DO LANGUAGE plpython3u 'import geodb.errors'")
        print(connection.execute("SHOW data_directory").fetchone()[0])
finally:
    print(embedded.stop())
"""


@pytest.mark.skipif(not account.is_root(), reason="the other tests run as an ordinary user")
def test_an_ordinary_user_runs_a_server():
    embedded.program("postgres")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name).resolve()
        os.chown(folder, 65534, 65534)
        (folder / "programs").symlink_to(embedded.cache() / "programs")
        result = subprocess.run(
            [sys.executable, "-c", AS_ORDINARY_USER],
            env=os.environ | {"GEODB_HOME": str(folder / "my home"), "GEODB_CACHE": str(folder)},
            capture_output=True,
            text=True,
        )
    expected = [f"{folder}/my home/geodb-server/data", "True"]
    assert result.stdout.splitlines() == expected, result.stderr
