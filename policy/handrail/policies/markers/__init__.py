"""Keeps the marks of machine writing out of files, commit messages and pull requests."""

from handrail import Finding, Policy, PreToolUse, State, Verdict, hookimpl
from handrail.policies.markers.settings import Settings as Settings

ADVISORY = True

_TAKE_MESSAGES = frozenset(("git", "gh", "glab", "jj", "hg"))


@hookimpl
def pre_tool_use(
    event: PreToolUse, settings: Settings, state: State, policy: Policy
) -> list[Finding]:
    if not (
        any(change.added for change in event.changes)
        or any(c.argv[0] in _TAKE_MESSAGES and c.options for c in event.commands if c.argv)
        or event.tool.endswith("_request")
    ):
        return []
    from handrail.policies.markers import additions, judging

    added = [addition for addition in additions.additions(event) if addition.added]
    if not added:
        return []
    if "markers" not in policy.cache:
        policy.cache["markers"] = judging.scanners(settings, policy)
    scanners = policy.cache["markers"]
    denied = list(judging.denials(scanners[Verdict.DENY], added, event.project))
    return denied or list(judging.notes(scanners[Verdict.NOTE], added, event.project, state))
