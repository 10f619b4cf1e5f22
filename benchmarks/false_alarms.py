"""Counts the denied markers in text that people wrote: `false_alarms.py FILE_OR_FOLDER...`.

HTML is reduced to its text. That and manual pages are judged as running prose, samples included.
"""

import gzip
import html
import re
import sys
from collections import Counter
from pathlib import Path

from handrail.policies.markers.additions import whole_file
from handrail.policies.markers.rules import shipped_rules
from handrail.policies.markers.scanner import Scanner


def text_of(path: Path) -> tuple[str, str]:
    """The file's text, and the ending that tells its syntax. Empty if it is not UTF-8."""
    data = path.read_bytes()
    if path.suffix == ".gz":
        data, path = gzip.decompress(data), path.with_suffix("")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return "", ""
    if path.suffix == ".html":
        text = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", text)
        text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(?:p|h\d|li|td)>", "\n\n", text)))
        return re.sub(r"(?m)^[ \t]+", "", text), ".txt"
    return text, ".txt" if path.suffix[1:2].isdigit() else path.suffix


def main(paths: list[Path]) -> None:
    scanner = Scanner([rule for rule in shipped_rules() if rule.verdict == "deny"], [], "/")
    words, alarms = 0, Counter()
    for path in (file for top in paths for file in [top, *top.rglob("*")] if file.is_file()):
        text, ending = text_of(path)
        words += len(re.findall(r"[^\W\d_]{2,}", text))
        for hits in scanner.hits(whole_file(f"/text{ending}", text), "/"):
            for hit in hits:
                alarms[hit.rule.id] += 1
                print(f"{path}:{hit.line}: [{hit.rule.id}] {hit.matched}")
    rate = alarms.total() / max(words, 1) * 1e6
    print(f"{alarms.total()} in {words:,} words, {rate:.2f} a million: {dict(alarms)}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
