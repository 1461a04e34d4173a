"""Where a text holds secrets, so that they can be reported by place and kept out of reports."""

import re
import string
from collections.abc import Iterator

# These patterns open with plain letters and look behind afterwards, which is many times faster.
_RAW_KEY = re.compile(
    r"sk-(?<![\w-]...)[\w-]{16,}|AKIA(?<![\w-]....)[A-Z0-9]{16}"
    r"|g(?<![\w-].)(?:h[pousr]|ithub_pat|sk)_\w{20,}|hf_(?<![\w-]...)\w{20,}"
    r"|earer (?<=[Bb]earer )(?P<token>[\w.~+/=-]{20,})",
    re.ASCII,
)
_ASSIGNMENT = re.compile(
    r"(key|token|secret|password|passwd)"
    r"""\\?["']?\]?(?:: ?str(?:ing)?)?[ \t]*(?::=|=>|[:=])[ \t]*"""
)
_NAME_CHARS = string.ascii_letters + string.digits + "_.-"
_LONGEST_NAME = 90
_VALUE = re.compile(
    r"""\\?(?P<quote>["'`])(?P<quoted>[^\n]*?)\\?(?:(?P=quote)|$)|(?P<bare>\S+)""", re.MULTILINE
)
_SECRET_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|deepseek)[_.-]?key|token|secret|passw(?:or)?d)$",
    re.IGNORECASE,
)
_PUBLIC_NAME = re.compile(r"(?:^|_)PUBLIC_|^(?:VITE|REACT_APP|GATSBY)_")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,20}+|[_./:-])++")
_PLACEHOLDER = re.compile(
    r"^[$<{%\[(!#*]|^[A-Z]+(?:_[A-Z]+)+$|^.{0,5}$|\s|\.\.\.|…|\*\*\*|\$\{|(?i:^(?:env[:.]|os\.)"
    r"|your|xxxx|example|placeholder|change[-_]?(?:me|this)|replace|dummy|redacted|process\.env"
    r"|^(?:string|undefined|required|optional|(?:null|true|false),?)$)"
)


def raw_keys(text: str) -> Iterator[int]:
    """The offset of each literal key or token."""
    for match in _RAW_KEY.finditer(text):
        if not is_placeholder(match["token"] or match[0]):
            yield match.start()


def secret_assignments(text: str, *, quoted_only: bool) -> Iterator[tuple[str, int, int]]:
    """The name of each secret-like setting, with the start and end of its value."""
    position, lowered = 0, folded(text)
    while match := _ASSIGNMENT.search(lowered, position):
        before = text[max(position, match.end(1) - _LONGEST_NAME) : match.end(1)]
        name, position = before[len(before.rstrip(_NAME_CHARS)) :], match.end()
        if quoted_only and not text.startswith(('"', "'", "`", '\\"'), position):
            continue
        suspect = _SECRET_NAME.search(name) or name.endswith("_KEY")
        if suspect and len(name) < _LONGEST_NAME and (value := _VALUE.match(text, position)):
            # What looks like a name inside this value is part of the secret.
            position = value.end()
            yield name, *value.span("quoted" if value["quote"] else "bare")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def is_secret(name: str, value: str) -> bool:
    """Whether a secret-like setting is worth a warning."""
    if _PUBLIC_NAME.search(name) or is_placeholder(value):
        return False
    # `CACHE_KEY = "user_names"` is a key into a table. A credential is not made of words.
    return bool(_SECRET_NAME.search(name)) or not _WORDS.fullmatch(value)


def without_keys(text: str) -> str:
    """The text with stars in place of each literal key, at the same length."""
    return _RAW_KEY.sub(lambda match: "*" * len(match[0]), text)


def folded(text: str) -> str:
    """In lower case at the same length, which `str.lower` does not promise."""
    return text.encode("ascii", "replace").lower().decode()
