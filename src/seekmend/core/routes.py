"""Where a request goes: DeepSeek's paths, and a client's path under an upstream's base URL."""

from urllib.parse import urlsplit

from seekmend.core.dialects import MESSAGES, dialect_at
from seekmend.core.errors import InputError

_CHAT = "/chat/completions"


def path_of(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        raise InputError("the base URL is not a URL") from None


def is_beta(path: str) -> bool:
    return "/beta/" in f"{path}/"


def beta_path(path: str) -> str:
    """The /beta twin of a Chat path."""
    base = path.rstrip("/").removesuffix(_CHAT)
    return path if is_beta(path) else f"{service_root(base)}/beta{_CHAT}"


def service_root(base: str) -> str:
    """A base path without the ending that only picks one of a service's APIs."""
    return base.rstrip("/").removesuffix("/v1").removesuffix("/beta").removesuffix("/anthropic")


def upstream_paths(base: str, path: str, *, official: bool) -> tuple[str, ...]:
    """The paths to try for a client's path, the likeliest first.

    Hosts differ on `/v1` and `/anthropic`. A later path is for when the one before gives 404.
    """
    root, plain = service_root(base), path.removeprefix("/v1") if path[3:4] == "/" else path
    dialect = dialect_at(path)
    if dialect is MESSAGES:
        generic = f"{base.removesuffix('/v1')}/v1/messages"
        if path.startswith("/anthropic/"):
            paths = [root + path, generic]
        else:
            paths = [generic, f"{root}/anthropic/v1/messages"][:: -1 if official else 1]
    elif path.startswith(("/beta/", "/anthropic/")):
        paths = [root + path]
    elif base.endswith("/anthropic"):
        paths = [(root if dialect else base) + path]
    elif dialect:
        paths = [base + plain, f"{base.removesuffix('/v1')}/v1{plain}"]
    else:
        paths = [base + (plain if base else path)]
    return tuple(dict.fromkeys(paths[:1] if official else paths))


def service_address(url: str) -> str:
    """One spelling for every base URL and API path of a service. Stored keys depend on it."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix(_CHAT).removesuffix("/messages")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return f"{parts.hostname}:{port}{service_root(path.removesuffix('/responses'))}"
