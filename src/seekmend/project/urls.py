"""The addresses in a text: which are providers', which are wrong, and what is safe to show."""

import re
from collections.abc import Iterator
from urllib.parse import SplitResult, parse_qsl

from msgspec import Struct

from seekmend.core.profiles import OFFICIAL_URL, http_url, is_loopback, is_official_host
from seekmend.project.secrets import is_placeholder

_AFTER_SCHEME = re.compile(r"""://([^\s"'`<>\\]+)""")
_SCHEME = re.compile(r"\b[a-z][a-z0-9+]{1,20}\Z", re.IGNORECASE)
_BASE_SETTING = re.compile(
    r"(?<![\w.-])([\w.-]*(?:base[_-]?ur[li]|base[_-]?path|api[_-]?base))\W{1,40}$", re.IGNORECASE
)
_MODEL_SETTING = re.compile(r"deepseek|openai|anthropic|llm|model", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(r"key|token|secret|passw|sig", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9._:-]+")
_LOGIN_GOES_ON = re.compile(r"[^\s,@]{0,200}@")
_PROVIDER_HOST = re.compile(
    r"(?:^|\.)(?:openrouter\.ai|siliconflow\.(?:cn|com)|together\.(?:xyz|ai)|fireworks\.ai"
    r"|deepinfra\.com|api\.openai\.com|api\.anthropic\.com|dashscope\.aliyuncs\.com|volces\.com)$"
)
_DEEPSEEK_HOST = re.compile(r"(?:^|\.)deepseek\.(?:com|ai|cn)$")
# Gateways put accounts and tokens in the path, so only these parts of one are ever shown.
_PLAIN_SEGMENT = re.compile(
    r"|v\d{1,2}|api|beta|anthropic|openai|deepseek|chat|completions|responses|messages|models"
    r"|compatible-mode|inference"
)
_ROUTE = re.compile(r"/(?:chat/completions|completions|responses|messages)$")


class Address(Struct, frozen=True):
    start: int
    end: int
    #: It holds a password, or a key in its query.
    has_secret: bool
    #: The safe part of a provider's or a proxy's address; empty for any other.
    shown: str = ""
    official: bool = False
    #: Why it cannot work where it stands.
    fault: str = ""


def addresses(text: str, *, about_deepseek: bool) -> Iterator[Address]:
    for match in _AFTER_SCHEME.finditer(text):
        scheme = _SCHEME.search(text, max(0, match.start() - 21), match.start())
        if not scheme:
            continue
        start, end = scheme.start(), match.end()
        # A password may hold any character, so all up to the last `@` counts as one.
        login, _, rest = match[1].rpartition("@")
        password = login.partition(":")[2]
        parts = _split(f"{scheme[0]}://{rest.rstrip('.,;:)]}*|')}")
        query = parse_qsl(match[0].partition("?")[2]) if "?" in match[0] else []
        has_secret = (bool(password) and not is_placeholder(password)) or any(
            _SECRET_PARAMETER.search(name) and not is_placeholder(value) for name, value in query
        )
        before = text[max(0, start - 100) : start]
        found = _BASE_SETTING.search(before) if "base" in before.lower() else None
        setting = found[1].lower() if found else ""
        # After a `/`, `?` or `#`, the `@` may stand inside a key, whose tail is no host. And
        # with an `@` still to come, what we took for the host may be the start of a login.
        unsure = re.search(r"[/?#]", login) or _LOGIN_GOES_ON.match(text, end)
        if parts and (_is_known(parts) or (not unsure and _serves(parts, setting, about_deepseek))):
            official = is_official_host(parts.hostname or "")
            yield Address(start, end, has_secret, _shown(parts), official, _fault(parts, setting))
        else:
            yield Address(start, end, has_secret)


def _split(url: str) -> SplitResult | None:
    parts = http_url(url)
    return parts if parts and _HOST.fullmatch(parts.hostname or "") else None


def _is_known(parts: SplitResult) -> bool:
    host = parts.hostname or ""
    return is_official_host(host) or bool(_PROVIDER_HOST.search(host))


def _serves(parts: SplitResult, setting: str, about_deepseek: bool) -> bool:
    """Whether an address on an unknown host looks like a model's."""
    if setting and (about_deepseek or _MODEL_SETTING.search(setting)):
        return True
    is_api = parts.path.rstrip("/").endswith(("/v1", "/anthropic", "/chat/completions"))
    return is_api and (about_deepseek or is_loopback(parts.hostname or ""))


def _shown(parts: SplitResult) -> str:
    path = "/".join(s if _PLAIN_SEGMENT.fullmatch(s) else "***" for s in parts.path.split("/")[:9])
    return f"{parts.scheme}://{parts.netloc}{path}"


def _fault(parts: SplitResult, setting: str) -> str:
    host, path = parts.hostname or "", parts.path.rstrip("/")
    official = is_official_host(host)
    if official and parts.scheme == "http":
        return "Plain HTTP would send the key unencrypted. Use https."
    if "/v1/v1" in path:
        return "The path holds /v1 twice. Remove one."
    if not setting:
        return ""
    if _DEEPSEEK_HOST.search(host) and not official:
        return f"This host is not DeepSeek's API. Use {OFFICIAL_URL}."
    if route := _ROUTE.search(path):
        return f"The client adds {route[0]} itself. Remove it from the base URL."
    if host == "openrouter.ai" and not path.startswith("/api"):
        return "OpenRouter's API is under /api/v1."
    if not official:
        return ""
    if "anthropic" in setting and path != "/anthropic":
        return f"An Anthropic client needs {OFFICIAL_URL}/anthropic."
    if "openai" in setting and path.startswith("/anthropic"):
        return f"/anthropic serves only Messages. An OpenAI client needs {OFFICIAL_URL}."
    if path not in ("", "/v1", "/beta", "/anthropic", "/anthropic/v1") and "$" not in path:
        return f"DeepSeek serves no such path. Use {OFFICIAL_URL}, or its /v1, /beta or /anthropic."
    return ""
