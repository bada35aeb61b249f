import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from geodb.api import demonstration
from tests.helpers import add, connect, rows, value

PHOTOS = 'id,tags,lat,lon\n1,"tokyo,japan",,\n2,qqzzxx,,\n3,paris,48.85,2.35\n'


def test_run_places_summarises_and_exports(cli, empty_url):
    Path("mine.csv").write_text(PHOTOS + "4,oslo,123,2\n")
    done = cli("run", "mine.csv", "-o", "out.csv", "--db", empty_url)
    assert done.status == 3
    assert "mine: 3 added" in done.out and "Placed 1 of 2 photos" in done.out
    assert "outside -90 to 90 (mine.csv, line 5)" in done.err
    assert "oslo" in Path("mine.rejects.csv").read_text()
    assert pl.read_csv("out.csv")["located"].to_list() == ["estimated", "unplaced", "known"]


def test_the_demo_repeats_in_a_database_of_its_own(cli, clone, monkeypatch):
    monkeypatch.setattr(demonstration, "_KNOWN", 6000)
    assert "geodb demo first" in cli("find", "Italy", "--db", "demo").err
    first = cli("demo", "--json")
    assert "generated" in first.err
    right = [photo["right"] for photo in first.json["found"]]
    assert sum(right) >= 0.9 * len(right) > 0
    with connect(cli("db", "url").out.strip()) as own:
        assert not rows(own, "SELECT 1 FROM geodb.photo WHERE source LIKE 'demo%'")
        assert not rows(own, "SELECT 1 FROM geodb.place WHERE name = 'Manhattan'")

    again = cli("demo")
    assert f"0.9 or more: {len(right):,} photos" in again.out.splitlines()[-2]
    assert again.out.endswith("geodb map --db demo\n")
    query = next(line for line in again.out.splitlines() if line.startswith("SELECT"))
    with connect(cli("db", "url", "--db", "demo").out.strip()) as db:
        assert len(rows(db, query)) == len(right)
    assert len(cli("find", "Manhattan", "--estimated", "--json", "--db", "demo").json) == len(right)


def test_on_a_named_server_the_demo_stays_beside_the_database(cli, empty_url, empty, monkeypatch):
    monkeypatch.setattr(demonstration, "_KNOWN", 300)
    monkeypatch.setenv("GEODB_URL", empty_url.replace("postgres@", "postgres:sesame@"))
    name = f"{empty.info.dbname}_demo"
    empty.execute(f"CREATE DATABASE {name}")
    assert "is not the demo's" in cli("demo").err
    empty.execute(f"DROP DATABASE {name}")
    assert "may not create" in cli("demo", "--db", f"{empty_url}&options=-crole%3Dgeodb_admin").err

    there = cli("demo", "--json").json["db"]
    assert name in there and "sesame" not in there
    assert cli("find", "Manhattan", "--db", there, "--json").json
    assert value(empty, "SELECT count(*) FROM geodb.photo") == 0
    empty.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_locate_needs_no_training_and_guesses_nothing(cli, empty_url):
    done = cli("--db", empty_url, "locate", "tokyo", "qqzzxx", "--title", "In Japan")
    assert "no model yet" in done.err
    assert "Japan" in done.out.splitlines()[0] and "Ignored (unknown): qqzzxx" in done.out
    areas = [
        r["area_km2"] for r in cli("--db", empty_url, "--json", "locate", "japan").json["regions"]
    ]
    assert len(areas) == 4 and areas == sorted(areas) and areas[2] > 50_000
    assert cli("locate", "qqzzxx", "--db", empty_url).out.startswith("No evidence")


def test_models_are_trained_switched_and_dropped(cli, empty_url, monkeypatch):
    monkeypatch.setenv("GEODB_URL", empty_url)
    cli("train")
    model = cli("train", "--option", "seed=7", "--ignore", "a,b", "--json").json["model"]
    assert (model["options"]["seed"], model["options"]["ignore"]) == (7, ["a", "b"])
    assert "is the current one" in cli("models", "drop", 2).err
    assert cli("models", "use", 1).status == cli("models", "drop", 2).status == 0
    assert [(m["id"], m["current"]) for m in cli("models", "list", "--json").json] == [(1, True)]


def test_pending_photos_are_warned_of_until_scored(cli, trained_url, trained, monkeypatch):
    monkeypatch.setenv("GEODB_URL", trained_url)
    trained.execute("SET geodb.scoring = later")
    add(trained, ["tokyo"], ref="new")
    assert "not scored yet" in cli("find", "Japan").err
    assert cli("db", "check").status == 1
    assert cli("score", "--json").json == {"scored": 1}
    assert cli("db", "check").status == 0
    assert cli("accept", "new", "-33.86,151.2").status == 0
    assert "new" in cli("find", "--near", "-33.86,151.2", "--radius", "0.1km").out


def test_text_cannot_steer_the_terminal(cli, empty_url, empty):
    add(empty, ["[red]a[/]", "\x1b]0;b\x07\r"], geom="SRID=4326;POINT(12.5 42)")
    shown = cli("find", "Italy", "--db", empty_url).out
    assert "[red]a[/]" in shown and not {"\x1b", "\x07", "\r"} & set(shown)


def test_a_password_is_never_printed(cli, empty_url):
    url = empty_url.replace("postgres@", "postgres:sesame@")
    printed = cli("db", "--db", url, "url").out
    assert "sesame" not in printed and cli("db", "check", "--db", printed.strip()).status == 0
    for arguments in [("score", "--db", url + "&x"), ("import", url), ("score", url), (url,)]:
        done = cli(*arguments)
        assert done.status and "sesame" not in done.out + done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("import absent.csv", "no file absent.csv"),
        ("run absent.csv --method three", "Did you mean 'tree'"),
        ("run absent.csv -o out.txt", "Cannot tell a format"),
        ("train --option mu", "has no value"),
        ("find Italy --belief 90", "from 0 to 1"),
        ("find Italy --belief 0.5 --probability 0.5", "Give one"),
        ("find --near 1,2", "--near with --radius"),
        ("find --near 100,2 --radius 1", "not a point"),
        ("find Italy --source none", "No photo has the source"),
        ("find \udcff", "not valid text"),
        ("export --xmp", "--max-radius"),
        ("places load absent.gpkg", "absent.gpkg"),
        ("db stop", "only its embedded server"),
    ],
)
def test_bad_input_names_its_cause(cli, plain_url, arguments, message):
    done = cli("--db", plain_url, *arguments.split())
    assert (done.status, done.out) == (1, "") and message in done.err


def test_help_imports_nothing_heavy():
    code = (
        "import sys, geodb.cli; print(*{'numpy', 'polars', 'psycopg', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_closed_pipe_is_no_error(plain_url):
    command = [sys.executable, "-m", "geodb", "export", "-", "--db", plain_url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"photo_id" in process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
