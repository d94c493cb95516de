"""Processes of a test's own, each traced and kept to loopback, with an empty Hugging Face cache."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

slow = pytest.mark.skipif("MEDGLOSS_SLOW" not in os.environ, reason="set MEDGLOSS_SLOW=1 to run it")


def eventually(condition, seconds=300):
    """The first true value of the condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(1)
    return value


class Processes:
    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("traced")), *sys.path]),
            "TRACE_LOG": str(folder / "trace.txt"),
            "HF_HOME": str(folder / "no-cache"),
            "PREFECT_HOME": str(folder / "prefect"),
            "DASK_TEMPORARY_DIRECTORY": str(folder),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            self.kill(process)

    def kill(self, process):
        """End the process, and those that it started."""
        if process.poll() is None:
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()

    def start(self, *words, **environment):
        """Run Python with these arguments."""
        with (self.folder / "output.txt").open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, *map(str, words)],
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=self.environment | environment,
            )
        self.started.append(process)
        return process

    def output(self):
        return (self.folder / "output.txt").read_text()

    def traced(self, kind):
        """The process id and the detail of each event of this kind."""
        events = (line.split() for line in (self.folder / "trace.txt").read_text().splitlines())
        return [(int(pid), detail) for pid, own, detail in events if own == kind]
