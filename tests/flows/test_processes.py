"""Worker processes give what threads give. The tests lower the sizes at which they start."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest

from benchmarks.storage_runs import contents, note
from medgloss.errors import MedglossError, TransientError
from medgloss.tasks.processes import in_processes
from tests.flows.processes import eventually

REJECTS = "SELECT file, place, reason FROM rejects"
SETTINGS = "workers = 2\nshard_characters = 500"


@pytest.fixture
def use_processes(monkeypatch):
    """Call it to turn processes on. It gives the names of the functions that they have run."""
    names = set()

    def spy(work, count):
        names.add(work.__name__)
        return in_processes(work, count)

    def turn_on():
        monkeypatch.setattr("medgloss.tasks.processes.in_processes", spy)
        for flow in ("annotate", "preprocess"):
            monkeypatch.setattr(f"medgloss.flows.{flow}._THREADS_UP_TO", 0)
        monkeypatch.setattr("medgloss.readers.documents.read._GROUP_BYTES", 20_000)
        return names

    return turn_on


def write_folder(user):
    rng = random.Random(0)
    for number in range(30):
        user.write(f"notes/{number}.txt", note(rng, number)["text"])
    user.write("notes/7b.jsonl", [note(rng, 100), {"id": "empty", "text": ""}, note(rng, 101)])
    for name in (".hidden.txt", "12b.pdf", "last.pdf"):
        user.write(f"notes/{name}", "%PDF")


def test_a_run_in_processes_stores_what_one_on_threads_does(user, use_processes):
    write_folder(user)
    for name in ("threads", "processes"):
        user.write(f"{name}/medgloss.toml", SETTINGS)
    user("run notes --terminology terms.csv -w threads")
    user("preprocess -w threads")
    ran = use_processes()
    user("run notes --terminology terms.csv -w processes")
    user("preprocess -w processes")
    assert ran == {"_spill", "annotate_shard", "preprocess_shard"}
    expected = contents(user.folder / "threads")
    assert len(expected["documents"]) == 32 and expected["mentions"]
    assert contents(user.folder / "processes") == expected
    assert sorted(user.sql(REJECTS, "processes")) == sorted(user.sql(REJECTS, "threads"))
    assert len(user.sql(REJECTS, "processes")) == 4


def test_a_damaged_file_fails_the_ingest_from_a_process_too(user, use_processes):
    write_folder(user)
    user.write("notes/20b.xml", "<PubmedArticleSet><PubmedArticle>")
    user.write("medgloss-workspace/medgloss.toml", SETTINGS)
    ran = use_processes()
    assert "notes/20b.xml, line 1: is cut off" in user.fails("ingest corpus notes")
    assert ran and user.sql("FROM documents") == []


def test_errors_keep_their_kind_and_quote_nothing(monkeypatch):
    monkeypatch.delenv("MEDGLOSS_DEBUG", raising=False)

    def fail(error):
        raise error

    secret = "zyxomatic".upper()
    with pytest.raises(MedglossError, match="Unexpected ValueError") as raised:
        in_processes(fail, 2)(ValueError(secret))
    assert secret not in f"{raised.value} {raised.value.__cause__}"
    with pytest.raises(TransientError):
        in_processes(fail, 2)(OSError(5, "Input/output error"))


def test_a_worker_follows_the_program_to_another_folder(tmp_path, monkeypatch):
    in_processes(os.getcwd, 1)()
    monkeypatch.chdir(tmp_path)
    assert in_processes(os.getcwd, 1)() == str(tmp_path)


def test_a_daemon_does_the_work_itself(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert in_processes(os.getpid, 2)() == os.getpid()


def test_a_killed_worker_is_explained_and_replaced():
    with pytest.raises(MedglossError, match="A worker process died"):
        in_processes(lambda: os.kill(os.getpid(), signal.SIGKILL), 2)()
    assert in_processes(os.getpid, 2)() != os.getpid()


def test_workers_run_no_script_again_and_end_with_a_killed_writer(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os, sys, time\nfrom medgloss.tasks.processes import in_processes\n"
        "pid, heavy = in_processes(lambda: (os.getpid(), 'prefect' in sys.modules), 1)()\n"
        "print(pid, heavy, flush=True)\ntime.sleep(300)"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as writer:
        pid, has_prefect = writer.stdout.readline().split()
        worker = psutil.Process(int(pid))
        writer.kill()
    assert has_prefect == "False"
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, seconds=10)
