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
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict
from yarl import URL

from seekmend.core.errors import InputError
from seekmend.core.exchange import UpstreamError
from seekmend.core.profiles import Profile, is_loopback
from seekmend.core.routes import upstream_paths
from seekmend.proxy.direct import DirectPosts, Source
from seekmend.proxy.settings import MAX_HEADER_BYTES, ProxySettings

CONNECT_SECONDS = 30
#: OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR.
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

_UNSAID = frozenset({hdrs.ACCEPT, hdrs.ACCEPT_ENCODING, hdrs.CONTENT_TYPE, hdrs.USER_AGENT})
_FAILURES = (aiohttp.ClientError, OSError, HttpProcessingError)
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
        self.origin = url.origin()
        self._base = url.raw_path.rstrip("/").removesuffix("/chat/completions")
        self._official = profile.official
        self._seconds = settings.header_timeout_ms / 1000
        self._proxy = _http_proxy(url)
        self._urls = lru_cache(128)(self._urls_for)
        connector = aiohttp.TCPConnector(limit=0, ssl=_tls() if url.scheme == "https" else True)
        timeout = aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, self._seconds))
        self._direct = DirectPosts(connector, self.origin, timeout, self._seconds)
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=timeout,
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=MAX_HEADER_BYTES,
            skip_auto_headers=_UNSAID,
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(self, path: str, query: str, headers: CIMultiDict[str], body: bytes) -> Source:
        """A request in one of the dialects. Its reply is decompressed."""
        urls, send = self._urls(path, query), self._post if self._proxy else self._direct.post
        headers[hdrs.ACCEPT_ENCODING] = "gzip, deflate"
        try:
            source = await send(urls[0], headers, body)
            if source.status != 404 or len(urls) == 1:
                return source
            # Hosts differ on /v1. If neither path is known, the first refusal is the one to show.
            unwanted, second = source, urls[1]
            try:
                other = await send(second, headers, body)
                source, unwanted = (
                    (source, other) if other.status in (404, 405) else (other, source)
                )
            finally:
                unwanted.close()
        except _FAILURES as error:
            raise self._explained(error) from None
        if source.status == 200:
            urls[:] = [second]
        return source

    async def relay(
        self,
        method: str,
        path: str,
        query: str,
        headers: CIMultiDict[str],
        body: AsyncIterable[bytes] | None,
    ) -> Source:
        """Any other request. Both bodies stay as they are."""
        try:
            return await self._request(method, self._urls(path, query)[0], headers, body, False)
        except _FAILURES as error:
            raise self._explained(error) from None

    def _urls_for(self, path: str, query: str) -> list[URL]:
        paths = upstream_paths(self._base, path, official=self._official)
        ending = f"?{query}" if query else ""
        return [URL(f"{self.origin}{each}{ending}", encoded=True) for each in paths]

    async def _post(self, url: URL, headers: CIMultiDict[str], body: bytes) -> Source:
        return await self._request("POST", url, headers, body, True)

    async def _request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: object, decompress: bool
    ) -> Source:
        async with asyncio.timeout(self._seconds):
            response = await self._session.request(
                method,
                url,
                headers=headers,
                data=body,
                proxy=self._proxy,
                allow_redirects=False,
                auto_decompress=decompress,
            )
        transport = response.connection.transport if response.connection else None
        return Source(
            response.status, response.headers, response.content, transport, response.close
        )

    def _explained(self, error: Exception) -> UpstreamError:
        """In our own words: the error's text can hold the URL, and so a key."""
        cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), None)
        if cause is None and isinstance(error, TimeoutError):
            message = f"The upstream sent no headers within {self._seconds:g} s."
            return UpstreamError(message, timed_out=True)
        cause = cause or "It sent no HTTP reply."
        return UpstreamError(f"The connection to the upstream failed. {cause}")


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
