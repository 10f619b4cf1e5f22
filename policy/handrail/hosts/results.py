"""What a finished tool call printed, and how it ended."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from handrail.hosts.tools import text_of

TRANSCRIPT_TAIL_BYTES = 4 << 20
_TEXT_KEYS = ("stdout", "stderr", "content", "text", "file", "result")


def output_of(response: Any) -> str:
    return "\n".join(filter(None, _texts(response)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [value[key] for key in _TEXT_KEYS if key in value]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield text_of(value)


def claude_exit_code(error: str | None, response: Any) -> int | None:
    if error is not None:
        stated = re.match(r"Exit code (\d{1,9})", error)
        return int(stated[1]) if stated else 1
    running = isinstance(response, dict) and {"backgroundTaskId", "taskId"} & response.keys()
    return None if running else 0


def codex_exit_code(transcript: str | None, tool_use_id: str) -> int | None:
    """Codex leaves the code out of the payload. It is near the end of the transcript."""
    if not (transcript and tool_use_id and os.path.isfile(transcript)):
        return None
    with suppress(OSError), open(transcript, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        for span in (1 << 15, TRANSCRIPT_TAIL_BYTES):
            file.seek(max(0, size - span))
            for line in reversed(file.read(span).splitlines()):
                if b'"CommandExecution"' in line and tool_use_id.encode() in line:
                    with suppress(ValueError, LookupError, TypeError):
                        item = json.loads(line)["payload"]["item"]
                        if item["id"] == tool_use_id:
                            return int(item["exit_code"])
    return None
