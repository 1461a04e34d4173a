"""Where a text holds secrets, so that they can be reported by place and kept out of reports."""

import re
from collections.abc import Iterator

_RAW_KEY = re.compile(
    r"(?<![A-Za-z0-9_-])(?:sk-[\w-]{16,}|(?:gh[pousr]|github_pat|hf|gsk)_\w{20,}|AKIA[A-Z0-9]{16})"
    r"|(?<=[Bb]earer )[\w.~+/=-]{20,}",
    re.ASCII,
)
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])([\w.-]{0,80}?(?:key|token|secret|password|passwd))"
    r"""\\?["']?\]?(?:: ?str(?:ing)?)?[ \t]*(?::=|=>|[:=])[ \t]*""",
    re.ASCII | re.IGNORECASE,
)
_VALUE = re.compile(
    r"""\\?(?P<quote>["'`])(?P<quoted>[^\n]*?)\\?(?:(?P=quote)|$)|(?P<bare>\S+)""", re.MULTILINE
)
# A bare `key` is as likely to be a sort key or a cache key, unless it ends a variable's name.
_SECRET_NAME = re.compile(
    r"(?i:(?:api|access|secret|private|auth|deepseek)[_.-]?key|token|secret|passw(?:or)?d)$|_KEY$"
)
_PUBLIC_NAME = re.compile(r"(?:^|_)PUBLIC_|^(?:VITE|REACT_APP|GATSBY)_")
_PLACEHOLDER = re.compile(
    r"^[$<{%\[(!#*]|^[A-Z]+(?:_[A-Z]+)+$|^.{0,5}$|\s|\.\.\.|…|\*\*\*|\$\{|(?i:^(?:env[:.]|os\.)"
    r"|your|xxxx|example|placeholder|change[-_]?(?:me|this)|replace|dummy|redacted|process\.env"
    r"|^(?:string|undefined|required|optional|(?:null|true|false),?)$)"
)


def raw_keys(text: str) -> Iterator[int]:
    """The offset of each literal key or token."""
    for match in _RAW_KEY.finditer(text):
        if not is_placeholder(match[0]):
            yield match.start()


def secret_assignments(text: str, *, quoted_only: bool) -> Iterator[tuple[str, int, int]]:
    """The name of each secret-like setting, with the start and end of its value."""
    position = 0
    while match := _ASSIGNMENT.search(text, position):
        name, position = match[1], match.end()
        if quoted_only and not text.startswith(('"', "'", "`", '\\"'), position):
            continue
        if _SECRET_NAME.search(name) and (value := _VALUE.match(text, position)):
            # What looks like a name inside this value is part of the secret.
            position = value.end()
            yield name, *value.span("quoted" if value["quote"] else "bare")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def is_public(name: str) -> bool:
    """Whether the variable is meant to be shipped to browsers."""
    return bool(_PUBLIC_NAME.search(name))


def without_keys(text: str) -> str:
    """The text with stars in place of each literal key, at the same length."""
    return _RAW_KEY.sub(lambda match: "*" * len(match[0]), text)
