"""Run by an earlier release, in the folder of the test's files, to fill its embedded server.

Everything is scored in this process, so that the release's server need not compile kernels too.
"""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import psycopg

import geodb
from geodb import sample
from geodb.api import demonstration

ITEMS = """
    CREATE TABLE items (id int PRIMARY KEY, words text, at geometry);
    CREATE TABLE more_items () INHERITS (items);
    INSERT INTO items VALUES (1, 'tokyo,japan', NULL), (2, 'paris', 'POINT(2.35 48.85)'),
                             (3, 'oslo', NULL), (4, 'lima', NULL);
    SELECT geodb.attach('items', tags => 'words', geom => 'at');
    SELECT geodb.accept(id, ST_Point(10.7, 59.9)) FROM geodb.photo
    WHERE (source, ref) = ('items', '3');
    UPDATE geodb.photo SET geom = 'POINT(-77 -12)' WHERE (source, ref) = ('items', '4');
    INSERT INTO more_items VALUES (5, 'rome', 'POINT(12 42)');
    CREATE TABLE notes (LIKE items INCLUDING ALL);
    INSERT INTO notes VALUES (1, 'nice', 'POINT(1 2)'), (2, 'bern', 'POINT(1 2)');
    SELECT geodb.attach('notes', tags => 'words', geom => 'at');
    UPDATE geodb.photo SET geom = 'POINT(7 8)' WHERE (source, ref) = ('notes', '2')"""
BY_HAND = """
    SELECT geodb.accept(id, ST_Point(5, 6)) FROM geodb.photo WHERE owner = 'accepted';
    UPDATE geodb.photo SET geom = 'POINT(7 8)' WHERE owner = 'edited'"""


def command(*words):
    return subprocess.check_output([sys.executable, "-m", "geodb", *words], text=True).strip()


MAIN = command("db", "url")


def execute(url, statements):
    with psycopg.connect(url, autocommit=True, options="-c geodb.scoring=later") as db:
        db.execute(statements)


def copy(name, template="geodb"):
    server = MAIN.replace("/geodb?", "/postgres?")
    execute(server, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    return MAIN.replace("/geodb?", f"/{name}?")


def fill_demos():
    demonstration._KNOWN, demonstration._UNKNOWN = 300, 50
    geodb.demo(db=copy("demo"))
    copy("demo_alone", "demo")
    mine = """INSERT INTO geodb.photo (ref, tags, geom)
              VALUES ('p1', '{snow}', NULL), ('p2', '{}', 'POINT(1 2)')"""
    execute(copy("demo_beside", "demo"), mine)


def fill_files():
    url = copy("files")
    for file in sorted(Path("misread").iterdir()):
        geodb.import_photos(file, db=url)
    execute(url, BY_HAND)
    shards = [copy("files_shard1"), copy("files_shard2")]
    geodb.create_shards(shards, db=copy("files_router", "files"))


def fill_main():
    shards = [copy("shard1"), copy("shard2")]
    known = sample.generate(1200, new_york=0.7)
    unknown = sample.generate(200, seed=1, new_york=0.7).drop("lat", "lon")
    photos = pl.concat([known, unknown], how="diagonal")
    photos.with_columns(pl.col("tags").list.join(",")).write_csv("photos.csv")
    geodb.load_places("boroughs.geojson", db=MAIN)
    geodb.import_photos("photos.csv", db=MAIN)
    geodb.accept(unknown["ref"][0], lat=40.7, lon=-74, db=MAIN)
    for method in ("levels", "tfidf", "bayes", "tree"):
        geodb.train(method, db=MAIN)
    command("find", "Manhattan", "--belief", "0.5", "--save", "downtown")
    geodb.create_shards(shards, db=copy("router"))
    execute(MAIN, ITEMS)
    geodb.score(db=MAIN)
    command("db", "backup", "backup.dump")


execute(MAIN, "ALTER SYSTEM SET fsync = off")
execute(MAIN, "SELECT pg_reload_conf()")
fill_demos()
fill_files()
fill_main()
Path("filled.json").write_text(json.dumps({"url": MAIN, "package": geodb.__file__}))
