"""Which key may be sent to which host."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import parse_qsl, urlsplit

from seekmend.core.errors import InputError
from seekmend.core.profiles import is_loopback, is_official_host

DEFAULT_KEY_VARIABLE = "DEEPSEEK_API_KEY"

_KEY_NAME = re.compile(
    r"(authorization|(api|auth|access|secret|virtual|subscription)[-_]?(key|token)"
    r"|^(x-)?(key|token))$",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def key_variable(url: str, named: str | None) -> str | None:
    """The environment variable whose key may go to `url`: the user's choice, or a safe default."""
    if named:
        return named
    parts = urlsplit(url)
    host = parts.hostname or ""
    trusted = is_loopback(host) or (is_official_host(host) and parts.scheme == "https")
    return DEFAULT_KEY_VARIABLE if trusted else None


def variable_name(given: str) -> str:
    if not _VARIABLE.fullmatch(given):
        raise InputError("give the name of an environment variable, not its value")
    return given


def key_in(environment: Mapping[str, str], variable: str | None) -> str:
    key = environment.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no API key has")
    return key


@lru_cache(512)
def carries_key(name: str) -> bool:
    """Whether a header or a query parameter of this name holds a key."""
    return _KEY_NAME.search(name) is not None


def keys_in_query(query: str) -> list[str]:
    return [value for name, value in parse_qsl(query) if carries_key(name)]


def credential_of(values: Iterable[str]) -> str:
    """One spelling for the keys in these headers' values, whichever header carries each."""
    keys = {
        value[6:].strip() if value[:7].lower().rstrip() == "bearer" else value for value in values
    }
    return "\0".join(sorted(keys - {""}))
