"""Doctor's checks of releases: their hashes, the hooks' pins, the source tree, and drift."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from handrail.errors import HandrailError
from handrail.health.checks import Check, Grade, some
from handrail.health.layers import Handler
from handrail.health.live import SETUP
from handrail.places import Places
from handrail.release.install import plan_install
from handrail.release.journal import pending_path
from handrail.release.manifest import Entry
from handrail.release.receipt import SHARED_ROLES, Receipt
from handrail.release.store import SHORT, Release, Store, differences
from handrail.release_layout import current_link, release_of, source_files


def release_checks(places: Places, receipt: Receipt, ours: list[Handler]) -> Iterator[Check]:
    store = Store(places.data)
    current = store.current()
    pins = [(handler, release) for handler in ours if (release := pinned_release(handler))]
    placed = {one.release for one in receipt.targets.values() if one.role not in SHARED_ROLES}
    installed = [store.release(one) for one in sorted(filter(None, placed))]
    if pending_path(places).exists():
        message = "An install is at work, or was interrupted."
        yield Check("transaction", Grade.WARNING, message, "`handrail setup` completes it.")
    used = [*(release for _, release in pins), *installed]
    for release in dict.fromkeys([*used, *filter(None, [current])]):
        yield _hashes(release, in_use=release in used)
    if not current:
        if ours and not pins:
            message = "There is none. The hooks read the source tree and the installed package."
            yield Check("release", Grade.INFO, message)
        return
    yield from _pins(pins, current)
    if pins or installed:
        yield from _unless_unknown("source", partial(_source, places, current))
    if installed:
        release = current if current in installed else installed[0]
        yield from _unless_unknown("drift", partial(_drift, places, receipt, release, current))


def pinned_release(handler: Handler) -> Release | None:
    pinned = handler.launcher and handler.launcher.pinned
    return Release(release_of(pinned)) if pinned else None


def _unless_unknown(name: str, checks: Callable[[], Iterable[Check]]) -> list[Check]:
    try:
        return list(checks())
    except (HandrailError, OSError) as error:
        return [Check(name, Grade.UNKNOWN, f"Could not be checked: {error}")]


def _hashes(release: Release, *, in_use: bool) -> Check:
    name = release.id[:SHORT]
    damage = release.damage() if release.path.exists() else [f"{release.path}: missing."]
    if not damage:
        return Check("release", Grade.OK, f"{name} and its runtime match their hashes.")
    files = [one.removeprefix(f"{release.path}/").rstrip(".") for one in damage]
    message = f"{name} is not as it was built: {some(files)}."
    fix = "Run `handrail setup` from an installed package: it builds the release anew."
    return Check("release", Grade.ERROR if in_use else Grade.WARNING, message, fix)


def _pins(pins: list[tuple[Handler, Release]], current: Release) -> Iterator[Check]:
    for handler, release in pins:
        name, scope = release.id[:SHORT], handler.layer.scope
        if release.id == current.id:
            yield Check(
                "pin", Grade.OK, f"Pinned to the current release, {name}.", "", handler.host
            )
        elif scope == "managed":
            message = f"The administrator's hooks are pinned to {name}."
            yield Check("pin", Grade.INFO, message, "", handler.host)
        else:
            message = (
                f"The hooks in {handler.layer.path} are pinned to {name}, "
                f"but the current release is {current.id[:SHORT]}."
            )
            fix = SETUP if scope == "user" else "Run `handrail activate --scope project` there."
            yield Check("pin", Grade.WARNING, message, fix, handler.host)


def _source(places: Places, current: Release) -> Iterator[Check]:
    now = {name: Entry.of(path) for name, path in source_files(places.source).items()}
    if edits := [f"{name} {how}" for name, how in differences(current.manifest.sources, now)]:
        message = f"{places.source} has edits that are not live yet: {some(edits)}."
        yield Check("source", Grade.WARNING, message, SETUP)
    else:
        yield Check("source", Grade.OK, f"{places.source} is unchanged since the build.")


def _drift(places: Places, receipt: Receipt, release: Release, current: Release) -> Iterator[Check]:
    if release != current:
        message = f"The skills and instructions in place are those of {release.id[:SHORT]}."
        yield Check("install", Grade.WARNING, message, SETUP)
    plan = plan_install(places, release, receipt.hosts)
    names = {"changed": "drift", "foreign": "in-the-way", "unmerged": "unmerged"}
    for note in plan.notes:
        grade = Grade.INFO if note.kind == "advice" else Grade.WARNING
        finding, _, fix = note.message.partition(". ")
        message = f"{note.path} {finding.rstrip('.')}."
        yield Check(names.get(note.kind, "install"), grade, message, fix)
    proposals = {Path(path) for path, one in receipt.targets.items() if one.role == "proposal"}
    others = {current_link(places.data), *proposals}
    changes = [change for change in plan.changes.values() if change.path not in others]
    if changes:
        paths = [
            f"{c.path} ({'differs' if os.path.lexists(c.real) else 'missing'})" for c in changes
        ]
        yield Check("drift", Grade.WARNING, f"Not as installed: {some(paths)}.", SETUP)
    elif not any(note.kind == "changed" for note in plan.notes):
        yield Check("drift", Grade.OK, "Every installed file is as Handrail wrote it.")
