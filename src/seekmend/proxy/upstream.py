"""The way to the upstream."""

import os
import ssl
from functools import lru_cache
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from seekmend.core.errors import InputError
from seekmend.core.exchange import UpstreamError
from seekmend.core.profiles import Profile, is_loopback
from seekmend.core.routes import upstream_paths
from seekmend.proxy.admission import Route
from seekmend.proxy.http.connection import Connection
from seekmend.proxy.http.fields import bytes_of, text_of
from seekmend.proxy.http.pool import FAILED, Pool
from seekmend.proxy.http.upstream_side import Source
from seekmend.proxy.settings import ProxySettings

#: OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR.
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_VISIBLE = bytes(range(0x21, 0x7F))


class Unanswered(UpstreamError):
    """The host may have closed an unused connection just as the request set out."""


class Upstream:
    def __init__(self, settings: ProxySettings, profile: Profile, watched: set[Connection]) -> None:
        url = URL(settings.upstream)
        self.idle_seconds = settings.idle_timeout_ms / 1000
        self._header_seconds = settings.header_timeout_ms / 1000
        self._origin = url.origin()
        self._base = url.raw_path.rstrip("/").removesuffix("/chat/completions")
        self._official = profile.official
        proxy = _http_proxy(url)
        tls = _tls() if "https" in (url.scheme, proxy and proxy.scheme) else None
        self._pool = Pool(self._origin, proxy, tls, watched, self._header_seconds)
        self.acquire = self._pool.acquire
        self.openings = lru_cache(128)(self._openings)

    async def post(self, route: Route, path: str, body: bytes) -> Source:
        openings = self.openings("POST", path, route.query)
        first, last = openings[0], openings[-1]
        source = await self._post(first, route, body)
        if source.status != 404 or first is last:
            return source
        # Hosts differ on /v1. If neither path is known, the first refusal is the one to show.
        unwanted = source
        try:
            other = await self._post(last, route, body)
            source, unwanted = (source, other) if other.status in (404, 405) else (other, source)
        finally:
            unwanted.release()
        if source.status == 200:
            openings[:] = [last]
        return source

    async def wait_for_head(self, source: Source, route: Route) -> None:
        try:
            await source.head()
        except TimeoutError:
            message = f"The upstream sent no headers within {self._header_seconds:g} s."
            raise UpstreamError(message, timed_out=True) from None
        except ConnectionError:
            raise Unanswered(f"{FAILED} It sent no HTTP reply.") from None
        source.patience = self.idle_seconds
        # The proxy follows no redirect. A client does, and drops only `Authorization` on the way.
        if 300 <= source.status < 400 and route.shows_key and not self._stays_here(source):
            raise UpstreamError("The upstream redirects to another host, which would get the key.")

    async def _post(self, opening: bytes, route: Route, body: bytes) -> Source:
        source = await self.acquire()
        try:
            source.send(opening + route.fields, body)
            await self.wait_for_head(source, route)
        except BaseException:
            source.transport.abort()
            raise
        return source

    def _openings(self, method: str, path: str, query: str) -> list[bytes]:
        """How a request for this path may begin, the likeliest first."""
        ending = f"?{query}" if query else ""
        paths = upstream_paths(self._base, path, official=self._official)
        targets = [quote(bytes_of(each + ending), _VISIBLE) for each in paths]
        return [self._pool.opening(method, target).encode() for target in targets]

    def _stays_here(self, source: Source) -> bool:
        places = [text_of(value) for name, value in source.fields if name == b"location"]
        try:
            return all(self._origin.join(URL(each)).origin() == self._origin for each in places)
        except ValueError:
            return False


def _http_proxy(url: URL) -> URL | None:
    """The user's HTTP proxy for this upstream, looked up once and not for each request."""
    proxies, host = getproxies(), url.host or ""
    address = proxies.get(url.scheme) or proxies.get("all")
    # A key for a plain loopback upstream must not leave the machine.
    if not address or (url.scheme == "http" and is_loopback(host)):
        return None
    if proxy_bypass(f"{host}:{url.port}"):
        return None
    address = address if "://" in address else f"http://{address}"
    try:
        if urlsplit(address).scheme in ("http", "https"):
            return URL(address)
    except ValueError:
        pass
    raise InputError(f"set {url.scheme.upper()}_PROXY to an http:// proxy; SOCKS is not supported")


def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context()
    for variable in CA_VARIABLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(path)
            except OSError:
                raise InputError(f"{variable} does not name a file of certificates") from None
    return context
