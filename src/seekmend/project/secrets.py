"""Where a text holds secrets, so that they can be reported by place and kept out of reports."""

import re
import string
from collections.abc import Iterable, Iterator

# Each pattern opens with fixed letters and looks behind afterwards. `re` finds those so much
# faster than a choice of words that several passes beat one.
_RAW_KEYS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"sk-(?<![\w-]...)[\w-]{16,}",
        r"AKIA(?<![\w-]....)[A-Z0-9]{16}",
        r"gh(?<![\w-]..)[pousr]_\w{20,}",
        r"github_pat_(?<![\w-].{11})\w{20,}",
        r"gsk_(?<![\w-]....)\w{20,}",
        r"hf_(?<![\w-]...)\w{20,}",
        r"earer (?<=[Bb]earer )[\w.~+/=-]{20,}",
    )
]
_ASSIGNMENTS = [
    re.compile(rf"""{word}(\\?["']?\]?(?:: ?str(?:ing)?)?[ \t]*(?::=|=>|[:=])[ \t]*)""")
    for word in ("key", "token", "secret", "passw(?:or)?d")
]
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


def _matches(patterns: list[re.Pattern[str]], text: str) -> list[re.Match[str]]:
    found = [match for pattern in patterns for match in pattern.finditer(text)]
    return sorted(found, key=re.Match.start)


def raw_keys(text: str) -> list[tuple[int, int]]:
    """The start and end of each literal key or token, in order. Those that overlap are one."""
    spans: list[tuple[int, int]] = []
    for match in _matches(_RAW_KEYS, text):
        start, end = match.span()
        if spans and start < spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    return spans


def is_real_key(key: str) -> bool:
    return not is_placeholder(key.removeprefix("earer "))


def secret_assignments(text: str, *, quoted_only: bool) -> Iterator[tuple[str, int, int]]:
    """The name of each secret-like setting, with the start and end of its value."""
    position = 0
    for match in _matches(_ASSIGNMENTS, folded(text)):
        if match.start() < position:
            continue
        before = text[max(position, match.start(1) - _LONGEST_NAME) : match.start(1)]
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
    return masked(text, raw_keys(text))


def masked(text: str, spans: Iterable[tuple[int, int]], mask: str = "*") -> str:
    """The text with these spans, which are in order and apart, written over."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], mask * (end - start)]
        done = end
    return "".join(pieces) + text[done:]


def folded(text: str) -> str:
    """In lower case at the same length, which `str.lower` does not promise."""
    return text.encode("ascii", "replace").lower().decode()
