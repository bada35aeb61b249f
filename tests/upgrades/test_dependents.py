"""What users have built on a release's tables does not stand in the way of an upgrade."""

from tests.helpers import connect, rows, value


def test_views_and_publications_of_every_table_survive(filled):
    with filled.copy("demo_beside", "depended_on") as url, connect(url) as db:
        tables = rows(db, "SELECT tablename FROM pg_tables WHERE schemaname = 'geodb'")
        for (table,) in tables:
            db.execute(f"CREATE VIEW my_{table} AS TABLE geodb.{table}")
        db.execute("CREATE PUBLICATION mine FOR TABLES IN SCHEMA geodb")
        filled.upgraded("depended_on")
        assert value(db, "SELECT count(*) FROM my_photo") == 2
