"""`seekmend proxy` from start to end."""

import socket
import sys
from contextlib import suppress

from seekmend import __version__
from seekmend.core.errors import InputError
from seekmend.core.redact import printable, public_url, without_keys
from seekmend.proxy.lending import Lender
from seekmend.proxy.loop import run_loop, serve_until_stopped
from seekmend.proxy.server import listen, serving, store_for, url_of
from seekmend.proxy.settings import ProxySettings
from seekmend.store import is_remote, location_in_force

_MAX_OPEN_FILES = 65_536


def run(settings: ProxySettings) -> None:
    if settings.workers > 1 and location_in_force(settings.state) == "memory":
        raise InputError("workers cannot share --state memory; use a file or redis://")
    store_for(settings).close()  # a bad location is refused before the greeting shows it
    _allow_many_connections()
    with listen(settings) as listener:
        hello = _greeting(settings, listener)
        if settings.workers == 1:
            run_loop(serve_until_stopped(settings, listener, hello))
            return
        from seekmend.proxy.workers import supervise

        run_loop(_try_settings(settings))
        print(hello, file=sys.stderr)
        supervise(settings, listener)


async def _try_settings(settings: ProxySettings) -> None:
    """A bad setting is told once, and not by each worker in turn."""
    async with serving(settings, listener=socket.create_server(("127.0.0.1", 0))):
        pass


def _allow_many_connections() -> None:
    """Each open stream takes two files, and the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _greeting(settings: ProxySettings, listener: socket.socket) -> str:
    url, lender = url_of(listener), Lender(settings)
    profile = settings.profile_in_force
    if lender.withheld:
        key = "the client's own; to lend one to this host, name it with --upstream-api-key-env"
    elif not lender.key:
        unset = f" ({settings.key_variable} is not set)" if settings.key_variable else ""
        key = f"the client's own{unset}"
    elif not lender.needs_token:
        key = f"the client's own, or else {settings.key_variable}"
    elif settings.access_token:
        key = f"the client's own, or {settings.key_variable} for the access token"
    else:
        key = "the client's own; to lend one off loopback, set SEEKMEND_ACCESS_TOKEN"
    state = (location_in_force(settings.state) or "this user's own file").strip()
    rows = {
        "Chat, Responses": f"{url}/v1",
        "Messages": f"{url}/anthropic",
        "Live page": f"{url}/" + "?token=ACCESS_TOKEN" * lender.needs_token,
        "Upstream": f"{without_keys(public_url(settings.upstream))} ({profile.name})",
        "Key": key,
        "Extra headers": ", ".join(name for name, _ in settings.extra_headers),
        "Store": public_url(state) if is_remote(state) else state,
        "Workers": str(settings.workers) * (settings.workers > 1),
        "Log": str(settings.diagnostics_log or ""),
        "Mode": "observe: nothing is changed" * settings.options.observe,
    }
    lines = [printable(f"  {name:<16} {value}") for name, value in rows.items() if value]
    return "\n".join([f"seekmend {__version__} is ready. Set your client's base URL:", *lines])
