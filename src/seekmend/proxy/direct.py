"""Posting through aiohttp's pool, writer and parser, without its session.

A session builds a request and a response object for each call, for cookies, redirects, tracing
and authentication, none of which a proxy wants. That is a fifth of a small request's cost.
"""

import asyncio
from collections.abc import Callable

import aiohttp
from aiohttp import hdrs
from aiohttp.http import StreamWriter
from msgspec import Struct
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from seekmend.proxy.settings import MAX_HEADER_BYTES

#: A longer body is not copied to go out in one write with its headers.
_JOINED_BYTES = 2**15


class Source(Struct):
    """The upstream's reply, with its body still to come."""

    status: int
    headers: CIMultiDictProxy[str]
    content: aiohttp.StreamReader
    #: None once the whole body has come.
    transport: asyncio.Transport | None
    #: Hangs up, unless the whole body has come.
    close: Callable[[], None]


class DirectPosts:
    def __init__(
        self,
        connector: aiohttp.BaseConnector,
        origin: URL,
        connecting: aiohttp.ClientTimeout,
        header_seconds: float,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._connector = connector
        # The pool needs a request only to know where to connect.
        self._where = aiohttp.ClientRequest("POST", origin, loop=self._loop)
        self._host = self._where.headers[hdrs.HOST]
        self._connecting = connecting
        self._seconds = header_seconds

    async def post(self, url: URL, headers: CIMultiDict[str], body: bytes) -> Source:
        connection = await self._connector.connect(self._where, [], self._connecting)
        protocol = connection.protocol
        assert protocol is not None
        timer = self._loop.call_later(self._seconds, protocol.set_exception, TimeoutError())
        try:
            protocol.set_response_params(read_until_eof=True, max_field_size=MAX_HEADER_BYTES)
            headers[hdrs.HOST], headers[hdrs.CONTENT_LENGTH] = self._host, str(len(body))
            writer = StreamWriter(protocol, self._loop)
            await writer.write_headers(f"POST {url.raw_path_qs} HTTP/1.1", headers)
            if len(body) > _JOINED_BYTES:
                writer.send_headers()
            await writer.write(body, drain=False)  # a refusal can come before the body is taken
            message, content = await protocol.read()
            while message.code < 200:
                message, content = await protocol.read()
        except BaseException:
            connection.close()
            raise
        finally:
            timer.cancel()
        if message.code != 200:
            protocol.force_close()
        content.on_eof(connection.release)
        return Source(
            message.code, message.headers, content, connection.transport, connection.close
        )
