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
        assert stored and opened.after.rows[table] == stored, table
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


@pytest.mark.parametrize("opened", ["folder", "backup"], indirect=True)
def test_an_attached_table_is_still_followed(opened):
    photos = (
        "SELECT ref, tags[1], ST_AsText(geom) FROM geodb.photo WHERE source = 'items' ORDER BY 1"
    )
    with connect(opened.url) as db:
        db.execute("""
            DELETE FROM items WHERE id = 1;
            UPDATE items SET at = 'POINT(2.3 48.8)' WHERE id = 2;
            INSERT INTO items VALUES (6, 'bergen')""")
        assert rows(db, photos) == [
            ("2", "paris", "POINT(2.3 48.8)"),
            ("3", "oslo", "POINT(10.7 59.9)"),
            ("4", "lima", "POINT(-77 -12)"),
            ("6", "bergen", None),
        ]
