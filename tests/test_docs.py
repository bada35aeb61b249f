"""The manual's examples run, its reference is current, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import shapely

import geodb
from geodb import sample
from geodb.gazetteer.outlines import outlines
from geodb.store.client import Client
from tests.helpers import connect, load_boroughs
from tools import reference

DOCS = reference.PATH.parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"```(sh|sql|python)\n(.*?)```", re.DOTALL)

# These install programs, need other machines, or never return. The commands among them are only
# parsed here, and run for real in tests/production, tests/web and docker/check.sh.
NOT_RUN = re.compile(
    r"git |make |pip |dask |python -m benchmarks|docker compose|CREATE EXTENSION|CREATE ROLE"
    r"|geodb (map|db (install|check|restore)|score --follow|shards create|\w+ --scheduler)"
)


@pytest.fixture(scope="module")
def collection(clone, empty_template):
    """A small database with what the examples name."""
    with clone(empty_template) as url:
        with connect(url) as db:
            load_boroughs(db)
            db.execute("CREATE TABLE items (id int, keywords text, name text, location geometry)")
        geodb.import_photos(sample.generate(40, seed=2, bulk=0), source="checked", db=url)
        geodb.import_photos(in_switzerland(), source="alps", db=url)
        geodb.run(photos(), db=url)
        yield url


def photos():
    known = sample.generate(1200, new_york=0.7)
    unknown = sample.generate(200, seed=1, new_york=0.7).drop("lat", "lon")
    return pl.concat([known, unknown], how="diagonal")


def in_switzerland():
    """A few owners with many photos each, as the paper's preset asks."""
    spot = pl.int_range(400) % 4
    return pl.select(
        owner=(pl.int_range(400) // 8).cast(pl.String),
        title=pl.format("peak{} view{}", spot, pl.int_range(400) % 8),
        lon=8 + spot / 10,
        lat=pl.lit(46.8),
    )


def write_files():
    for name, frame in (("photos", photos()), ("checked", sample.generate(100, seed=3))):
        frame.with_columns(pl.col("tags").list.join(",")).write_csv(f"{name}.csv")
    ward = Path("ward.geojson")
    ward.write_text(shapely.to_geojson(next(iter(outlines("boroughs")))[1]))
    subprocess.run(["ogr2ogr", "wards.gpkg", ward], check=True)


def run_line(line, cli):
    words = shlex.split(line, comments=True)
    if NOT_RUN.search(line):
        if "geodb" in words and words[0] != "git":
            assert cli(*words[words.index("geodb") + 1 :], "--help").status == 0, line
    elif words[0] == "geodb":
        outcome = cli(*words[1:])
        assert outcome.status == 0, f"{line}\n{outcome.err}"
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})


def run_statements(block, db):
    for statement in re.split(r";[^\n]*\n", block):
        if statement.strip() and not NOT_RUN.search(statement):
            cursor = db.execute(statement)
            assert not statement.startswith("SELECT") or cursor.fetchall(), statement


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run_and_every_query_has_an_answer(page, collection, clone, cli, monkeypatch):
    write_files()
    names = {"geodb": geodb}
    with clone(collection) as url, connect(url) as db:
        monkeypatch.setenv("GEODB_URL", url)
        for language, block in BLOCK.findall(page.read_text()):
            if language == "sql":
                run_statements(block, db)
            elif language == "python":
                exec(block, names)
            else:
                for line in block.replace("\\\n", " ").splitlines():
                    run_line(line, cli)


def test_the_sql_reference_is_current_and_complete(empty_url):
    with Client(empty_url) as client:
        page = reference.page(client)
    assert "\n  None" not in page
    assert reference.PATH.read_text() == page, "Run python -m tools.reference"


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name} links to {name}#{anchor}"
