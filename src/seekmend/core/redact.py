"""Making text from outside safe to show."""

import re
from urllib.parse import urlsplit, urlunsplit


def public_url(url: str) -> str:
    """The URL without its user, password, query and fragment."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def without_keys(path: str) -> str:
    """Some relays take their key in the path."""
    return re.sub(r"(?<=/)sk-[\w-]{16,}", "REDACTED", path)


def printable(text: str) -> str:
    """One line that a terminal shows as text: control characters are written as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
