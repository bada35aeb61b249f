"""Short ways to say what many tests need."""

from contextlib import contextmanager

import numpy as np
import psycopg
import pytest

from geodb.gazetteer.outlines import outlines
from geodb.geometry import hulls, sphere
from geodb.text import fields
from geodb.training.corpus import Photos


def connect(url):
    return psycopg.connect(url, autocommit=True)


def spare_the_disk(url):
    """Only a power cut needs fsync, and waiting for it would take much of the tests' time."""
    with connect(url) as db:
        db.execute("ALTER SYSTEM SET fsync = off")
        db.execute("SELECT pg_reload_conf()")


def rows(db, sql, *values):
    return db.execute(sql, values or None).fetchall()


def value(db, sql, *values):
    """The one row of a query, or its one value."""
    (row,) = rows(db, sql, *values)
    return row[0] if len(row) == 1 else row


def add(db, tags, **columns):
    """Insert a photo and return its id."""
    names, marks = ", ".join(["tags", *columns]), ", ".join(["%s"] * (1 + len(columns)))
    insert = f"INSERT INTO geodb.photo ({names}) VALUES ({marks}) RETURNING id"
    return value(db, insert, tags, *columns.values())


@contextmanager
def refused(message, sqlstate="22023"):
    """The block fails with this SQLSTATE, a message that names the cause, and a hint."""
    with pytest.raises(psycopg.Error) as caught:
        yield
    assert message in caught.value.diag.message_primary
    assert caught.value.sqlstate == sqlstate
    assert caught.value.diag.message_hint


def copy_photos(db, frame, located=True):
    columns = ["ref", "owner", "tags", "title", "taken"]
    with db.cursor().copy(f"COPY geodb.photo ({', '.join(columns)}, geom) FROM STDIN") as copy:
        for *row, lon, lat in frame.select(*columns, "lon", "lat").iter_rows():
            copy.write_row([*row, f"SRID=4326;POINT({lon} {lat})" if located else None])


def load_boroughs(db):
    for about, outline in outlines("boroughs"):
        insert = "INSERT INTO geodb.place (name, geom) VALUES (%s, ST_Multi(%s::geometry))"
        db.execute(insert, [about["name"], outline.wkt])


def as_photos(frame):
    """A frame of photos as the methods take them."""
    documents = [fields.document(*text) for text in frame.select("tags", "title").iter_rows()]
    owner, day = (frame[c].rank("dense").cast(int).fill_null(-1) for c in ("owner", "taken"))
    return Photos(
        np.array(documents, object),
        frame["lon"].to_numpy().copy(),
        frame["lat"].to_numpy().copy(),
        owner.to_numpy().astype(np.int32),
        day.to_numpy().astype(np.int32),
        np.full(len(frame), -1, np.int16),
        np.zeros(len(frame), bool),
    )


def random_shapes(random, count):
    """Discs of every size, many near 180° and the poles: shapes, lon, lat and radius."""
    lon = np.where(random.random(count) < 0.3, 180, 0) + random.normal(0, 1, count) * 10.0 ** (
        random.uniform(-3, 2, count)
    )
    lon = (lon + 180) % 360 - 180
    lat = np.clip(random.normal(0, 50, count), -90, 90)
    radius_m, each = 10 ** random.uniform(1, 6.5, count), np.arange(count)
    shapes = hulls.around(lon, lat, each, each + 1, radius_m)
    shapes["centre"] = sphere.to_vectors(lon, lat)
    shapes["scatter"] = (radius_m / sphere.RADIUS_M) ** 2 / 2
    return shapes, lon, lat, radius_m
