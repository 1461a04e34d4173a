"""A client's connection: its requests one after another."""

import asyncio
import math
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from http.client import responses
from io import BytesIO

from httptools import HttpRequestParser

from seekmend.proxy.http.codings import MAX_BODY_BYTES, too_large
from seekmend.proxy.http.connection import Connection, Take
from seekmend.proxy.http.fields import lines

SCRATCH_BYTES = 2**15
#: How long a client may go on sending a body that has been refused. Closing at once would reset
#: the connection before the client has read the refusal.
_LINGER_SECONDS = 10
#: Between requests. Longer than a load balancer waits, so that it is the one to close.
_KEEP_OPEN_SECONDS = 3700
_RESET_ON_CLOSE = (socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@cache
def _status_line(status: int) -> bytes:
    return f"HTTP/1.1 {status} {responses.get(status, '')}\r\n".encode()


class Client(Connection, asyncio.BufferedProtocol):
    __slots__ = (
        "_handle",
        "_idle_seconds",
        "_room",
        "_scratch",
        "_takes_chunks",
        "_target",
        "_task",
        "method",
        "on_tick",
        "replying",
        "target",
    )

    _parser: HttpRequestParser
    _pause_at = SCRATCH_BYTES

    def __init__(
        self,
        watched: set[Connection],
        handle: Callable[["Client"], Awaitable[None]],
        idle_seconds: float,
        scratch: memoryview,
    ) -> None:
        """The clients of one event loop can share a `scratch` of `SCRATCH_BYTES`."""
        super().__init__(watched)
        self.method = self.target = b""
        #: The reply's status can no longer change.
        self.replying = False
        #: Called on each tick of the watch, with its seconds.
        self.on_tick: Callable[[float], None] | None = None
        self._idle_seconds = idle_seconds
        self._takes_chunks = True
        self._handle = handle
        self._scratch = scratch
        #: What is still empty of a body that is being received in place.
        self._room: memoryview | None = None
        self._target = b""
        self._parser = HttpRequestParser(self)

    def reply(self, status: int, fields: bytes, body: bytes) -> None:
        if self.method == b"HEAD":
            self.begin_reply(status, fields, b"%d" % len(body))
            self.end(b"")
        else:
            self.send(self._reply_head(status, fields), body)

    def begin_reply(self, status: int, fields: bytes, length: bytes | None = None) -> None:
        """Go on with `write` and `end`."""
        open_ended = length is None and self.method != b"HEAD" and status not in (204, 304)
        if length is not None:
            fields += b"content-length: %b\r\n" % length
        self.begin(self._reply_head(status, fields), chunked=open_ended and self._takes_chunks)

    def close_when_idle(self) -> None:
        self.reusable = False
        if not self.begun:
            self.transport.close()

    async def pour(self, take: Take) -> None:
        self._ask_for_body()
        await super().pour(take)

    async def body(self) -> bytes:
        """May raise `BodyError`."""
        if self.complete:
            return self.arrived()
        length = int(self.hop.get(b"content-length", 0))
        if length > MAX_BODY_BYTES:
            raise too_large()
        if self.decode or not length:
            return await self.read()
        # An agent resends its whole history. The parser's way would copy all of it twice more.
        self._ask_for_body()
        body = BytesIO(bytes(length))
        start = body.write(self.arrived())
        self._room = body.getbuffer()[start:]
        while not self.complete:
            await self._news()
        return body.getvalue()

    def tick(self, seconds: float) -> None:
        if self.on_tick:
            self.on_tick(seconds)
        if self._drained or self.transport.is_closing() or (self.begun and not self.complete):
            self.patience = self._idle_seconds
        else:
            self.patience = math.inf if self.begun else _KEEP_OPEN_SECONDS
        super().tick(seconds)

    def _ask_for_body(self) -> None:
        is_waiting = self.hop.pop(b"expect", b"").lower() == b"100-continue"
        if is_waiting and self._takes_chunks and not (self.replying or self.transport.is_closing()):
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def _reply_head(self, status: int, fields: bytes) -> bytes:
        self.replying = True
        self.reusable = self.reusable and self.complete
        return _status_line(status) + fields + (b"" if self.reusable else b"connection: close\r\n")

    async def _serve(self) -> None:
        try:
            while True:
                await self.head()
                await self._handle(self)
                if not self.reusable:
                    break
                self.replying = False
                self._expect_next()
                if self._drained:
                    await self._drained
            self.decode = None
            async with asyncio.timeout(_LINGER_SECONDS):
                await self.pour(lambda _: True)
        except (TimeoutError, ConnectionError):
            # HTTP/1.0, which nginx speaks by default, takes an orderly close for the reply's end.
            if not (self._takes_chunks or self.transport.is_closing()):
                with suppress(OSError):
                    self.transport.get_extra_info("socket").setsockopt(*_RESET_ON_CLOSE)
        finally:
            self.quiet = 0.0
            self.transport.close()

    def _malformed(self) -> None:
        if not self.replying:
            self.reusable = False
            self.reply(400, b"content-type: text/plain\r\n", b"seekmend: not valid HTTP/1.1\n")
        self.transport.close()
        self._task.cancel()

    def _upgraded(self, rest: bytes | memoryview) -> None:
        """The parser stops at an offer of another protocol, which Java's client makes on every
        request. The offer is declined by reading the request again without it."""
        if self.hop.pop(b"upgrade", None) is None:
            self._malformed()
            return
        version = self._parser.get_http_version().encode()
        fields = lines((*self.fields, *self.hop.items()))
        self._expect_next()
        self._parser = HttpRequestParser(self)
        head = b"%b %b HTTP/%b\r\n%b\r\n" % (self.method, self.target, version, fields)
        self.data_received(head + rest)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._watched.add(self)
        self._task = self._loop.create_task(self._serve())

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._room or self._scratch

    def buffer_updated(self, nbytes: int) -> None:
        if self._room is None:
            self.data_received(self._scratch[:nbytes])
            return
        self.quiet, self._room = 0.0, self._room[nbytes:] or None
        if self._room is None:
            self._parser = HttpRequestParser(self)  # the old one still waits for this body
            self.complete = True
            self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._task.cancel()
        del self._task  # its traceback would keep this object and the body for the collector
        self._room = None
        super().connection_lost(exc)

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        parser = self._parser
        self.method, self.target, self._target = parser.get_method(), self._target, b""
        self._takes_chunks = parser.get_http_version() == "1.1"
        self.reusable = self.reusable and self._takes_chunks and parser.should_keep_alive()
