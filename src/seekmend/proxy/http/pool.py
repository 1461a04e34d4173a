"""Connections to one origin, directly or through the user's HTTP proxy."""

import asyncio
import socket
import ssl
from collections.abc import Sequence

from aiohappyeyeballs import AddrInfoType, start_connection
from yarl import URL

from seekmend.core.exchange import UpstreamError
from seekmend.proxy.http.connection import Connection
from seekmend.proxy.http.fields import basic_credentials
from seekmend.proxy.http.upstream_side import Idle, Source

CONNECT_SECONDS = 30
FAILED = "The connection to the upstream failed."
#: Before the host's next address is tried too, as RFC 8305 advises.
_HEAD_START_SECONDS = 0.25
_CAUSES: tuple[tuple[type[Exception], str], ...] = (
    (ssl.SSLCertVerificationError, "Its TLS certificate is not trusted."),
    (ssl.SSLError, "The TLS handshake failed."),
    (socket.gaierror, "Its name does not resolve."),
    (UnicodeError, "Its name does not resolve."),
    (OSError, "It does not take connections."),
)


def _failed(cause: str) -> UpstreamError:
    return UpstreamError(f"{FAILED} {cause}")


class Pool:
    def __init__(
        self,
        origin: URL,
        proxy: URL | None,
        tls: ssl.SSLContext | None,
        watched: set[Connection],
        header_seconds: float,
    ) -> None:
        self._origin = origin
        self._proxy = proxy
        self._tls = tls
        self._watched = watched
        self._header_seconds = header_seconds
        self._idle = Idle()
        self._lookup: asyncio.Task[Sequence[AddrInfoType]] | None = None
        self._proxy_fields = ""
        if proxy and proxy.user:
            credentials = basic_credentials(proxy.user, proxy.password)
            self._proxy_fields = f"proxy-authorization: {credentials}\r\n"

    def opening(self, method: str, target: str) -> str:
        """A request's first line, and the fields that say where it goes."""
        host = self._origin.host_port_subcomponent
        if self._proxy and self._origin.scheme == "http":
            return (
                f"{method} http://{host}{target} HTTP/1.1\r\nhost: {host}\r\n{self._proxy_fields}"
            )
        return f"{method} {target} HTTP/1.1\r\nhost: {host}\r\n"

    async def acquire(self) -> Source:
        while self._idle:
            source, _ = self._idle.popitem()
            if source.reusable and not source.transport.is_closing():
                break
            source.transport.abort()
        else:
            source = await self._connect()
            # No sooner: uvloop does not report the loss of a connection that is given up halfway.
            if not source.transport.is_closing():
                self._watched.add(source)
        source.take_up(self._header_seconds)
        return source

    async def _connect(self) -> Source:
        try:
            async with asyncio.timeout(min(CONNECT_SECONDS, self._header_seconds)):
                if self._proxy is None:
                    return await self._open(self._origin)
                try:
                    source = await self._open(self._proxy)
                except OSError:
                    raise _failed("The HTTP proxy cannot be reached.") from None
                return await self._tunnel(source) if self._origin.scheme == "https" else source
        except (OSError, UnicodeError) as error:
            # In our own words: the error's text can hold the URL, and so a key.
            raise _failed(next(text for kind, text in _CAUSES if isinstance(error, kind))) from None

    async def _open(self, url: URL) -> Source:
        loop, secure = asyncio.get_running_loop(), url.scheme == "https"
        addresses = await self._addresses(url)
        _, source = await loop.create_connection(
            self._new_source,
            sock=await start_connection(addresses, happy_eyeballs_delay=_HEAD_START_SECONDS),
            ssl=self._tls if secure else None,
            server_hostname=_certified_name(url) if secure else None,
        )
        return source

    async def _addresses(self, url: URL) -> Sequence[AddrInfoType]:
        """A burst of requests shares one look-up, since only a few can run at a time."""
        lookup = self._lookup
        if lookup is None or lookup.done():
            loop = asyncio.get_running_loop()
            asking = loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
            lookup = self._lookup = loop.create_task(asking)
            # Or asyncio would print a failure that nobody waits for any more.
            lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([lookup])
        return lookup.result()

    async def _tunnel(self, plain: Source) -> Source:
        assert self._tls
        place = f"{self._origin.host_subcomponent}:{self._origin.port}"
        head = f"CONNECT {place} HTTP/1.1\r\nhost: {place}\r\n{self._proxy_fields}\r\n"
        source = self._new_source()
        try:
            plain.write(head.encode())
            await plain.head()
            if plain.status != 200:
                raise _failed("The HTTP proxy refused the tunnel.")
            secured = await asyncio.get_running_loop().start_tls(
                plain.transport, source, self._tls, server_hostname=_certified_name(self._origin)
            )
        except BaseException:
            plain.transport.abort()
            raise
        assert secured
        source.connection_made(secured)
        source.valve = plain.transport  # paused TLS would lose what came with the tunnel's end
        return source

    def _new_source(self) -> Source:
        return Source(self._watched, self._idle)


def _certified_name(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")
