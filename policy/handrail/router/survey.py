"""Looks at files and remembers each one, so that a later change to any of them is noticed."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handrail.errors import HandrailError
from handrail.files import Stamp, read_text, read_toml, stamp


@dataclass
class Survey:
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """Every path looked at, missing ones too. Each is stamped before it is read."""
    problems: list[str] = field(default_factory=list)
    """Each names a file, what is wrong with it, and the fix."""

    def exists(self, path: Path) -> bool:
        return self.stamps.setdefault(str(path), stamp(path)) is not None

    def entries(self, folder: Path) -> list[Path]:
        if not (self.exists(folder) and os.path.isdir(folder)):
            return []
        try:
            return [folder / name for name in sorted(os.listdir(folder))]
        except OSError as error:
            self.problems.append(f"{folder}: {error.strerror}.")
            return []

    def table(self, path: Path) -> dict[str, Any]:
        """A JSON or TOML file. Empty if it is missing, or if it is bad, which is reported."""
        if not self.exists(path):
            return {}
        try:
            return read_toml(path) if path.suffix == ".toml" else read_json(path)
        except HandrailError as error:
            self.problems.append(str(error))
            return {}


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise HandrailError(f"{path}: not valid JSON: {error}. Fix the syntax there.") from None
    if not isinstance(data, dict):
        raise HandrailError(f"{path}: must be one JSON object, between braces.")
    return data


def table_in(data: object, key: str) -> dict[str, Any]:
    """The table under `key` of another program's file, whatever that file really holds."""
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, dict) else {}


def list_in(data: object, key: str) -> list[Any]:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, list) else [value] if value else []
