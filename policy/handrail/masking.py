"""Keeps secrets and control characters out of what is stored or shown."""

import re
from functools import cache

MASK = "***"

TOKENS = (
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|dop_v1_|shpat_|whsec_|xapp-)[\w-]{16,}",
    r"\b(?:sk|rk)[-_](?:live_|test_)?(?=[\w-]{0,80}[A-Z0-9])[\w-]{16,}",
    r"\bxox[a-z]-[\w-]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:AIza|ya29\.|SG\.)[\w.-]{30,}",
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,50}-----|\Z)",
)
"""Secrets that can be told by their shape alone."""

_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|credentials?|[_-](?:key|pass|pwd|pat|auth|dsn)"
    r"|\b(?:pass|auth|sig)|(?:api|access|private|account)key|signature)"
)
_VALUE = r"""(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\".*?\\"|[^\s"';&|]+)"""
_WORD = r"""(?:"[^"]*"?|'[^']*'?|[^\s"']+)"""
_ARGUMENTS = r"\b[^\n;|&]{0,300}?\s"

# Each is what comes before a secret, and the secret.
_BY_CONTEXT = (
    (r"(?:authorization|cookie)[\"']?\s{0,4}:\s{0,4}[\"']?", r"[^\n\"']+"),
    (r"\bbearer\s+", r"[\w.~+/=-]{8,}"),
    (r"://[^\s/:@]{0,100}:", r"[^\s/]{1,300}(?=@)"),
    (r"https?://", r"[\w-]{20,300}(?=@)"),
    (r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/", r"[\w/-]+"),
    (rf"{_NAME}(?:[_-]\w{{1,30}})?\\?[\"']?[ \t]{{0,4}}(?:=(?!=)|:(?!:))[ \t]{{0,4}}", _VALUE),
    (rf"(?<![\w-])--?[\w-]{{0,30}}{_NAME}[ \t]+(?!-)", _VALUE),
    (rf"\b(?:set|setenv|add|put)[ \t]+\S{{0,80}}{_NAME}[ \t]+(?:(?:--body|-b)[ \t]+)?", _VALUE),
    (rf"\b(?:curl|http|wget){_ARGUMENTS}(?:-u|--user|-a)[ =]?[\"']?[^\s:]{{0,100}}:", r"[^\s\"']+"),
    (rf"\bsecrets?{_ARGUMENTS}(?:--body|-b|--value|--secret-string|--from-literal)[ =]", _WORD),
    (rf"\b(?:mysql\w*|mariadb){_ARGUMENTS}(?-i:-p)", _WORD),
    (rf"\b(?:sshpass|login|mongo(?:sh|dump|restore)?){_ARGUMENTS}(?-i:-p)[ \t]*", _WORD),
    (rf"\bredis-cli{_ARGUMENTS}(?:-a|auth)[ \t]+", _WORD),
    (r"\b(?:identified by|password)[ \t]+", r"'[^']*'"),
    (r"\b(?:password|passphrase|token|secret|api key) is:?[ \t]+", r"(?=\S{0,40}\d)\S+"),
    (r"\b(?:echo|printf)[ \t]+", _WORD + r"(?=[ \t]*\|[^\n;&]{0,200}(?:password-stdin|sudo -S))"),
)
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Most text holds none of these, and is spared the expensive patterns.
_HINT = re.compile(
    r"secret|token|pass|credential|key|pwd|_pat|-pat|auth|dsn|sig|cookie|bearer|://|curl|http|wget"
    r"|mysql|mariadb|login|mongo|redis|identified|sudo|gh._|glpat|npm_|pypi-|hf_|dop_|shpat|whsec"
    r"|xapp|[sr]k[-_]|xox|akia|asia|aiza|ya29|sg\.|eyj|hooks"
)


@cache
def _by_context() -> list[re.Pattern[str]]:
    return [re.compile(f"({before})(?:{secret})", re.I) for before, secret in _BY_CONTEXT]


def mask(text: str, *, shapes_only: bool = False) -> str:
    """`text` with whatever looks like a secret replaced by `***`.

    `shapes_only` is for prose, where the word after "token:" is seldom one.
    """
    if _HINT.search(text.lower()):
        text = re.sub("|".join(TOKENS), MASK, text)
        for pattern in () if shapes_only else _by_context():
            text = pattern.sub(rf"\1{MASK}", text)
    return text


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def excerpt(text: str, limit: int = 200) -> str:
    """`text` as one masked, printable line of at most `limit` characters."""
    line = printable(" ".join(mask(text[: limit + 1000]).split()))
    return line if len(line) <= limit and len(text) <= limit + 1000 else line[: limit - 3] + "..."
