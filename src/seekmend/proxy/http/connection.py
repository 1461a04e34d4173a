"""What both of the proxy's sides share: one message coming in, and one going out."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser, HttpResponseParser

from seekmend.proxy.http.codings import MAX_BODY_BYTES, too_large
from seekmend.proxy.http.fields import ONE_HOP, Fields, without_named

#: Handles a piece of a body, and says whether it can take the next without waiting for anything.
Take = Callable[[bytes], bool]

#: Of a head, of trailers, or of anything else between two pieces of a body.
_MAX_FRAMING_BYTES = 2**18
#: A longer body is not copied in order to join it to its head.
_COPIED_BYTES = 2**15
_CHUNK = b"%x\r\n%b\r\n"
_USUAL_CONNECTIONS = (b"keep-alive", b"close")


class Connection(asyncio.BaseProtocol):
    """The parser calls the `on_` methods. One task at a time reads, and one writes."""

    __slots__ = (
        "_chunked",
        "_drained",
        "_error",
        "_fields",
        "_held",
        "_hop",
        "_loop",
        "_parser",
        "_pieces",
        "_reading",
        "_take",
        "_unsent_head",
        "_waiter",
        "_watched",
        "begun",
        "complete",
        "decode",
        "fields",
        "hop",
        "on_body",
        "patience",
        "quiet",
        "reusable",
        "transport",
        "valve",
    )

    transport: asyncio.Transport
    #: Where reading is paused: the transport, or the tunnel that carries it.
    valve: asyncio.Transport
    _parser: HttpRequestParser | HttpResponseParser
    #: Reading stops when so many bytes wait for their reader.
    _pause_at = _MAX_FRAMING_BYTES

    def __init__(self, watched: "set[Connection]") -> None:
        #: The incoming message's fields that cross the proxy, and those that do not.
        self.fields: Fields = ()
        self.hop: dict[bytes, bytes] = {}
        #: Its head has come; all of it has come.
        self.begun = self.complete = False
        #: Decompresses its body, if the reader sets it.
        self.decode: Callable[[bytes], bytes] | None = None
        #: Another message may follow this one.
        self.reusable = True
        #: Seconds since anything came, and how many are too many.
        self.quiet, self.patience = 0.0, math.inf

        self._loop = asyncio.get_running_loop()
        self._watched = watched
        self._fields: list[tuple[bytes, bytes]] = []
        self._hop: dict[bytes, bytes] = {}
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append
        self._held = 0
        self._reading = True
        self._take: Take | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._error: type[OSError] | None = None

        self._chunked = False
        self._unsent_head = b""
        #: Pending while the peer is behind with reading.
        self._drained: asyncio.Future[None] | None = None

    # Reading

    async def head(self) -> None:
        while not self.begun:
            await self._news()

    def has_arrived(self) -> bool:
        return bool(self._pieces)

    def arrived(self) -> bytes:
        """What has come of the body since it was last asked for. May raise `BodyError`."""
        piece = b"".join(self._pieces)
        self._pieces.clear()
        self._held = 0
        if not self._reading:
            self._reading = True
            if not self.valve.is_closing():
                self.valve.resume_reading()
        return self.decode(piece) if self.decode else piece

    async def pour(self, take: Take) -> None:
        """Give `take` the body as it comes, until it says stop or the body is complete.

        The last piece is left for `arrived`. Raises `TimeoutError` or `ConnectionError`.
        """
        if self.complete or (self._pieces and not take(self.arrived())):
            return
        decode = self.decode
        self._take = (lambda piece: take(decode(piece))) if decode else take
        try:
            while self._take is not None:
                await self._news()
        finally:
            self._take = None

    async def read(self, on_blank: Callable[[], None] | None = None) -> bytes:
        """The whole body. `on_blank` is told of each blank piece before the first that is not."""
        if self.complete:
            return self.arrived()
        pieces, size = [], 0

        def keep(piece: bytes) -> bool:
            nonlocal size, on_blank
            pieces.append(piece)
            size += len(piece)
            if size > MAX_BODY_BYTES:
                raise too_large()
            if on_blank and (piece.isspace() or not piece):
                on_blank()
            else:
                on_blank = None
            return True

        await self.pour(keep)
        on_blank = None
        keep(self.arrived())
        return b"".join(pieces)

    def _news(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self, error: Exception | None = None) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is None or waiter.done():
            return
        if error:
            waiter.set_exception(error)
        else:
            waiter.set_result(None)

    def _expect_next(self) -> None:
        self.begun = self.complete = False
        self.decode, self._held, self.quiet = None, 0, 0.0
        self._pieces.clear()
        if not self._reading:  # on Windows, a packet's rest still comes after the pause
            self.arrived()

    # Writing

    def send(self, head: bytes, body: bytes) -> None:
        """A whole message. `head` is its first line and its fields."""
        if self.transport.is_closing():
            return
        head = b"%bcontent-length: %d\r\n\r\n" % (head, len(body))
        if len(body) < _COPIED_BYTES:
            self.transport.write(head + body)
        else:
            self.transport.writelines((head, body))

    def begin(self, head: bytes, *, chunked: bool) -> None:
        """The head goes out with the first `write`, which may be empty."""
        self._chunked = chunked
        self._unsent_head = head + (b"transfer-encoding: chunked\r\n\r\n" if chunked else b"\r\n")

    def write(self, piece: bytes) -> bool:
        """False if the caller has to `drain` before it writes more."""
        if piece and self._chunked:
            piece = _CHUNK % (len(piece), piece)
        if self._unsent_head:
            piece, self._unsent_head = self._unsent_head + piece, b""
        if piece and not self.transport.is_closing():
            self.transport.write(piece)
        return self._drained is None

    def end(self, piece: bytes) -> None:
        if self._chunked:
            piece = (_CHUNK % (len(piece), piece) if piece else b"") + _CHUNK % (0, b"")
        self._chunked = False
        self.write(piece)

    async def drain(self) -> None:
        if self._drained:
            await self._drained

    # Failing

    def tick(self, seconds: float) -> None:
        # While reading is paused the peer is not to blame, unless it does not read either.
        if self._reading or self.transport.get_write_buffer_size():
            self.quiet += seconds
            if self.quiet > self.patience:
                self._fail(TimeoutError)

    def _fail(self, error: type[OSError]) -> None:
        self._error = self._error or error
        self.reusable = False
        self.transport.abort()
        self._wake()

    def _malformed(self) -> None:
        self._fail(ConnectionError)

    def _upgraded(self, rest: bytes | memoryview) -> None:
        self._malformed()

    # The socket's callbacks

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = self.valve = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes | memoryview) -> None:
        self.quiet = 0.0
        try:
            self._parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            self._upgraded(data[upgrade.args[0] :])
            return
        except HttpParserError:
            if not self.complete:
                self._malformed()
                return
            self.reusable = False  # the message is sound, and what follows it is not read
        take, pieces = self._take, self._pieces
        if self.complete:
            self._take = None
        elif take and pieces:
            piece, self._held = b"".join(pieces), 0
            pieces.clear()
            try:
                if take(piece):
                    return
            except Exception as error:
                self._wake(error)
            self._take = None
        else:
            self._hold(len(data))
        if self.begun and self._take is None:
            self._wake()

    def _hold(self, size: int) -> None:
        self._held += size
        if self._pieces and self._held >= self._pause_at:
            self._reading = False
            self.valve.pause_reading()
        elif self._held > _MAX_FRAMING_BYTES:
            self._malformed()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watched.discard(self)
        del self._parser  # it refers to this object, which would wait for the collector
        self._error = self._error or ConnectionError
        self.reusable = False
        self._wake()
        self.resume_writing()

    def pause_writing(self) -> None:
        self._drained, self.quiet = self._loop.create_future(), 0.0

    def resume_writing(self) -> None:
        drained, self._drained = self._drained, None
        if drained:
            with suppress(asyncio.InvalidStateError):  # its waiter was cancelled
                drained.set_result(None)

    # The parser's callbacks

    def on_message_begin(self) -> None:
        if self.begun:
            raise HttpParserError("a message out of turn")
        self._fields, self._hop = [], {}

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in ONE_HOP:
            self._hop[name] = value
        else:
            self._fields.append((name, value))

    def on_headers_complete(self) -> None:
        # Copies, which trailers cannot change.
        self.fields, self.hop, self.begun = tuple(self._fields), self._hop.copy(), True
        connection = self.hop.get(b"connection")
        if connection and connection not in _USUAL_CONNECTIONS:
            self.fields = without_named(self.fields, connection)

    def on_message_complete(self) -> None:
        self.complete = True


async def watch(connections: set[Connection], seconds: float) -> None:
    """One timer for all, where a timeout on each read would cost one a packet."""
    while True:
        await asyncio.sleep(seconds)
        for connection in list(connections):
            connection.tick(seconds)
