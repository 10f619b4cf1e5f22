"""The bytes between the relay and whoever answers it. `hooks/relay.sh` is the other side.

A request is seven fields, each ended by NUL: the caller's id, host, event, pinned policy folder,
working folder, the output of `export -p` followed by a marker and the payload, and the id again.
A reply is one line: the id, the exit code, the text with line ends escaped, and the id again.
"""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

FIELDS = 7
MARKER = b"\1handrail\1"
WAIT = b"wait\n"
"""The answer is still being worked on."""
RETRY = b"retry\n"
"""A resident process is now listening."""


class Request(NamedTuple):
    caller_id: bytes
    host: str
    event: str
    pinned: str
    cwd: str
    exports: bytes
    payload: bytes


def parse_request(frame: bytes) -> Request | None:
    """None unless `frame` is exactly one caller's whole request."""
    fields = frame.split(b"\0", FIELDS + 1)
    if len(fields) != FIELDS + 1 or fields[-1] or fields[0] != fields[-2]:
        return None
    exports, marker, payload = fields[5].partition(MARKER)
    host, event, pinned, cwd = map(os.fsdecode, fields[1:5])
    return Request(fields[0], host, event, pinned, cwd, exports, payload) if marker else None


def reply_line(caller_id: bytes, exit_code: int, text: str) -> bytes:
    escaped = text.replace("\\", "\\\\").replace("\n", "\\n").replace("\0", "")
    return b"%s %d %s %s\n" % (caller_id, exit_code, escaped.encode(errors="replace"), caller_id)


def give_up_line(step: str = "", how: str = "") -> bytes:
    """Tells the relay to answer in-process, and which step not to run again."""
    return f"\nagain {step}\t{how}\n".encode(errors="replace")


def parse_lost(line: str) -> dict[str, str]:
    step, _, how = line.removeprefix("again ").partition("\t")
    return {step: how} if how else {}


_PIECE = rb"""\$'((?:[^'\\]|\\.)*+)'|'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)|([^\s'"\\])"""
_EXPORT = re.compile(
    rb"(?:export|declare -\w+) ([^\s=]+)=((?:%s)*+)" % re.sub(rb"\((?!\?)", b"(?:", _PIECE), re.S
)


@lru_cache(maxsize=16)
def parse_exports(exports: bytes) -> Mapping[str, str]:
    """The environment, from any POSIX shell's `export -p`."""
    values = {
        os.fsdecode(name): os.fsdecode(re.sub(_PIECE, _unquote, value, flags=re.S))
        for name, value in _EXPORT.findall(exports)
    }
    return MappingProxyType(values)


def _unquote(piece: re.Match[bytes]) -> bytes:
    ansi, single, double, escaped, plain = piece.groups()
    if ansi is not None:
        return ansi.replace(b"\\E", b"\x1b").decode("unicode_escape").encode("latin-1", "replace")
    if double is not None:
        return re.sub(rb'\\([$`"\\])', rb"\1", double)
    return single or escaped or plain or b""
