"""A real Dask scheduler and workers on loopback. The tests share them, and the last ones take them down."""

import json
import os
import signal
import socket
import sys

import dask
import pytest
from distributed import Client

from tests.flows.processes import Processes, eventually, slow
from tests.flows.tagged_workspace import MENTIONS, SECRET, tagged_workspace

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("dask")) as processes:
        yield processes


@pytest.fixture(scope="module")
def client(processes):
    file = processes.folder / "scheduler.json"
    processes.start("-m", "dask", "scheduler", "--port", 0, "--scheduler-file", file, *LOOPBACK)
    for _ in range(2):
        processes.start(
            "-m", "dask", "worker", "--scheduler-file", file, "--nthreads=1", "--no-nanny", *LOOPBACK
        )
    address = json.loads(eventually(lambda: file.exists() and file.read_text()))["address"]
    with Client(address, set_as_default=False, timeout=60) as client:
        client.wait_for_workers(2, timeout=300)
        yield client


@pytest.fixture
def flag(client):
    return f"--scheduler {client.scheduler.address}"


@pytest.fixture
def expected(user, tmp_path_factory):
    """The mentions that one thread found, with all documents in one shard."""
    return tagged_workspace(user, tmp_path_factory)


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def shard_notes(user, settings=""):
    user.write("medgloss-workspace/medgloss.toml", f"shard_characters = 400\n{settings}")
    user("ingest corpus notes.jsonl")


def test_threads_and_workers_find_the_same_mentions(user, expected, client, flag, processes):
    shard_notes(user, "workers = 2")
    user("annotate")
    assert user.sql(MENTIONS) == expected
    assert processes.traced("load") == []

    user(f"annotate --force {flag}")
    assert user.sql(MENTIONS) == expected
    assert user.sql("SELECT mentions_written FROM runs ORDER BY run_id DESC LIMIT 1") == [(len(expected),)]
    assert sorted(pid for pid, _ in processes.traced("load")) == sorted(client.run(os.getpid).values())

    assert "annotate_shard" in processes.output(), "the workers report their own task runs"


def test_workers_that_cannot_reach_prefect_still_work(user, expected, client, closed_port, processes):
    shard_notes(user, f"scheduler = '{client.scheduler.address}'")
    client.run(lambda url: os.environ.update(http_proxy=url, no_proxy=""), f"http://127.0.0.1:{closed_port}")
    try:
        assert "Preprocessed 30 documents" in user("preprocess")
    finally:
        client.run(lambda: os.environ.pop("http_proxy"))
    assert all(client.run(lambda: "medgloss.preprocess.tokens" in sys.modules).values())
    assert "preprocess_shard" not in processes.output()
    assert user.sql("SELECT count(DISTINCT doc_id) FROM tokens") == [(30,)]


def test_a_crash_on_a_worker_shows_no_text(user, expected, client, flag, processes):
    def crash(crashing):
        from medgloss.storage import tables

        real = getattr(tables.write, "real", tables.write)
        tables.write = (lambda frame, *_: int(str(frame.rows()) + SECRET)) if crashing else real
        tables.write.real = real

    shard_notes(user)
    client.run(crash, True)
    try:
        message = user.fails(f"annotate {flag}")
    finally:
        client.run(crash, False)
    assert "Unexpected ValueError" in message and "Unexpected ValueError" in processes.output()
    assert SECRET not in message + processes.output() + "".join(user.capture.readouterr())


def test_an_unfit_cluster_is_refused_before_any_work(user, expected, client, flag, closed_port, monkeypatch):
    from medgloss.tasks import worker

    shard_notes(user)
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        for address in (f"tcp://127.0.0.1:{closed_port}", "127.0.0.1"):
            assert f"Cannot reach a Dask scheduler at {address}" in user.fails(
                f"annotate --scheduler {address}"
            )
    with monkeypatch.context() as patch:
        patch.setattr(worker, "VERSION", "0.0.1")
        assert "and this is 0.0.1" in user.fails(f"annotate {flag}")
    with monkeypatch.context() as patch:
        patch.setattr(worker, "gpu", lambda device: "one GPU")
        assert "share a GPU" in user.fails(f"annotate {flag}")
    with monkeypatch.context() as patch:
        site = worker.Site.__init__
        patch.setattr(
            worker.Site, "__init__", lambda own, root, token, v: site(own, root, token / "unseen", v)
        )
        assert "cannot write to the workspace" in user.fails(f"annotate {flag}")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "prefect_dask", None)
        assert "medgloss[dask]" in user.fails(f"annotate {flag}")
    client.run(lambda: sys.modules.update({"medgloss.tasks.worker": None}))
    try:
        assert "lacks this medgloss" in user.fails(f"annotate {flag}")
    finally:
        client.run(lambda: bool(sys.modules.pop("medgloss.tasks.worker")))
    assert user.sql(MENTIONS) == []


def test_a_killed_worker_loses_nothing(user, expected, client, flag):
    def die_while_writing():
        from medgloss.storage import tables

        write = tables.write
        tables.write = lambda *arguments: (write(*arguments), os.kill(os.getpid(), signal.SIGKILL))

    shard_notes(user)
    client.run(die_while_writing, workers=list(client.nthreads())[:1])
    user(f"annotate {flag}")
    assert len(client.nthreads()) == 1
    assert user.sql(MENTIONS) == expected


@slow
def test_a_cluster_that_dies_fails_the_run_and_keeps_what_was_done(
    user, expected, client, flag, processes, monkeypatch
):
    from medgloss.storage.writer import Writer

    scheduler, *workers = processes.started
    commit_shard = Writer.commit_shard

    def commit_and_kill(*arguments):
        commit_shard(*arguments)
        for process in workers:
            process.kill()

    shard_notes(user)
    with monkeypatch.context() as patch:
        patch.setattr("medgloss.tasks.cluster._PATIENCE_S", 0.5)
        patch.setattr(Writer, "commit_shard", commit_and_kill)
        assert "has had no workers" in user.fails(f"annotate {flag}")
    assert 0 < len(user.sql(MENTIONS)) < len(expected)

    client.close()
    with monkeypatch.context() as patch, dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
        wait = Client.wait_for_workers
        patch.setattr(
            Client, "wait_for_workers", lambda *given, **named: (scheduler.kill(), wait(*given, **named))
        )
        assert "went away" in user.fails(f"annotate {flag}")
    user("annotate")
    assert user.sql(MENTIONS) == expected


def test_nothing_was_aimed_beyond_loopback(client, processes):
    assert {pid for pid, _ in processes.traced("loopback")} == {each.pid for each in processes.started}
    assert processes.traced("outside") == []
