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


@pytest.mark.parametrize("emptying", ["TRUNCATE", "DELETE FROM"])
def test_locations_set_by_hand_outlast_edits_and_reloading(items, emptying):
    located = "SELECT ST_AsText(geom), accepted FROM geodb.photo ORDER BY ref"
    by_hand = [("POINT(5 6)", True), ("POINT(7 8)", False)]
    items.execute("""
        GRANT ALL ON "My items" TO geodb_writer; SET ROLE geodb_writer;
        SELECT geodb.accept(id, ST_Point(5, 6)) FROM geodb.photo WHERE ref = '1';
        UPDATE geodb.photo SET geom = 'POINT(7 8)' WHERE ref = '2';
        UPDATE "My items" SET at = ST_Point(1, 1), name = name || ' more';
        CREATE TEMPORARY TABLE saved AS TABLE "My items\"""")
    assert rows(items, located) == by_hand
    items.execute(f'{emptying} "My items"')
    assert not rows(items, located)
    items.execute('INSERT INTO "My items" TABLE saved')
    assert rows(items, located) == by_hand
    assert not rows(items, "TABLE geodb.unmatched_location")

    warnings = warnings_of(items)
    items.execute(f"""{emptying} "My items"; INSERT INTO "My items" VALUES (1, 'lima', 'Beach')""")
    assert rows(items, located) == [(None, False)]
    assert len(warnings) == 1 and "placed by hand: '1'" in warnings[0]
    assert len(rows(items, "TABLE geodb.unmatched_location")) == 2


def warnings_of(db):
    said = []
    db.add_notice_handler(lambda notice: said.append(notice.message_primary))
    return said


FAMILY = """
    CREATE TABLE parent (id int PRIMARY KEY, words text);
    CREATE TABLE child (more int) INHERITS (parent);
    INSERT INTO child VALUES (1, 'one');
    SELECT geodb.attach('parent', tags => 'words')"""


def test_photos_follow_the_children_of_an_attached_table(empty):
    empty.execute(FAMILY)
    for statement in [
        "INSERT INTO child VALUES (2, 'two'); INSERT INTO parent VALUES (3, 'three')",
        "UPDATE child SET words = words || 's'",
        "UPDATE parent SET id = id + 10",
        "CREATE TABLE grandchild () INHERITS (child); INSERT INTO grandchild VALUES (4, 'four')",
        "CREATE TABLE adopted (LIKE parent); INSERT INTO adopted VALUES (5, 'five')",
        "ALTER TABLE adopted INHERIT parent",
        "DELETE FROM child WHERE id = 11",
        "TRUNCATE ONLY child",
        "TRUNCATE ONLY parent",
        "ALTER TABLE adopted NO INHERIT parent",
        "INSERT INTO adopted VALUES (6, 'six')",
        "TRUNCATE adopted; INSERT INTO child VALUES (7, 'seven')",
        "DROP TABLE grandchild",
    ]:
        empty.execute(statement)
        expected = rows(empty, "SELECT id::text, ARRAY[words], NULL FROM parent ORDER BY 1")
        assert rows(empty, PHOTOS) == expected != [], statement
    with refused("'7', like another's", "23505"):
        empty.execute("INSERT INTO parent VALUES (7, 'again')")
    with refused("child is not attached", "55000"):
        empty.execute("SELECT geodb.detach('child')")
    empty.execute("SELECT geodb.detach('parent'), geodb.detach('adopted')")
    assert not rows(empty, "SELECT 1 FROM pg_trigger WHERE starts_with(tgname, 'geodb_')")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT geodb.attach('child', 'id', 'words')", "through its parent parent"),
        ("CREATE TEMPORARY TABLE t () INHERITS (parent)", "foreign or temporary"),
        ("CREATE TABLE t (); ALTER TABLE child INHERIT t", "through its parent t"),
        ("CREATE TABLE t (); CREATE TABLE u () INHERITS (t, child)", "through its parent t"),
    ],
)
def test_a_child_that_cannot_be_followed_is_refused(empty, statement, message):
    empty.execute(FAMILY)
    with refused(message, "42809"):
        empty.execute(statement)


def test_without_a_superuser_a_new_child_is_warned_of_until_attached(empty):
    empty.execute(f"GRANT CREATE ON SCHEMA public TO geodb_writer; SET ROLE geodb_writer; {FAMILY}")
    warnings = warnings_of(empty)
    empty.execute("""
        CREATE TABLE late () INHERITS (parent); INSERT INTO late VALUES (2, 'two');
        INSERT INTO child VALUES (3, 'three')""")
    assert len(warnings) == 1 and "children of parent have changed" in warnings[0]
    empty.execute(
        "SELECT geodb.attach('parent', tags => 'words'); INSERT INTO late VALUES (4, 'x')"
    )
    assert (len(rows(empty, PHOTOS)), len(warnings)) == (4, 1)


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
