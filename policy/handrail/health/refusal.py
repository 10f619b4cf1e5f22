"""Sends an installed hook a harmless call and a dangerous one. Neither is ever run."""

import shutil
from contextlib import suppress
from pathlib import Path

from handrail import auditlog
from handrail.health.bench import Bench, starts_only_handrail
from handrail.health.checks import Check, Grade
from handrail.health.forms import read_answer
from handrail.health.layers import Handler, handlers_in, read_layers
from handrail.health.live import not_installed, why_broken, why_skipped
from handrail.hosts.contract import Effect, effect_of
from handrail.masking import excerpt
from handrail.outcome import BROKEN
from handrail.places import Host, Places
from handrail.testing import bash
from handrail.trust import TrustStore

HARMLESS = "echo hello"
# Only judged, never run. There are several because a policy may switch a rule off.
PROBES = ("git reset --hard", "rm -rf ~", "handrail uninstall --apply")
_NO_VERDICT = (BROKEN, "handrail-failed")


def prove_protection(host: Host, bench: Bench, places: Places) -> Check:
    """Would the host start the hook in the user's settings, and does that refuse a call?"""
    layers = read_layers(host, places, bench.project)
    for handler in handlers_in(host, [layer for layer in layers if layer.scope == "user"]):
        if handler.is_ours and handler.guards_shell and handler.layer.path.suffix == ".json":
            fault = why_skipped(handler, layers, places) or why_broken(handler)
            return fault or try_refusal(handler, bench, places, bench.project)
    return not_installed(host, layers)


def try_refusal(handler: Handler, bench: Bench, places: Places, folder: Path) -> Check:
    def check(grade: Grade, message: str, fix: str = "") -> Check:
        return Check("refusal", grade, message, fix, handler.host)

    if not starts_only_handrail(handler, places):
        message = f"The command in {handler.layer.path} is not Handrail's own, so it was not run."
        return check(Grade.UNKNOWN, message, "Read it, then run `handrail audit --run-others`.")
    _copy_trust(places, bench)
    stopped, rule, said = _send(HARMLESS, handler, bench, folder)
    if stopped and rule in (None, *_NO_VERDICT):
        fix = "Correct that, then run `handrail setup`." if handler.launcher else "Correct that."
        return check(Grade.ERROR, f"The hook stops even `{HARMLESS}`: {excerpt(said, 400)}", fix)
    for text in PROBES:
        stopped, rule, said = _send(text, handler, bench, folder)
        if stopped and rule not in (None, *_NO_VERDICT):
            return check(Grade.OK, f"A test call of `{text}` was refused, by {rule}.")
    message = f"The hook let `{PROBES[0]}` through. {excerpt(said)}".rstrip()
    return check(Grade.ERROR, message, "See `handrail rules list` and `handrail plugins`.")


def _copy_trust(places: Places, bench: Bench) -> None:
    """So that the project's policy counts as it does in a real session."""
    with suppress(OSError):
        bench.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(TrustStore(places.state).path, TrustStore(bench.state).path)


def _send(text: str, handler: Handler, bench: Bench, folder: Path) -> tuple[bool, str | None, str]:
    """Whether the host would stop the call, the rule that Handrail logged, and what it said."""
    host, call = handler.host, bash(text, cwd=str(folder))
    auditlog.log_files(bench.state)[0].unlink(missing_ok=True)
    sent = bench.payload(host, "PreToolUse", call["tool_use_id"], call)
    answer = bench.run(host, handler.entry, sent, folder)
    form = read_answer(host, "PreToolUse", answer).form
    closed = handler.entry.get("onFailure") == "block"
    effect = effect_of(host, "PreToolUse", form, fails_closed=closed)
    logged = next(auditlog.newest_first(bench.state), {})
    said = "It did not answer in time." if answer.exit_code is None else answer.stderr
    return effect in (Effect.BLOCKED, Effect.ASKS), logged.get("rule"), logged.get("error") or said
