"""The endpoint under test: its URL, key and headers, and what may be shown of them."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.extra_headers import Header, header_from, literal_header
from seekmend.core.keys import DEFAULT_KEY_VARIABLE, key_in, key_variable, variable_name
from seekmend.core.profiles import PROFILES, http_url, profile_for
from seekmend.core.redact import public_url, without_keys
from seekmend.probe.guidance import profile_named

ROUTE = re.compile(r"/(chat/completions|responses|models)$|(/anthropic)?/v1/messages$|/anthropic$")


class Target(Struct, frozen=True, kw_only=True):
    #: The URL as given, and the base URL that is probed. Neither has a password or a query.
    given: str
    url: str
    diagnostics: list[dict[str, str]]
    model: str
    profile: str
    key_variable: str | None
    key: str
    headers: list[Header]

    @property
    def official(self) -> bool:
        return self.profile == "official"

    @property
    def root(self) -> str:
        """Where DeepSeek's `/beta` and `/anthropic` would hang."""
        return re.sub(r"(?<=[^/])(/beta)?(/v1)?$", "", self.url)

    @property
    def is_deepseek(self) -> bool:
        return PROFILES.get(self.profile, PROFILES["relay"]).governs(self.model)

    def shown(self, url: str) -> str:
        """Some relays take their key in the path."""
        secrets = {self.key, *(header.value for header in self.headers if header.variable)}
        return "/".join(
            "REDACTED" if part and part in secrets else part for part in showable(url).split("/")
        )

    def proxy_command(self, flags: Iterable[str]) -> str:
        words = ["seekmend", "proxy", "--upstream", self.shown(self.url)]
        if self.profile in PROFILES and self.profile != profile_for(self.url).name:
            words += ["--profile", self.profile]
        if self.key_variable and self.key_variable != key_variable(self.url, None):
            words += ["--upstream-api-key-env", self.key_variable]
        for header in self.headers:
            if header.variable:
                words += ["--upstream-header-env", f"{header.name}={header.variable}"]
            else:
                words += ["--upstream-header", f"{header.name}: VALUE"]
        if not self.is_deepseek:
            words += ["--match", self.model]
        words += flags
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    @property
    def key_note(self) -> str:
        if self.key:
            return f"with the key in {self.key_variable}"
        if self.key_variable:
            return f"with no key ({self.key_variable} is not set)"
        return (
            f"with no key ({DEFAULT_KEY_VARIABLE} goes only to DeepSeek and loopback; "
            "name this host's variable with --api-key-env)"
        )


def showable(url: str) -> str:
    try:
        return without_keys(public_url(url))
    except ValueError:
        return ""


def make_target(
    endpoint: str,
    *,
    model: str,
    profile: str | None = None,
    named_variable: str | None = None,
    headers: Iterable[str] = (),
    header_variables: Iterable[str] = (),
) -> Target:
    given, url, diagnostics = _base_url(endpoint.strip())
    variable = key_variable(url, named_variable and variable_name(named_variable))
    return Target(
        given=given,
        url=url,
        diagnostics=diagnostics,
        model=model,
        profile=profile_named(profile) if profile else profile_for(url).name,
        key_variable=variable,
        key=key_in(os.environ, variable),
        headers=[
            *map(literal_header, headers),
            *(header_from(os.environ, each) for each in header_variables),
        ],
    )


def _base_url(endpoint: str) -> tuple[str, str, list[dict[str, str]]]:
    parts = http_url(endpoint)
    if not parts or " " in parts.netloc:
        raise InputError(
            "--endpoint is not an http or https URL such as https://api.deepseek.com "
            "(DSK_PROBE_ENDPOINT_PARSE)"
        )
    diagnostics = []
    path = parts.path.rstrip("/")
    if ROUTE.search(path):
        message = "The URL named one route, so it was cut back to its base."
        diagnostics.append(_diagnostic("WARN", "CHAT_COMPLETIONS", message))
    if parts.query or parts.fragment or "@" in parts.netloc:
        message = "The URL's query, fragment or password was removed, and is not sent."
        diagnostics.append(_diagnostic("INFO", "STRIPPED_SUFFIX", message))
    base = parts._replace(path=ROUTE.sub("", path)).geturl()
    return public_url(endpoint), public_url(base), diagnostics


def _diagnostic(level: str, code: str, message: str) -> dict[str, str]:
    return {"level": level, "code": f"DSK_PROBE_ENDPOINT_{code}", "message": message}
