"""Dask workers train and score as one machine does."""

import socket
import sys

import pytest
from distributed import LocalCluster

import geodb
from geodb.distributed import cluster
from geodb.errors import ServerError, UnsupportedError
from geodb.store.client import Client
from geodb.store.estimation import corpus, scoring
from geodb.store.estimation.deployment import Deployment
from geodb.store.session import quiet
from geodb.training import runs
from tests.helpers import connect
from tests.production.checks import answers, assert_scored_afresh, stored_model


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as started:
        yield started


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(corpus, "PART", 900)
    monkeypatch.setattr(runs, "_BUCKET_KEYS", (20_000, 20_000))
    monkeypatch.setattr(scoring, "CHUNK", 200)


def test_two_workers_and_two_shards_equal_one_server(
    workers, trained_url, trained_template, clone, empty_template, cli
):
    on_cluster = ("--scheduler", workers.scheduler_address, "--db", trained_url, "--json")
    with clone(empty_template) as one, clone(empty_template) as two:
        geodb.create_shards([one, two], db=trained_url)
        assert cli("train", *on_cluster).json["model"]["id"] == 2
        assert stored_model(trained_url) == stored_model(one) == stored_model(trained_template)
        assert answers(trained_url) == answers(trained_template)
        with connect(trained_url) as db:
            db.execute("SET geodb.scoring = later")
            db.execute("UPDATE geodb.photo SET title = 'Rome' WHERE geom IS NULL AND id % 3 = 0")
        assert cli("score", *on_cluster).json == {"scored": 500}
        assert_scored_afresh(two)
    done = workers.scheduler.task_prefixes
    assert {"merged", "call"} <= done.keys()


def test_preparation_and_another_method(workers, trained_url, clone, trained_template):
    options = {"preset": "paper", "least_term_uses": 3, "require_tags": True}
    geodb.train("tfidf", options, scheduler=workers.scheduler_address, db=trained_url)
    with clone(trained_template) as single:
        geodb.train("tfidf", options, db=single)
        assert stored_model(trained_url) == stored_model(single)


def test_a_lost_worker_s_photos_are_read_again_unless_they_changed(workers, trained_url):
    with (
        Client(trained_url) as client,
        cluster.joined(workers.scheduler_address, quiet) as executor,
    ):
        documents = corpus.located_photos(
            client, Deployment(cluster=executor), None, quiet
        ).documents
        before = list(documents)
        executor.dask.restart_workers(list(executor.dask.nthreads())[:1])
        assert list(documents) == before
        client.query("UPDATE geodb.photo SET title = 'changed' WHERE id % 100 = 0")
        executor.dask.restart_workers(list(executor.dask.nthreads()))
        with pytest.raises(ServerError, match="changed since"):
            list(documents)


def test_a_cluster_that_cannot_be_used(workers, trained_url, monkeypatch, unused_port):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.3)
    with pytest.raises(ServerError, match="No Dask scheduler answers"):
        geodb.train(scheduler=f"tcp://127.0.0.1:{unused_port}", db=trained_url)
    with (
        LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0") as idle,
        pytest.raises(ServerError, match="no worker"),
    ):
        geodb.train(scheduler=idle.scheduler_address, db=trained_url)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UnsupportedError, match="needs Dask"):
        geodb.train(scheduler=workers.scheduler_address, db=trained_url)


def test_a_task_does_not_show_its_password():
    assert "secret" not in repr(cluster._Visit("postgresql://me:secret@host/photos", len))


@pytest.fixture
def unused_port():
    """One that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
