"""What an earlier release stored opens whole: from its data folder, a backup, or a router."""

from contextlib import ExitStack
from typing import NamedTuple

import pytest

import geodb
from tests.helpers import add, connect, rows, value
from tests.upgrades.contents import Contents, catalog, contents


class Opened(NamedTuple):
    url: str
    before: Contents
    after: Contents


@pytest.fixture(scope="module", params=["folder", "backup", "router"])
def opened(request, filled):
    if request.param == "router":
        url = filled.upgraded("router")
        yield Opened(url, filled.before["router"], contents(url))
        return
    # Any command upgrades the embedded database.
    restore = ["db", "restore", filled.folder / "backup.dump"]
    filled.command(*restore if request.param == "backup" else ["models", "list"])
    with filled.copy("geodb", f"from_{request.param}") as url:
        yield Opened(url, filled.before["geodb"], contents(url))


def test_every_row_is_still_there(opened, filled):
    for table, stored in opened.before.rows.items():
        # The upgrade catches up with a row that was written to an attached table's child.
        after = [row for row in opened.after.rows[table] if row in stored or "items" not in row]
        assert stored and after == stored, table
    filled.command("db", "check", "--db", opened.url)


def test_searches_answer_as_before(opened):
    for search, before in opened.before.found.items():
        after = opened.after.found[search]
        both = before.keys() & after.keys()
        assert len(both) >= max(5, 0.9 * len(before.keys() | after.keys())), search
        assert sum(abs(before[photo] - after[photo]) for photo in both) < 0.03 * len(both), search


def test_upgrading_equals_installing_afresh(opened, filled, clone, empty_template):
    with ExitStack() as stack:
        fresh = stack.enter_context(clone(empty_template))
        geodb.train(db=fresh)
        filled.command("find", "Italy", "--save", "downtown", "--db", fresh)
        with connect(fresh) as db:
            db.execute("CALL geodb.setup()")  # Its grants now cover the layer, as an upgrade's do.
        if geodb.list_shards(db=opened.url):
            shards = [stack.enter_context(clone(empty_template)) for _ in range(2)]
            geodb.create_shards(shards, db=fresh)
            # This view names the shard's own router.
            differing = catalog(filled.database("shard1")) ^ catalog(shards[0])
            assert {line.split()[1] for line in differing} == {"geodb._status"}, differing
        assert not sorted(catalog(opened.url) ^ catalog(fresh))


def test_each_model_can_be_made_current_and_scores_a_new_photo(opened):
    models = geodb.list_models(db=opened.url)
    assert [model.method for model in models] == ["levels", "tfidf", "bayes", "tree"]
    with connect(opened.url) as db:
        # The current one first, as the upgrade left it.
        for model in reversed(models):
            geodb.use_model(model.id, db=opened.url)
            photo = add(db, ["centralpark", "manhattan", "nyc"])
            estimate = (
                "SELECT model_id, ST_X(geom), ST_Y(geom) FROM geodb.estimate WHERE photo_id = %s"
            )
            assert value(db, estimate, photo) == pytest.approx((model.id, -73.97, 40.78), abs=0.3)
    # Converted to today's format, a model says what it said.
    geodb.use_model(models[-1].id, db=opened.url)
    pairs = list(zip(opened.before.radii, contents(opened.url).radii, strict=True))
    same = sum((now or 0) == pytest.approx(then or 0, rel=0.01) for then, now in pairs)
    assert same >= 0.98 * len(pairs) > 100


@pytest.mark.parametrize("opened", ["folder", "backup"], indirect=True)
def test_an_attached_table_is_still_followed(opened):
    photos = (
        "SELECT ref, tags[1], ST_AsText(geom) FROM geodb.photo WHERE source = 'items' ORDER BY 1"
    )
    with connect(opened.url) as db:
        db.execute("""
            DELETE FROM items WHERE id = 1;
            UPDATE items SET at = 'POINT(2.3 48.8)' WHERE id < 5;
            INSERT INTO more_items VALUES (6, 'bergen')""")
        assert rows(db, photos) == [
            ("2", "paris", "POINT(2.3 48.8)"),
            ("3", "oslo", "POINT(10.7 59.9)"),
            ("4", "lima", "POINT(-77 -12)"),
            ("5", "rome", "POINT(12 42)"),
            ("6", "bergen", None),
        ]
        db.execute("UPDATE notes SET at = 'POINT(3 4)', words = words || ',more'")
        assert rows(db, photos.replace("items", "notes")) == [
            ("1", "nice", "POINT(3 4)"),
            ("2", "bern", "POINT(7 8)"),
        ]


@pytest.mark.parametrize(
    ("name", "refs", "boroughs"), [("demo_alone", [], 0), ("demo_beside", ["p1", "p2"], 5)]
)
def test_the_demo_leaves_a_database_that_is_not_its_own(filled, name, refs, boroughs):
    left = """SELECT ARRAY(SELECT ref FROM geodb.photo ORDER BY 1),
                     (SELECT count(*) FROM geodb.place),
                     EXISTS (SELECT FROM geodb.model) OR EXISTS (SELECT FROM geodb.photo_mass)"""
    with connect(filled.upgraded(name)) as db:
        assert value(db, left) == (refs, boroughs, False)


def test_the_demo_stays_in_its_own(filled):
    filled.command("find", "Manhattan", "--db", "demo")
    assert geodb.estimates(db=filled.database("demo")).height == 50
