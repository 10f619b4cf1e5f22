"""Applies a plan so that a kill, a power cut or a full disk loses nothing.

The journal is written first. Then backups and drafts, which is all that needs space. Then each
draft is renamed into place. Writing the receipt commits; short of that, everything is undone.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from handrail.errors import HandrailError
from handrail.files import locked, private_folder, write_atomic
from handrail.places import Places
from handrail.release import trees
from handrail.release.journal import Journal, Step, backup_folder, pending_path
from handrail.release.plan import Change, Plan
from handrail.release.receipt import Receipt, read_receipt, receipt_path

KEPT_TRANSACTIONS = 20
LOCK_SECONDS = 120


@contextmanager
def exclusive(places: Places, say: Callable[[str], object] = lambda _: None) -> Iterator[None]:
    """The installers' lock. An interrupted run is finished or undone before the block starts."""
    folder = private_folder(receipt_path(places).parent)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder, wait=0))
        except BlockingIOError:
            say("Waiting for another handrail command to finish.")
            try:
                stack.enter_context(locked(folder, wait=LOCK_SECONDS))
            except BlockingIOError:
                raise HandrailError("Another handrail command is still at work.") from None
        for line in _settle(places):
            say(line)
        yield


def apply(plan: Plan) -> None:
    """Call this inside `exclusive`."""
    places = plan.places
    if plan.ships_to and plan.release:
        plan.ships_to.take(plan.release)
    # A transaction that someone has undone by hand still has to leave the history.
    steps_back = plan.action == "rollback" and not plan.notes
    if not (plan.changes or plan.records != plan.receipt.targets or steps_back):
        return
    if read_receipt(places) != plan.receipt:
        raise HandrailError("Another handrail command ran since this plan was made. Run it again.")
    journal = Journal.of(plan)
    for step in journal.steps:
        _expect_preimage(step)
    try:
        write_atomic(pending_path(places), journal.encode(), durable=True)
        _stage(journal, list(plan.changes.values()), places)
        for step in journal.steps:
            _expect_preimage(step)
            _swap(Path(step.real), journal.draft(step), journal.spare(step))
        _flush_folders(journal)
        write_atomic(receipt_path(places), _receipt_after(plan, journal).encode(), durable=True)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = "Fix that, then run the command again."
        raise HandrailError(f"{where}{error.strerror}. {advice}") from None
    finally:
        with suppress(OSError):  # The journal stays, and the next run goes on from it.
            _settle(places)


def _expect_preimage(step: Step) -> None:
    if trees.image_at(Path(step.real)) != step.before:
        raise HandrailError(f"{step.path} changed since the plan was made. Run the command again.")


def _stage(journal: Journal, changes: list[Change], places: Places) -> None:
    backups = private_folder(backup_folder(places, journal.id))
    trees.write_new(backups / "journal.json", journal.encode(), 0o600)
    for folder in journal.folders:
        os.makedirs(folder, exist_ok=True)
    for step, change in zip(journal.steps, changes, strict=True):
        if step.before and step.before.kind != "link":
            trees.copy(change.real, backups / journal.backup_name(step))
        try:
            if step.before and step.before.kind != "folder":
                trees.copy(change.real, journal.spare(step))
            _write_draft(change, journal.draft(step))
        except OSError as error:  # The user knows the target, not the files beside it.
            where = f"{step.path} cannot be written in {change.real.parent}"
            raise OSError(error.errno, error.strerror, where) from None
    trees.flush(backups, *map(journal.draft, journal.steps), *map(journal.spare, journal.steps))
    _flush_folders(journal)


def _write_draft(change: Change, draft: Path) -> None:
    if isinstance(change.content, bytes):
        is_file = change.before and change.before.kind == "file"
        mode = stat.S_IMODE(change.real.stat().st_mode) if is_file else change.mode
        trees.write_new(draft, change.content, mode)
    elif change.content:
        trees.copy(change.content, draft)
        if trees.image_at(draft) != change.after:
            raise HandrailError(f"{change.content} changed since the plan was made.")
    elif change.after:
        draft.symlink_to(change.after.value)
    if change.private_as and change.content is not None:
        trees.keep_private(draft, change.private_as)


def _swap(target: Path, new: Path, old: Path) -> None:
    """Put `new`, which may be nothing, in the place of `target`. A folder moves to `old`."""
    if _is_folder(target):
        target.rename(old)
    elif _is_folder(new) or not os.path.lexists(new):
        target.unlink(missing_ok=True)
    if os.path.lexists(new):
        new.replace(target)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _flush_folders(journal: Journal) -> None:
    paths = (*journal.folders, *(step.real for step in journal.steps))
    trees.flush(*map(Path, set(map(os.path.dirname, paths))), deep=False)


def _receipt_after(plan: Plan, journal: Journal) -> Receipt:
    history = list(plan.receipt.history)
    if plan.action == "rollback":
        history.pop()
    elif plan.action != "init" and plan.changes:
        history.append(journal.id)
    created = [] if plan.action == "init" else journal.folders
    return Receipt(
        home=str(plan.places.home),
        targets=plan.records,
        folders=sorted({*filter(os.path.isdir, plan.receipt.folders), *created}),
        history=history[-KEPT_TRANSACTIONS:],
        last=journal.id,
    )


def _settle(places: Places) -> list[str]:
    """Finish or undo the transaction in the journal. Safe to interrupt, and to repeat."""
    pending = pending_path(places)
    for leftover in pending.parent.glob(".*.tmp"):
        leftover.unlink()
    if not pending.exists():
        return []
    journal, receipt = Journal.read(pending), read_receipt(places)
    committed = receipt.last == journal.id
    stuck = [] if committed else [s for s in reversed(journal.steps) if not _undo(journal, s)]
    for step in journal.steps:
        trees.remove(journal.draft(step))
        trees.remove(journal.spare(step))
    emptied = {str(above) for s in journal.steps if not s.after for above in Path(s.real).parents}
    for folder in reversed(sorted(emptied & {*receipt.folders}) if committed else journal.folders):
        with suppress(OSError):
            os.rmdir(folder)
    _flush_folders(journal)
    backups = backup_folder(places, journal.id)
    if committed:
        for old in sorted(backups.parent.iterdir())[:-KEPT_TRANSACTIONS]:
            if old.name not in receipt.history:
                trees.remove(old)
    elif not stuck:
        trees.remove(backups)
    pending.unlink()
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(journal.time))
    return [
        f"{'Finished' if committed else 'Undid'} the interrupted {journal.action} of {when}.",
        *(f"{step.path} changed since, and stays. Backups are in {backups}." for step in stuck),
    ]


def _undo(journal: Journal, step: Step) -> bool:
    """Needs no free space. False if someone has changed the target meanwhile."""
    target, spare = Path(step.real), journal.spare(step)
    now = trees.image_at(target)
    if now == step.before:
        return True
    if now not in (step.after, None) or trees.image_at(spare) != step.before:
        return False
    trees.remove(journal.draft(step))
    _swap(target, spare, journal.draft(step))
    return True
