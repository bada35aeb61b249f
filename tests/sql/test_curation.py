import pytest

from tests.helpers import add, refused, rows, value

ATTACH = (
    """SELECT geodb.attach('"My items"', tags => 'key "words"', title => 'name', geom => 'at')"""
)
PHOTOS = "SELECT ref, tags, title FROM geodb.photo ORDER BY ref"


@pytest.fixture
def items(empty):
    empty.execute('''
        CREATE TABLE "My items" (id int PRIMARY KEY, "key ""words""" text, name text, at geometry);
        INSERT INTO "My items" VALUES (1, 'Central Park; snow', 'One', NULL),
            (2, NULL, 'Two', ST_Transform(ST_Point(2, 48, 4326), 3857))''')
    assert value(empty, ATTACH) == 2
    return empty


def test_accepting_replaces_the_estimate_in_any_srid(trained):
    photo = add(trained, ["tokyo"])
    trained.execute("SELECT geodb.accept(%s, ST_Transform(ST_Point(2, 48, 4326), 3857))", [photo])
    stored = "SELECT ST_AsText(geom, 6), accepted FROM geodb.photo WHERE id = %s"
    assert value(trained, stored, photo) == ("POINT(2 48)", True)
    assert not rows(trained, "SELECT 1 FROM geodb.estimate WHERE photo_id = %s", photo)
    with refused("no photo with id -1"):
        trained.execute("SELECT geodb.accept(-1, ST_Point(2, 48))")
    with refused("NULL", "22004"):
        trained.execute("SELECT geodb.accept(%s, NULL)", [photo])


def test_photos_follow_an_attached_table(items):
    assert rows(items, PHOTOS) == [("1", ["Central Park", "snow"], "One"), ("2", [], "Two")]
    assert (
        value(items, "SELECT ST_AsText(geom, 6) FROM geodb.photo WHERE ref = '2'") == "POINT(2 48)"
    )
    items.execute("""
        INSERT INTO "My items" VALUES (3, '{a,"b, c"}', NULL, ST_Point(0, 0));
        UPDATE "My items" SET id = 4, name = 'Four' WHERE id = 2;
        DELETE FROM "My items" WHERE id = 1""")
    assert rows(items, PHOTOS) == [("3", ["a", "b, c"], None), ("4", [], "Four")]
    assert value(items, "SELECT geom FROM geodb.photo WHERE ref = '3'") is None
    add(items, ["other"], ref="x")
    items.execute('TRUNCATE "My items"')
    assert rows(items, PHOTOS) == [("x", ["other"], None)]


def test_a_detached_table_catches_up_and_keeps_accepted_locations(items):
    items.execute("""
        SELECT geodb.accept(id, ST_Point(5, 6)) FROM geodb.photo WHERE ref = '1';
        SELECT geodb.detach('"My items"');
        DELETE FROM "My items" WHERE id = 2; UPDATE "My items" SET name = 'New'""")
    assert [title for *_, title in rows(items, PHOTOS)] == ["One", "Two"]
    assert value(items, ATTACH) == 1
    assert value(items, "SELECT title, ST_AsText(geom) FROM geodb.photo") == ("New", "POINT(5 6)")
    items.execute("""SELECT geodb.detach('"My items"', keep_photos => false)""")
    assert not rows(items, PHOTOS)


def test_rows_of_an_attached_table_are_scored(trained):
    trained.execute("""
        CREATE TABLE item (code text, words varchar[]);
        SELECT geodb.attach('item', ref => 'code', tags => 'words');
        INSERT INTO item VALUES ('t', '{tokyo,japan}')""")
    lon = value(trained, "SELECT ST_X(geom) FROM geodb.estimate WHERE source = 'item'")
    assert lon == pytest.approx(139.7, abs=1)
    with refused("'t', like another's", "23505"):
        trained.execute("INSERT INTO item VALUES ('t', '{rome}')")
    with refused("is NULL", "23505"):
        trained.execute("INSERT INTO item VALUES (NULL, '{rome}')")


@pytest.mark.parametrize(
    ("arguments", "message", "sqlstate"),
    [
        ("'item', tags => 'nope'", "no column 'nope'", "42703"),
        ("'item', tags => 'words', geom => 'words'", "has the type text", "42804"),
        ("'item'", "No column of text", "22023"),
        ("'item', tags => 'words', source => 'default'", "holds other photos", "22023"),
        ("'geodb.photo', tags => 'tags'", "not a plain table", "42809"),
    ],
)
def test_attach_refuses(empty, arguments, message, sqlstate):
    empty.execute("CREATE TABLE item (id int PRIMARY KEY, words text)")
    add(empty, ["mine"])
    with refused(message, sqlstate):
        empty.execute(f"SELECT geodb.attach({arguments})")
