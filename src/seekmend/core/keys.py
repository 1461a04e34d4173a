"""Which key may be sent to which host."""

from urllib.parse import urlsplit

from seekmend.core.profiles import is_loopback, is_official_host

DEFAULT_KEY_VARIABLE = "DEEPSEEK_API_KEY"


def key_variable(url: str, named: str | None) -> str | None:
    """The environment variable whose key may go to `url`: the user's choice, or a safe default."""
    if named:
        return named
    parts = urlsplit(url)
    host = parts.hostname or ""
    trusted = is_loopback(host) or (is_official_host(host) and parts.scheme == "https")
    return DEFAULT_KEY_VARIABLE if trusted else None
