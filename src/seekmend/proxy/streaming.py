"""A streamed reply on its way through the exchange to the client."""

import asyncio
from contextlib import suppress

import aiohttp
from aiohttp import web

from seekmend.core.exchange import Exchange
from seekmend.core.streams.failures import KEEP_ALIVE
from seekmend.core.streams.stream import Close
from seekmend.proxy.direct import Source
from seekmend.proxy.silence import Flow
from seekmend.proxy.tap import pour

#: How long to wait for the HTTP body's end after the last event, to use its connection again.
_LINGER_SECONDS = 0.05


class Stream(Flow):
    __slots__ = ("_chunked", "_client", "_exchange", "_unsent")

    def __init__(self, request: web.BaseRequest, source: Source, exchange: Exchange) -> None:
        super().__init__(request, source)
        self._exchange = exchange
        self._client = request.protocol
        self._chunked = request.version >= aiohttp.HttpVersion11
        #: Bytes that wait for the store, or that go out together with the body's end.
        self._unsent = b""

    async def send(self, response: web.StreamResponse) -> None:
        exchange, content = self._exchange, self.source.content
        how: Close = "closed"
        while not (exchange.finished or content.at_eof()):
            self._write(self._unsent)
            self._unsent = b""
            if self._client.writing_paused:
                await self.request.writer.drain()
            try:
                await pour(self.source, self._take)
            except (TimeoutError, aiohttp.ClientError) as error:
                how = "stalled" if isinstance(error, TimeoutError) else "dropped"
                break
            if exchange.due:
                await exchange.remember()
        self.holding = 0
        last = self._unsent + exchange.close(how)
        if exchange.due:
            await exchange.remember()
        if how != "closed" and not exchange.ends_clearly:
            self._write(last)
            raise ConnectionResetError
        await response.write_eof(last)
        if exchange.finished and not content.is_eof():
            with suppress(TimeoutError, aiohttp.ClientError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    await content.wait_eof()

    def keep_alive(self) -> None:
        self._write(KEEP_ALIVE)

    def _take(self, chunk: bytes) -> bool:
        exchange = self._exchange
        self.quiet = 0
        data = exchange.feed(chunk)
        if exchange.due or exchange.finished:
            self._unsent = data
            return False
        self.holding = 0 if data else self.holding or 1
        self._write(data)
        return not self._client.writing_paused

    def _write(self, data: bytes) -> None:
        """aiohttp's own `write` is a coroutine, which a socket's callback cannot await."""
        transport = self._client.transport
        if data and transport and not transport.is_closing():
            transport.write(b"%x\r\n%b\r\n" % (len(data), data) if self._chunked else data)
