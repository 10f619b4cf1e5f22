"""Finds the processes that a test's own home has started. Linux only."""

import os
import time
from contextlib import suppress
from pathlib import Path


def processes_of(home):
    """Every live process that was started with this throwaway HOME."""
    mark = f"HOME={home.path}".encode()
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (folder / "environ").read_bytes().split(b"\0"):
                found.append(int(folder.name))
    return found


def resident_pids(home):
    """The resident process, then its workers."""
    pids = []
    with suppress(OSError, ValueError):
        for file in (home.places.state / "run").glob("[!.]*/pid"):
            pid = int(file.read_text())
            if pid in processes_of(home):
                children = Path(f"/proc/{pid}/task/{pid}/children").read_text()
                pids += [pid, *map(int, children.split())]
    return pids


def eventually(condition, seconds=20):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)


def without_resident(home):
    """Put a file where the run folder would go, so that every call is answered in-process."""
    home.put(home.places.state / "run", "")


def send(home, pids, number):
    for pid in set(pids) & set(processes_of(home)):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
