"""The proxy's flags, which `run` shares."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from msgspec.structs import replace

from seekmend.cli.rule_flags import Command, rule_flags, with_flags
from seekmend.core.errors import InputError
from seekmend.core.extra_headers import header_from, literal_header
from seekmend.core.keys import variable_name
from seekmend.core.options import MAX_BUFFER_CHARS
from seekmend.core.profiles import http_url
from seekmend.proxy.settings import ProxySettings

TOKEN_VARIABLE = "SEEKMEND_ACCESS_TOKEN"
MIN_TOKEN_CHARS = 8

_DEFAULTS = ProxySettings()
_MILLISECONDS = click.IntRange(1, 10**13)


def _url(_: click.Context, __: click.Parameter, given: str) -> str:
    url = given.strip()
    if (parts := http_url(url)) and " " not in url and url.isprintable():
        with suppress(UnicodeError):
            (parts.hostname or "").encode("idna")
            return url
    # What was given may hold a password, so it is not repeated.
    raise click.BadParameter("give an http or https URL, such as https://api.deepseek.com")


def _each(read: Callable[[str], object]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that reads a flag's values, so that a refusal names the flag."""

    def callback(_: click.Context, flag: click.Parameter, given: Any) -> Any:
        try:
            if given is None:
                return None
            return tuple(map(read, given)) if flag.multiple else read(given)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _host_name(given: str) -> str:
    """The host in a name, an address or a URL."""
    text = given.strip()
    with suppress(ValueError):
        return str(ip_address(text))
    with suppress(ValueError):
        name = urlsplit(text if "//" in text else f"//{text}").hostname
        if name and name.encode("idna"):
            return name
    raise InputError("give a host name or an address")


def _token(context: click.Context, flag: click.Parameter, variable: str | None) -> str:
    name = _each(variable_name)(context, flag, variable) or TOKEN_VARIABLE
    token = os.environ.get(name, "").strip()
    if (token or variable) and not (len(token) >= MIN_TOKEN_CHARS and token.isascii()):
        raise click.BadParameter(f"{name} must hold {MIN_TOKEN_CHARS} or more ASCII characters")
    return token


def _flag(*names: str, env: str = "", **others: Any) -> Any:
    variables = [f"SEEKMEND_{env}", f"DEEPSEEK_COMPAT_{env}"] if env else None
    return click.option(*names, envvar=variables, show_envvar=bool(env), **others)


_FLAGS = (
    _flag(
        "--upstream",
        env="UPSTREAM",
        metavar="URL",
        default=_DEFAULTS.upstream,
        callback=_url,
        show_default=True,
        help="The base URL of DeepSeek, a relay or your own server.",
    ),
    _flag(
        "--upstream-api-key-env",
        metavar="VAR",
        callback=_each(variable_name),
        help="The key for clients that send none. Default: DEEPSEEK_API_KEY, for DeepSeek and "
        "loopback only.",
    ),
    _flag(
        "--upstream-header",
        multiple=True,
        metavar='"NAME: VALUE"',
        callback=_each(literal_header),
        help="Add a header to every request.",
    ),
    _flag(
        "--upstream-header-env",
        multiple=True,
        metavar="NAME=VAR",
        callback=_each(partial(header_from, os.environ)),
        help="Add a header whose value is in an environment variable.",
    ),
    _flag(
        "--upstream-timeout-ms",
        env="UPSTREAM_TIMEOUT_MS",
        metavar="MS",
        type=_MILLISECONDS,
        default=_DEFAULTS.header_timeout_ms,
        show_default=True,
        help="How long to wait for a reply's headers.",
    ),
    _flag(
        "--idle-timeout-ms",
        metavar="MS",
        type=_MILLISECONDS,
        default=_DEFAULTS.idle_timeout_ms,
        show_default=True,
        help="How long a reply may be silent.",
    ),
    _flag(
        "--state",
        metavar="PATH|memory|URL",
        help="The reasoning store. Default: SEEKMEND_STATE, else a file in your state folder.",
    ),
    _flag(
        "--state-ttl-ms",
        env="STATE_TTL_MS",
        metavar="MS",
        type=_MILLISECONDS,
        default=_DEFAULTS.state_ttl_ms,
        help="How long reasoning is kept after its last use. Default: 30 days.",
    ),
    _flag(
        "--state-max-mb",
        metavar="MIB",
        type=click.IntRange(1, 2**30),
        help="The store's size limit. Default: 512 in a file, 64 in memory.",
    ),
    _flag(
        "--diagnostics-log",
        env="DIAGNOSTICS_LOG",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Append a line for each request, with digests and no text, for `diagnose`.",
    ),
    _flag(
        "--prices",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Your own prices, for the page's estimates.",
    ),
    _flag("--observe", is_flag=True, help="Report, and change nothing."),
    _flag("--strict", is_flag=True, help="Send strict tools to /beta, where the mark counts."),
    _flag("--dsml/--no-dsml", default=True, help="Recover tool calls that leak as DSML text."),
    _flag(
        "--max-buffer-chars",
        metavar="N",
        type=click.IntRange(1, 2**26),
        default=MAX_BUFFER_CHARS,
        show_default=True,
        help="How much suspected DSML may be held back.",
    ),
)
_SERVER_FLAGS = (
    _flag(
        "--port",
        metavar="PORT",
        type=click.IntRange(0, 65535),
        default=_DEFAULTS.port,
        show_default=True,
        help="0 takes a free one.",
    ),
    _flag(
        "--host",
        metavar="ADDRESS",
        default=_DEFAULTS.host,
        callback=_each(_host_name),
        show_default=True,
        help="Where to listen. Off loopback, keys are lent only for the access token.",
    ),
    _flag(
        "--allow-host",
        multiple=True,
        metavar="NAME",
        callback=_each(_host_name),
        help="A public name that leads here, such as a tunnel's. It may hold a *.",
    ),
    _flag(
        "--access-token-env",
        metavar="VAR",
        callback=_token,
        help=f"The token that clients send as their key. Default: {TOKEN_VARIABLE}.",
    ),
    _flag(
        "--workers",
        metavar="N",
        type=click.IntRange(1, 256),
        default=1,
        help="Serve with this many processes.",
    ),
)


def proxy_flags(function: Command) -> Command:
    """Adds the flags about the upstream, the store and the rules; passes them on as `settings`."""

    @wraps(function)
    def command(**given: Any) -> Any:
        take, size = given.pop, given.pop("state_max_mb")
        tuning = ("observe", "strict", "dsml", "max_buffer_chars")
        headers = (*take("upstream_header"), *take("upstream_header_env"))
        settings = ProxySettings(
            upstream=take("upstream"),
            profile=take("profile"),
            options=replace(take("options"), **{name: take(name) for name in tuning}),
            api_key_env=take("upstream_api_key_env"),
            extra_headers=tuple({each.name: each.value for each in headers}.items()),
            header_timeout_ms=take("upstream_timeout_ms"),
            idle_timeout_ms=take("idle_timeout_ms"),
            state=take("state"),
            state_ttl_ms=take("state_ttl_ms"),
            state_max_bytes=size and size * 2**20,
            diagnostics_log=take("diagnostics_log"),
            prices=take("prices"),
        )
        return function(settings=settings, **given)

    return with_flags(rule_flags(command), _FLAGS)


def server_flags(function: Command) -> Command:
    """`proxy_flags`, and the flags about where and for whom the proxy listens."""

    @wraps(function)
    def command(settings: ProxySettings, **given: Any) -> Any:
        settings = replace(
            settings,
            host=given.pop("host"),
            port=given.pop("port"),
            allow_hosts=given.pop("allow_host"),
            access_token=given.pop("access_token_env"),
            workers=given.pop("workers"),
        )
        return function(settings=settings, **given)

    return with_flags(proxy_flags(command), _SERVER_FLAGS)
