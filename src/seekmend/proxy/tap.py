"""Taking a stream's chunks as the socket delivers them.

A model sends a token a packet. Waking a task for each costs as much as all the rules together.
"""

import asyncio
from collections.abc import Callable

import aiohttp

from seekmend.proxy.direct import Source

#: Handles a chunk, and says whether it can take the next without waiting for anything.
Take = Callable[[bytes], bool]


async def pour(source: Source, take: Take) -> None:
    """Give `take` what has come, or else wait and give it what comes. Call again until the end.

    Raises what reading the body would.
    """
    content, transport = source.content, source.transport
    if chunk := content.read_nowait():
        take(chunk)
    elif content.is_eof():
        return
    elif transport is None or transport.is_closing():
        take(await content.readany())
    else:
        tap = _Tap(transport, content, take)
        try:
            await tap.done
        finally:
            tap.remove()


class _Tap(asyncio.Protocol):
    """Stands before aiohttp's protocol, and empties its reader after each of its reads."""

    def __init__(
        self, transport: asyncio.Transport, content: aiohttp.StreamReader, take: Take
    ) -> None:
        inner = transport.get_protocol()
        assert isinstance(inner, asyncio.Protocol)
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._transport: asyncio.Transport | None = transport
        self._inner = inner
        self._content = content
        self._take = take
        #: aiohttp's parser read the latest packet as one plain chunk, so it expects another.
        self._between_chunks = False
        transport.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        size, _, rest = data.partition(b"\r\n")
        # Nearly every packet is exactly one chunk of HTTP's chunked coding.
        inside = (
            rest[:-2] if size.lower() == b"%x" % (len(rest) - 2) and rest[-2:] == b"\r\n" else b""
        )
        try:
            if self._take(inside) if inside and self._between_chunks else self._parse(data, inside):
                return
        except Exception as error:
            if not self.done.done():
                self.done.set_exception(error)
        self.remove()

    def _parse(self, data: bytes, inside: bytes) -> bool:
        """Whether the tap can stay."""
        self._inner.data_received(data)
        if self._content.is_eof():  # the connection is back in the pool
            return False
        chunk = self._content.read_nowait()
        self._between_chunks = bool(inside) and chunk == inside
        while chunk:
            if not self._take(chunk):
                return False
            chunk = self._content.read_nowait()  # a parser that was paused has more
        return not self._content.is_eof()

    def remove(self) -> None:
        transport, self._transport = self._transport, None
        if transport and not transport.is_closing():
            transport.set_protocol(self._inner)
        if not self.done.done():
            self.done.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._inner.connection_lost(exc)
        self.remove()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()
