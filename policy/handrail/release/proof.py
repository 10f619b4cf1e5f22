"""Proves that installed hooks refuse a call, by starting them as their host does."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from handrail.errors import HandrailError
from handrail.files import read_text
from handrail.hosts.handlers import DEFAULT_TIMEOUT
from handrail.masking import excerpt
from handrail.release.activate import HookFile
from handrail.release.hookfiles import handlers, is_ours, parse_settings
from handrail.resident.runfolder import stop_residents

# Only judged, never run. There are several because a policy may switch a rule off.
PROBES = ("git reset --hard", "rm -rf ~", "handrail uninstall --apply")


def prove_refusal(files: Iterable[HookFile]) -> dict[HookFile, str]:
    """The command that each file's hook refused. Raises HandrailError if one refuses nothing."""
    with tempfile.TemporaryDirectory(prefix="handrail-") as scratch:
        # With a state of its own, no pause lifts the refusal and the log shows no call.
        env = dict(os.environ, XDG_STATE_HOME=scratch)
        try:
            return {file: _refused(file, scratch, env) for file in files}
        finally:
            stop_residents(Path(scratch, "handrail"))


def _refused(file: HookFile, folder: str, env: dict[str, str]) -> str:
    hooks = parse_settings(file.path, read_text(file.path)).get("hooks", {})
    ours = [one["command"] for at, one in handlers(hooks) if at[0] == "PreToolUse" and is_ours(one)]
    said = ""
    for probe in PROBES if ours else ():
        call = {"tool_name": "Bash", "tool_input": {"command": probe}, "cwd": folder}
        payload = {"hook_event_name": "PreToolUse", "session_id": "setup", **call}
        try:
            done = subprocess.run(
                ["/bin/sh", "-c", ours[0]],
                input=json.dumps(payload).encode(),
                cwd=folder,
                env=env,
                capture_output=True,
                timeout=DEFAULT_TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise HandrailError(f"The hook in {file.path} gave no answer.") from None
        said = os.fsdecode(done.stdout + done.stderr)
        # A hook that is broken blocks too, but it does not name the command.
        if f"`{probe}`" in said and (done.returncode == 2 or '"permissionDecision"' in said):
            return probe
    cause = f"It said: {excerpt(said, 400)}" if said else "Are the guard's rules switched off?"
    raise HandrailError(f"The hook in {file.path} did not refuse `{PROBES[0]}`. {cause}")
