"""Which key may be sent to which host."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from seekmend.core.profiles import is_loopback, is_official_host

DEFAULT_KEY_VARIABLE = "DEEPSEEK_API_KEY"

_KEY_HEADER = re.compile(
    r"(authorization|(api|virtual|subscription)[-_]?key|(auth|access)[-_]token)$", re.IGNORECASE
)


def key_variable(url: str, named: str | None) -> str | None:
    """The environment variable whose key may go to `url`: the user's choice, or a safe default."""
    if named:
        return named
    parts = urlsplit(url)
    host = parts.hostname or ""
    trusted = is_loopback(host) or (is_official_host(host) and parts.scheme == "https")
    return DEFAULT_KEY_VARIABLE if trusted else None


@lru_cache(512)
def carries_key(header: str) -> bool:
    return _KEY_HEADER.search(header) is not None


def credential_of(values: Iterable[str]) -> str:
    """One spelling for the keys in these headers' values, whichever header carries each."""
    keys = {
        value[6:].strip() if value[:7].lower().rstrip() == "bearer" else value for value in values
    }
    return "\0".join(sorted(keys - {""}))
