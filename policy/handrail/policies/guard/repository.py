"""The facts that need git. All of one call's queries share one deadline."""

import os
import time
from collections import defaultdict
from functools import cached_property

from handrail import UNKNOWN, Command
from handrail.git import DEADLINE, GitError, query
from handrail.places import is_within, project_root
from handrail.policies.guard.call import Access, Call
from handrail.policies.guard.facts import REBUILDABLE

_MOST_PATHSPECS = 200
_UNMERGED = {"DD", "AU", "UD", "UA", "DU", "AA", "UU"}


class Repositories:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._end = time.monotonic() + DEADLINE
        self._answers: dict[tuple[str, ...], str | None] = {}

    def tree_changed(self, command: Command) -> bool | None:
        changes = self._status(self._folder(command, for_status=True), [])
        return None if changes is None else bool(changes)

    def named_files_changed(self, command: Command) -> bool | None:
        """Whether checkout, restore or rm would overwrite edits to the files that it names."""
        folder = self._folder(command, for_status=True)
        if "--pathspec-from-file" in command.options:
            return self.tree_changed(command)
        paths = self._pathspecs(command)
        if not paths:
            return False
        if any(UNKNOWN in path for path in paths):
            return self.tree_changed(command)
        changes = self._status(folder, paths)
        if changes is None:
            return None
        if {"--ours", "--theirs"} & command.options.keys():
            return any(code not in _UNMERGED for code in changes.values())
        from_index = command.operands[1:] == tuple(paths) and command.operands[0] != "rm"
        if from_index and not {"--source", "--staged"} & command.options.keys():
            # What is staged survives a checkout from the index.
            changes = {name: code for name, code in changes.items() if code[1] != " "}
        if any(code != " D" for code in changes.values()):
            return True
        tracked = self._query(folder, "ls-files", "--error-unmatch", "--", *paths)
        return None if tracked is None else False

    def cleans_work(self, command: Command) -> bool | None:
        """Whether `git clean` would remove anything but build output."""
        options = [name for name in ("-d", "-x", "-X") if name in command.options]
        options += [f"--exclude={pattern}" for pattern in command.options.get("--exclude", ())]
        words = ["--dry-run", "-ff", *options, "--", *command.operands[1:]]
        listing = self._query(self._folder(command, for_status=True), "clean", *words)
        if listing is None:
            return None
        doomed = (line.removeprefix("Would remove ") for line in listing.splitlines())
        return any(REBUILDABLE.isdisjoint(path.split("/")[:-1]) for path in doomed)

    def replaces_branch(self, command: Command) -> bool | None:
        """Whether the branch that is created by force, or renamed onto, exists already."""
        options, names = command.options, command.operands[1:]
        if {"--move", "--copy", "-M"} & options.keys() and command.operands[0] == "branch":
            names = names[-1:]
        names = options.get("-B") or options.get("--force-create") or names
        if not names:
            return False
        found = self._query(
            self._folder(command), "for-each-ref", "--format=%(HEAD)", f"refs/heads/{names[0]}"
        )
        if found is None:
            return None
        # Naming only the current branch leaves it where it is.
        return bool(found) and not (found[0] == "*" and command.operands[1:] in ((), names))

    def uncommitted(self, access: Access) -> bool | None:
        """Whether a change takes edits to tracked files with it."""
        path = _known_part(access)
        root = self._root(path)
        if root is None:
            return False
        paths = self._deleted[root] if access.kind == "delete" else {path}
        specs = [f":(literal){each}" for each in paths] if len(paths) <= _MOST_PATHSPECS else []
        changes = self._status(root, specs)
        if changes is None:
            return None
        edited = (f"{root}/{name}" for name, code in changes.items() if code not in (" D", "D "))
        start = access.real.partition(UNKNOWN)[0]
        return any(
            is_within(file, path)
            and file.startswith(start)
            and access.reaches(file[len(path) + 1 :])
            for file in edited
        )

    @cached_property
    def _deleted(self) -> dict[str | None, set[str]]:
        by_root = defaultdict(set)
        for access in self._call.changes:
            if access.kind == "delete":
                by_root[self._root(_known_part(access))].add(_known_part(access))
        return by_root

    def _root(self, path: str) -> str | None:
        if not os.path.lexists(path):
            return None
        folder = os.path.dirname(path) if os.path.islink(path) else path
        root = project_root(folder, self._call.zones.home)
        return root if os.path.exists(f"{root}/.git") else None

    def _pathspecs(self, command: Command) -> list[str]:
        subcommand, *names = command.operands
        if subcommand != "checkout":
            return names
        if "--" in command.options or {"-b", "-B", "--orphan", "--detach"} & command.options.keys():
            return list(command.options.get("--", ()))
        if len(names) == 1:  # A lone word is a branch, unless it names files.
            looks_like_files = names[0] in (".", ":/") or "*" in names[0]
            return names if looks_like_files or self._exists(command, names) else []
        return names if self._exists(command, names[:1]) else names[1:]

    def _exists(self, command: Command, paths: list[str]) -> bool:
        return any(os.path.lexists(os.path.join(command.cwd, path)) for path in paths)

    def _folder(self, command: Command, *, for_status: bool = False) -> str | None:
        """Where git would run. None when that, or the state that it would find, is unknown."""
        if command.remote or {"--git-dir", "--work-tree"} & command.options.keys():
            return None
        if {"GIT_DIR", "GIT_WORK_TREE"} & command.assignments.keys():
            return None
        if for_status and self._brings_back_work:
            return None
        return command.cwd

    @cached_property
    def _brings_back_work(self) -> bool:
        """The call turns a stash or a commit into edits, which git cannot show beforehand."""
        return any(
            command.argv[:1] == ("git",)
            and (
                command.operands[:2] == ("stash", "pop")
                or (command.operands[:1] == ("reset",) and not self._only_unstages(command))
            )
            for command in self._call.effects.commands
        )

    @staticmethod
    def _only_unstages(command: Command) -> bool:
        revision = command.operands[1:2]
        return (
            "--merge" in command.options or revision in ((), ("HEAD",)) or "--" in command.options
        )

    def _status(self, folder: str | None, paths: list[str]) -> dict[str, str] | None:
        """The two-letter state of each tracked file that has changed, by its path from the root."""
        words = ("-z", "--porcelain", "--untracked-files=no", "--no-renames", "--", *paths)
        listing = self._query(folder, "status", *words)
        if listing is None:
            return None
        return {entry[3:]: entry[:2] for entry in listing.split("\0") if entry}

    def _query(self, folder: str | None, *words: str) -> str | None:
        if folder is None or any(UNKNOWN in word for word in (folder, *words)):
            return None
        key = (folder, *words)
        if key not in self._answers and (left := self._end - time.monotonic()) > 0:
            try:
                self._answers[key] = query(folder, *words, env=self._call.event.env, deadline=left)
            except GitError:
                self._answers[key] = None
        return self._answers.get(key)


def _known_part(access: Access) -> str:
    start, unknown, _ = access.real.partition(UNKNOWN)
    return os.path.dirname(start) if unknown else start
