"""Where a path really leads, and what kind of ground that is."""

import os
import re
from functools import cached_property
from typing import Literal

from handrail import UNKNOWN, Event
from handrail.places import is_within

Zone = Literal["root", "system", "home", "project", "inside", "temp", "outside", "unknown"]

_MACOS_TEMP = ("/tmp", "/var/tmp", "/var/folders")
_TEMP = (*_MACOS_TEMP, *(f"/private{folder}" for folder in _MACOS_TEMP), "/dev/shm")
_SYSTEM = (
    r"(?i)(/private)?/((bin|boot|etc|home|lib\w*|sbin|usr|var|library|system|users)(/[^/]+)?"
    r"|applications|dev|media|mnt|nix|opt|private|proc|root|run|snap|srv|sys|volumes"
    r"|usr/local/(bin|lib))"
)
_DEEPEST_CACHED = 64


class Zones:
    """Holds what one call has learnt about the file system. The next call starts afresh."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._real = {"": "", "/": "/"}

    def real(self, path: str) -> str:
        """`path` with its symlinks followed, as far as it is known."""
        if path not in self._real:
            parent, slash, name = path.rpartition("/")
            if not slash or "\0" in path or len(path) > 4096:
                return path
            if path.count("/") > _DEEPEST_CACHED:
                return os.path.realpath(path)
            joined = f"{self.real(parent).rstrip('/')}/{name}"
            self._real[path] = os.path.realpath(joined) if os.path.islink(joined) else joined
        return self._real[path]

    def entry(self, path: str) -> str:
        """Like `real`, but a symlink at the end stays itself, as it does when it is deleted."""
        parent, slash, name = path.rpartition("/")
        return f"{self.real(parent).rstrip('/')}{slash}{name}"

    @cached_property
    def home(self) -> str:
        return self.real(str(self._event.places.home))

    @cached_property
    def project(self) -> str | None:
        """None for a session that was started in a folder too wide to count as one."""
        project = self.real(self._event.project)
        return None if is_within(self.home, project) or project in self.temp else project

    @cached_property
    def temp(self) -> list[str]:
        own = self.real(self._event.env.get("TMPDIR", "").rstrip("/"))
        usable = own.startswith("/") and not is_within(self.home, own)
        return [*_TEMP, own] if usable else list(_TEMP)

    def of(self, path: str, *, remote: bool = False) -> Zone:
        """The zone of a resolved path."""
        if UNKNOWN in path:
            return self._of_partly_known(path, remote)
        if path == "/":
            return "root"
        if path == self.home:
            return "home"
        project = None if remote else self.project
        if project and is_within(path, project) and path != project:
            return "inside"
        if not remote and is_within(self.home, path):
            return "home"
        if project and is_within(project, path):
            return "project"
        return self._elsewhere(path)

    def _elsewhere(self, path: str) -> Zone:
        for temp in self.temp:
            # A home that lies in a temp folder is still a home.
            in_home = is_within(self.home, temp) and is_within(path, self.home)
            if is_within(path, temp) and path != temp and not in_home:
                return "temp"
        return "system" if path not in self.temp and re.fullmatch(_SYSTEM, path) else "outside"

    def _of_partly_known(self, path: str, remote: bool) -> Zone:
        """The unknown part may be empty, so the text before it must be safe ground by itself."""
        start = path.partition(UNKNOWN)[0]
        zone = self.of(start.rstrip("/"), remote=remote) if start.strip("/.") else "unknown"
        return zone if zone in ("inside", "temp") else "unknown"
