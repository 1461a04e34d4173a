"""Keeping web pages out. A browser will post to loopback, or to a name that leads there."""

from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit

from multidict import CIMultiDict

from seekmend.core.profiles import is_loopback
from seekmend.proxy.errors import Refused
from seekmend.proxy.settings import ProxySettings


class Guard:
    def __init__(self, settings: ProxySettings) -> None:
        self._open = not is_loopback(settings.host)
        self._patterns = [name.lower() for name in (settings.host, *settings.allow_hosts)]

    def check_host(self, host: str) -> None:
        if not self._is_ours(host):
            advice = "to serve that name, start the proxy with --allow-host NAME"
            raise Refused(403, "HOST_NOT_ALLOWED", f"the Host header names another site; {advice}")

    def check_not_a_page(self, headers: CIMultiDict[str], *, ours: str | None) -> None:
        """A page from the host `ours` is let in, and so is a link to one."""
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "none")
        if origin is None:
            is_link = headers.get("sec-fetch-dest") == "document"
            allowed = site == "none" or (ours is not None and (is_link or site == "same-origin"))
        else:
            scheme, _, host = origin.lower().partition("://")
            # A desktop program has a scheme of its own, which no page can take.
            is_program = scheme not in ("http", "https", "null", "") and "extension" not in scheme
            allowed = bool(host or scheme == "file") and is_program
            allowed = allowed or (ours is not None and host == ours.lower())
        if not allowed:
            raise Refused(403, "ORIGIN_NOT_ALLOWED", "a web page cannot use this proxy")

    def _is_ours(self, header: str) -> bool:
        try:
            name = (urlsplit(f"//{header}").hostname or "").rstrip(".")
        except ValueError:
            return False
        if is_loopback(name) or any(fnmatchcase(name, pattern) for pattern in self._patterns):
            return True
        # No site can point an address, or a container's bare name, at this machine.
        return self._open and ("." not in name or _is_address(name))


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
