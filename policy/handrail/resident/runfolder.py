"""The private folder of named pipes through which relays reach one resident process.

Each caller claims a slot by creating `N.busy`, writes to `N.in` and reads from `N.out`.
Someone is listening for as long as `control` has a reader, and the folder's time is a heartbeat.
"""

import os
import select
import shutil
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from handrail.files import locked, private_folder

SLOTS = 64
SILENT_SECONDS = 2.5


class RunFolder:
    """Holds every pipe open. It works by descriptor, so it never touches a successor's folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        draft = tempfile.mkdtemp(prefix=".", dir=path.parent)
        try:
            self.descriptor = os.open(draft, os.O_RDONLY)
            self.control = self._create("control", os.O_RDWR)
            self.inboxes = [self._create(f"{slot}.in", os.O_RDONLY) for slot in range(SLOTS)]
            self.outboxes = [self._create(f"{slot}.out", os.O_RDWR) for slot in range(SLOTS)]
            self._identity = os.fstat(self.control)
            os.rename(draft, path)
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
            raise

    def _create(self, name: str, access: int) -> int:
        os.mkfifo(name, 0o600, dir_fd=self.descriptor)
        return os.open(name, access | os.O_NONBLOCK, dir_fd=self.descriptor)

    def reopen_inbox(self, slot: int) -> None:
        """A pipe whose writer has left stays readable for good, until it is opened afresh."""
        fresh = os.open(f"{slot}.in", os.O_RDONLY | os.O_NONBLOCK, dir_fd=self.descriptor)
        os.close(self.inboxes[slot])
        self.inboxes[slot] = fresh

    def mark_answered(self, slot: int) -> None:
        """A claim that is not empty tells the relay that a read will not have to wait."""
        with suppress(OSError):
            claim = os.open(f"{slot}.busy", os.O_WRONLY, dir_fd=self.descriptor)
            try:
                os.ftruncate(claim, 1)
            finally:
                os.close(claim)

    def release(self, slot: int) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{slot}.busy", dir_fd=self.descriptor)

    def claims_older_than(self, seconds: float) -> list[int]:
        old = []
        for name in os.listdir(self.descriptor):
            with suppress(FileNotFoundError, ValueError):
                slot = int(name.removesuffix(".busy"))
                if os.stat(name, dir_fd=self.descriptor).st_mtime < time.time() - seconds:
                    old.append(slot)
        return old

    def is_published(self) -> bool:
        try:
            return os.path.samestat(os.stat(self.path / "control"), self._identity)
        except OSError:
            return False

    def withdraw(self) -> None:
        if self.is_published():
            _discard(self.path)


def publish(path: Path) -> RunFolder | None:
    """A new run folder, or None if a live process already serves this one. Raises OSError."""
    with locked(private_folder(path.parent), wait=2):
        if not _is_private(path.parent):
            raise PermissionError(f"{path.parent} is not private")
        if is_served(path):
            return None
        _discard(path)
        return RunFolder(path)


def is_served(path: Path) -> bool:
    try:
        os.close(os.open(path / "control", os.O_WRONLY | os.O_NONBLOCK))
        fresh = time.time() - path.stat().st_mtime < SILENT_SECONDS
        return fresh and _is_private(path) and (path / "control").is_fifo()
    except OSError:
        return False


def _is_private(path: Path) -> bool:
    status = path.lstat()
    mine = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    return mine and not status.st_mode & 0o077


def _discard(path: Path) -> None:
    """Rename first: a relay must find a whole folder or none."""
    gone = path.with_name(f".{os.urandom(6).hex()}")
    with suppress(OSError):
        path.rename(gone)
    shutil.rmtree(gone, ignore_errors=True)


def stop_residents(state: Path, seconds: float = 5.0) -> None:
    """End every resident process of this state folder, and wait for them. Calls in hand finish."""
    for path in list((state / "run").glob("*")):
        try:
            control = os.open(path / "control", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            _discard(path)
            continue
        _discard(path)
        with suppress(OSError):
            os.write(control, b"\n")
        reader_left = select.poll()
        reader_left.register(control, 0)
        reader_left.poll(seconds * 1000)
        os.close(control)
