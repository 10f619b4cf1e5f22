"""The text of scripts and config files on disk."""

from functools import lru_cache
from pathlib import Path

from handrail.effects import UNKNOWN
from handrail.errors import HandrailError
from handrail.files import Stamp, read_text, stamp

MAX_SAVED = 128 * 1024  # Larger scripts are generated, like `configure`.


def saved_text(path: str) -> str:
    """Empty unless `path` is a regular text file of modest size."""
    try:
        version = None if UNKNOWN in path else stamp(path)
    except ValueError:
        return ""
    return _read(path, version) if version and version[1] <= MAX_SAVED else ""


@lru_cache(maxsize=32)
def _read(path: str, version: Stamp) -> str:
    try:
        return read_text(Path(path))
    except HandrailError:
        return ""
