"""The map and the demo, behind PgBouncer in transaction mode."""

import psycopg
import pytest

import geodb
from geodb.api import demonstration, page
from geodb.store.client import Client
from tests.production.test_pooler import pooled, pytestmark, sessions

__all__ = ["pytestmark"]


def test_the_map_only_reads_and_leaves_nothing_behind(debian, debian_url):
    with pooled(debian, debian_url, 2) as url:
        clean = sessions(url, 2)
        for address in map(page.read_only, (url, debian_url)):
            assert page.start(address)["photos"] > 0
            assert page.locate(address, "paris")["regions"]
            found = page.find(address, "Manhattan", "belief", 0.9, False)
            assert page.photo(address, found["hits"][0]["id"])["place"]
            listed = page.download(address, "Manhattan", "belief", 0.9, False)
            assert len(listed.splitlines()) == found["total"] + 1
            with Client(address) as client:
                with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                    client.query("DELETE FROM geodb.photo")
                with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), client.transaction():
                    client.query("DELETE FROM geodb.photo")
        assert sessions(url, 2) == clean


def test_the_demo_gets_a_database_behind_the_same_pooler(debian, monkeypatch):
    monkeypatch.setattr(demonstration, "_KNOWN", 300)
    monkeypatch.setattr(demonstration, "_UNKNOWN", 50)
    with pooled(debian, debian.create(), 2) as url:
        there = geodb.demo(db=url).db
        assert "6432" in there and geodb.estimates(db=there).height >= 50
