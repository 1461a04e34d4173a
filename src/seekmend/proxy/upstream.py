"""The connection to the upstream."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterable
from functools import lru_cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import hdrs
from multidict import CIMultiDict
from yarl import URL

from seekmend.core.errors import InputError
from seekmend.core.exchange import UpstreamError
from seekmend.core.profiles import Profile, is_loopback
from seekmend.core.routes import upstream_paths
from seekmend.proxy.settings import ProxySettings

CONNECT_SECONDS = 30
#: OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR.
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
MAX_HEADER_BYTES = 2**16

_UNSAID = frozenset({hdrs.ACCEPT, hdrs.ACCEPT_ENCODING, hdrs.CONTENT_TYPE, hdrs.USER_AGENT})
_CAUSES: tuple[tuple[type[BaseException], str], ...] = (
    (aiohttp.ClientConnectorCertificateError, "Its TLS certificate is not trusted."),
    (aiohttp.ClientSSLError, "The TLS handshake failed."),
    (aiohttp.ClientProxyConnectionError, "The HTTP proxy cannot be reached."),
    (aiohttp.ClientHttpProxyError, "The HTTP proxy refused the tunnel."),
    (aiohttp.ClientConnectorDNSError, "Its name does not resolve."),
    (aiohttp.ClientConnectorError, "It does not take connections."),
    (aiohttp.ConnectionTimeoutError, "It does not take connections."),
)


class Upstream:
    def __init__(self, settings: ProxySettings, profile: Profile) -> None:
        url = URL(settings.upstream)
        self._origin = str(url.origin())
        self._base = url.raw_path.rstrip("/").removesuffix("/chat/completions")
        self._official = profile.official
        self._seconds = settings.header_timeout_ms / 1000
        self._proxy = _http_proxy(url)
        self._urls = lru_cache(128)(self._urls_for)
        connector = aiohttp.TCPConnector(limit=0, ssl=_tls() if url.scheme == "https" else True)
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(
        self, path: str, query: str, headers: CIMultiDict[str], body: bytes
    ) -> aiohttp.ClientResponse:
        """A request in one of the dialects. Its reply is decompressed."""
        urls = self._urls(path, query)
        response = await self._request("POST", urls[0], headers, body, decoded=True)
        if response.status != 404 or len(urls) == 1:
            return response
        # Hosts differ on /v1. If neither path is known, the first refusal is the one to show.
        unwanted = response
        try:
            other = await self._request("POST", urls[1], headers, body, decoded=True)
            if other.status not in (404, 405):
                response = other
                if other.status == 200:
                    urls.reverse()
            else:
                unwanted = other
        finally:
            unwanted.close()
        return response

    async def relay(
        self,
        method: str,
        path: str,
        query: str,
        headers: CIMultiDict[str],
        body: AsyncIterable[bytes] | None,
    ) -> aiohttp.ClientResponse:
        """Any other request. Both bodies stay as they are."""
        return await self._request(method, self._urls(path, query)[0], headers, body, decoded=False)

    def _urls_for(self, path: str, query: str) -> list[URL]:
        paths = upstream_paths(self._base, path, official=self._official)
        ending = f"?{query}" if query else ""
        return [URL(self._origin + each + ending, encoded=True) for each in paths]

    async def _request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: object, *, decoded: bool
    ) -> aiohttp.ClientResponse:
        try:
            async with asyncio.timeout(self._seconds):
                return await self._session.request(
                    method,
                    url,
                    headers=headers,
                    data=body,
                    proxy=self._proxy,
                    allow_redirects=False,
                    auto_decompress=decoded,
                    skip_auto_headers=None if decoded else _UNSAID,
                )
        except (aiohttp.ClientError, OSError) as error:
            # The error's own text can hold the URL, and so a key.
            cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), None)
            if cause is None and isinstance(error, TimeoutError):
                message = f"The upstream sent no headers within {self._seconds:g} s."
                raise UpstreamError(message, timed_out=True) from None
            cause = cause or "It broke off before its headers."
            raise UpstreamError(f"The connection to the upstream failed. {cause}") from None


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
