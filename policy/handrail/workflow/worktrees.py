"""Removes a lane's worktree without losing anything that was made in it."""

import os
import tempfile
from pathlib import Path

from handrail.errors import HandrailError
from handrail.policies.workflow.lane import Lane
from handrail.workflow.repository import ask_git, git_agrees, run_git

_CACHES = {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".venv"),
    *("node_modules", ".next", ".turbo", ".gradle", ".DS_Store"),
}
_UNPUSHED = (
    'git rev-list -n1 HEAD --branches "--glob=refs/stas[h]" --not --remotes'
    ' | while read -r id; do echo "$displaypath: commit $id"; done'
)


def has_branch(lane: Lane) -> bool:
    return git_agrees(lane.repository, "rev-parse", "--verify", f"refs/heads/{lane.branch}")


def is_checked_out(lane: Lane) -> bool:
    """Whether the folder is the worktree that `fleet start` would have made for this lane."""
    if not (os.path.exists(f"{lane.worktree}/.git") and _is_registered(lane)):
        return False
    return ask_git(lane.worktree, "branch", "--show-current") == (lane.branch if lane.paths else "")


def require_committed(lane: Lane) -> None:
    if not os.path.exists(f"{lane.worktree}/.git"):
        return
    everything = ("--untracked-files=all", "--ignore-submodules=none")
    if dirty := run_git(lane.worktree, "status", "--short", *everything):
        raise HandrailError(f"Lane {lane.name} has work that is not committed:\n{dirty}")
    kept = [lane.branch] if has_branch(lane) else []
    kept.append(ask_git(lane.repository, "rev-parse", "HEAD"))
    holders = kept if lane.paths else ["--branches"]
    if ask_git(lane.worktree, "rev-list", "-n1", "HEAD", "--not", *holders, "--"):
        raise HandrailError(f"{lane.worktree} has commits that are not on {lane.branch}.")
    # A worktree has its own copy of each submodule's history, which goes with it.
    if unpushed := _in_each_submodule(lane, _UNPUSHED):
        raise HandrailError(f"Lane {lane.name} has work in a submodule. Push it:\n{unpushed}")


def remove(lane: Lane) -> Path | None:
    """Returns the folder to which ignored files in the lane's paths were moved, if any."""
    if not _is_registered(lane):
        return None
    kept, force = None, []
    if os.path.exists(f"{lane.worktree}/.git"):
        require_committed(lane)
        kept = _set_ignored_files_aside(lane)
        # Git takes no worktree with submodules otherwise. Elsewhere it has the last word.
        force = ["--force"] if _in_each_submodule(lane, "echo found") else []
    run_git(lane.repository, "worktree", "remove", *force, lane.worktree)
    return kept


def _is_registered(lane: Lane) -> bool:
    known = ask_git(lane.repository, "worktree", "list", "--porcelain").split("\n")
    return f"worktree {lane.worktree}" in known


def _in_each_submodule(lane: Lane, script: str) -> str:
    if not os.path.exists(f"{lane.worktree}/.gitmodules"):
        return ""
    return run_git(lane.worktree, "submodule", "--quiet", "foreach", "--recursive", script)


def _set_ignored_files_aside(lane: Lane) -> Path | None:
    """A pattern such as `lib/` can hide real work from git, and so from the merge."""
    if not lane.paths:
        return None
    own = (f":(literal){path}" for path in lane.paths)
    options = ("-z", "--others", "--ignored", "--exclude-standard")
    listed = run_git(lane.worktree, "ls-files", *options, "--", *own).split("\0")[:-1]
    names = [name for name in listed if _CACHES.isdisjoint(name.split("/"))]
    if not names:
        return None
    lanes = Path(lane.worktree).parent
    kept = Path(tempfile.mkdtemp(prefix=f"{lane.name}.ignored-", dir=lanes))
    for name in names:
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        Path(lane.worktree, name).rename(kept / name)
    return kept
