import shutil
import tempfile
from pathlib import Path

import pytest

from geodb import sample
from tests.helpers import connect, copy_photos, load_boroughs
from tests.production.debian import Debian, missing

SETUP_SQL = Path(__file__).parents[2] / "docker" / "setup.sql"


@pytest.fixture(scope="session")
def open_folder():
    """A folder that a server's account can enter, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp(prefix="geodb-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def debian(open_folder, trained_template):
    """Debian's PostgreSQL 15. It starts once the client has compiled kernels for it to borrow."""
    if reason := missing():
        pytest.skip(reason)
    with Debian(open_folder / "debian").running() as server:
        yield server


@pytest.fixture(scope="session")
def debian_template(debian, truth):
    """The photos of `trained_template`, installed and trained by SQL alone."""
    url = debian.create("trained")
    debian.run("psql", "-X", "-v", "ON_ERROR_STOP=1", url, input=SETUP_SQL.read_bytes())
    with connect(url) as db:
        load_boroughs(db)
        copy_photos(db, sample.generate(6000, seed=0, new_york=0.5))
        copy_photos(db, truth, located=False)
        db.execute("CALL geodb.train()")
    return "trained"


@pytest.fixture
def debian_url(debian, debian_template):
    return debian.create(template=debian_template)
