"""Plans `init`: a starter source tree, and taking in what the hosts' folders already hold.

Adopting writes only to the source tree. The receipt then lets an install replace the originals.
"""

import itertools
import os
from functools import cache
from pathlib import Path

from handrail.errors import HandrailError
from handrail.files import read_text
from handrail.instructions.flatten import Flattener, split_lines, text_of
from handrail.places import HOSTS, Host, Places, is_within
from handrail.release.adopt_permissions import adopt_permissions
from handrail.release.install import host_folder, skill_roots
from handrail.release.merge import SourceEdits
from handrail.release.plan import Change, Note, Plan, followed
from handrail.release.receipt import Record, Role
from handrail.release.render import INSTRUCTION_FILES, render
from handrail.release.store import Store
from handrail.release.trees import Image, entries_in
from handrail.release_layout import files_under, source_files

STARTER = Path(__file__).with_name("starter")


def plan_init(places: Places, *, adopt: bool = False) -> Plan:
    """The starter goes into an empty tree or, unless adopting, one without a policy.toml."""
    plan = Plan("init", places)
    present = source_files(places.source)
    if not present or not (adopt or "policy.toml" in present):
        for name, path in files_under(str(STARTER), "."):
            if not os.path.lexists(places.source / name):
                plan.rewrite(places.source / name, None, read_text(Path(path)))
    if adopt:
        _Instructions(plan).adopt()
        for host, root in skill_roots(places):
            for skill in sorted(root.glob("[!.]*/SKILL.md")):
                _adopt_skill(plan, host, skill.parent)
        adopt_permissions(plan)
    return plan


def _claim(
    plan: Plan, role: Role, host: Host, path: Path, image: Image, text: str | None = None
) -> None:
    real = str(followed(path))
    plan.records[str(path)] = Record(
        role=role, host=host, image=image, real=real, adopted=True, original=text
    )


def _needs_adopting(plan: Plan, path: Path) -> bool:
    real, record = followed(path), plan.records.get(str(path))
    if record:
        return record.image.kind != "link" and plan.image(real) != record.image
    own = (followed(plan.places.source), followed(plan.places.data))
    if any(is_within(str(real), str(folder)) for folder in own):
        return False
    # The same file under another name: a link to one that is taken, or the end of an installed one.
    twins = (one for one in plan.records.values() if one.real == str(real))
    return not any(path.is_symlink() or twin.release for twin in twins)


def _decline(plan: Plan, path: Path, why: object) -> None:
    plan.notes.append(Note("foreign", path, f"is not adopted: {str(why).rstrip('.')}."))


class _Instructions:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.places = plan, plan.places
        self.folder = plan.places.source / "instructions"
        self.rendered = render(source_files(plan.places.source), plan.places.home)
        self.edits = SourceEdits(cache(self._editable))

    def adopt(self) -> None:
        fresh: dict[Host, str] = {}
        for host, name in self._candidates():
            path = host_folder(self.places, host) / name
            try:
                if path.is_file() and _needs_adopting(self.plan, path):
                    fresh |= self._take(host, name, path)
            except HandrailError as error:
                _decline(self.plan, path, error)
        for path, text in self.edits.results().items():
            self.plan.rewrite(path, self.plan.text(path), text)
        if len(set(fresh.values())) == 1:
            self._add_part("main", next(iter(fresh.values())), list(fresh))
            return
        for host, text in fresh.items():
            self._add_part(
                f"{host}-only", f"<!-- only: {host} -->\n{text}<!-- end only -->\n", [host]
            )

    def _candidates(self) -> list[tuple[Host, str]]:
        rules = [name for name, _ in files_under(str(self.places.claude / "rules"), "rules")]
        return [
            *((host, INSTRUCTION_FILES[host]) for host in HOSTS),
            *(("claude", name) for name in rules if name.lower().endswith(".md")),
        ]

    def _take(self, host: Host, name: str, path: Path) -> dict[Host, str]:
        """Returns the text of a main file that the source tree knows nothing of."""
        exact = self.plan.text(path) or ""
        record, rendered = self.plan.records.get(str(path)), self.rendered.get(f"{host}/{name}", [])
        if followed(path) in {followed(file) for file in {n.file for n in rendered} if file}:
            raise HandrailError("the source tree already reads it")
        text = self._flat(path, exact)
        is_rule, fresh = name.startswith("rules/"), {}
        if record and rendered:
            written = record.original or ""
            if record.release:
                written = read_text(
                    Store(self.places.data).release(record.release).path / host / name
                )
            self.edits.add(split_lines(self._flat(path, written)), split_lines(text), rendered)
        elif is_rule and text != text_of(rendered):
            if os.path.lexists(self.folder / name):
                raise HandrailError(f"{self.folder / name} is another rule of that name")
            self.plan.rewrite(self.folder / name, None, text, private_as=(path,))
        elif not is_rule and text.strip() not in text_of(rendered):
            fresh = {host: text}
        image = Image.of_bytes(exact.encode())
        _claim(self.plan, "rule" if is_rule else "instructions", host, path, image, exact)
        return fresh

    def _flat(self, path: Path, exact: str) -> str:
        """With its imports in it, so that the source tree is whole wherever it is copied."""
        text = exact.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        flattener = Flattener(self.places.home, None)
        lines = flattener.whole(path, text)
        for file in sorted(flattener.imported):
            note = Note(
                "advice", file, "was imported. From now on, edit its text in the source tree."
            )
            self.plan.notes += [note] * (note not in self.plan.notes)
        return text_of(lines)

    def _editable(self, path: Path) -> str:
        sources = map(Path, source_files(self.places.source).values())
        if followed(path) not in {followed(one) for one in sources if self.folder in one.parents}:
            raise HandrailError(f"the changed lines come from {path}, outside the source tree")
        return self.plan.text(path) or ""

    def _add_part(self, stem: str, text: str, hosts: list[Host]) -> None:
        originals = tuple(host_folder(self.places, one) / INSTRUCTION_FILES[one] for one in hosts)
        starter = read_text(STARTER / "instructions/main.md")
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            path = self.folder / f"{stem}{suffix}.md"
            if (present := self.plan.text(path)) in (None, starter):
                self.plan.rewrite(path, present, text, private_as=originals)
                return


def _adopt_skill(plan: Plan, host: Host, path: Path) -> None:
    if not _needs_adopting(plan, path):
        return
    real, copy = followed(path), plan.places.source / "skills" / path.name
    entries = entries_in(real)
    if any(one.type == "link" or ".git" in name.split("/") for name, one in entries.items()):
        _decline(plan, path, "it holds links or a git repository, which an install would replace")
        return
    image, present = Image.of_entries(entries), plan.image(followed(copy))
    record = plan.records.get(str(path))
    if present not in (None, image, record.image if record else None):
        _decline(plan, path, f"{copy} differs from it. Merge them by hand")
        return
    plan.add(Change(copy, followed(copy), present, image, real))
    _claim(plan, "skill", host, path, image)
