"""A connection to the upstream: a request and its reply, and then back to the pool."""

import asyncio
from typing import Any, cast

from httptools import HttpResponseParser

from seekmend.proxy.http.connection import Connection

#: How long an unused connection is kept, and how long once the host has been the first to close
#: one. uvicorn, and so vLLM, does after 5 seconds, and a request that sets out just then is lost.
IDLE_SECONDS, WARY_IDLE_SECONDS = 15.0, 4.0
#: How long to wait for the HTTP body's end after a stream's last event.
_LINGER_SECONDS = 1.0


class Idle(dict["Source", None]):
    """The unused connections, the newest last."""

    def __init__(self) -> None:
        self.seconds = IDLE_SECONDS


class Source(Connection, asyncio.Protocol):
    __slots__ = ("_idle", "_released", "status")

    _parser: HttpResponseParser

    def __init__(self, watched: set[Connection], idle: Idle) -> None:
        super().__init__(watched)
        self.status = 0
        self._idle = idle
        self._released = False
        self._parser = HttpResponseParser(self)
        # Browsers and curl read these too, so servers get away with them.
        self._parser.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def take_up(self, patience: float) -> None:
        """Get ready for a request."""
        self._expect_next()
        self.patience, self._released = patience, False

    def release(self, *, ending: bool = False) -> None:
        """Hang up, which stops the model, unless the reply is complete or about to be."""
        # A refusal may have come before the request was read to its end.
        if not (self.reusable and self.status == 200 and (self.complete or ending)):
            self.transport.abort()
            return
        self._released, self.quiet = True, 0.0
        if self.complete:
            self._pieces.clear()
            self.patience, self._idle[self] = self._idle.seconds, None
        else:
            self.patience = _LINGER_SECONDS

    def tick(self, seconds: float) -> None:
        if self._released and self._pieces:  # the stream goes on after its last event
            self.transport.abort()
        super().tick(seconds)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if transport.get_extra_info("sslcontext"):
            # Or uvloop reads ahead while reading is paused, and drops all that if the host closes.
            cast(Any, transport).set_read_buffer_limits(1, 0)

    def eof_received(self) -> None:
        if self in self._idle and self.quiet > WARY_IDLE_SECONDS:
            self._idle.seconds = WARY_IDLE_SECONDS
        self.transport.abort()  # closing would wait until the host has read all of the request

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.pop(self, None)
        chunked = b"chunked" in self.hop.get(b"transfer-encoding", b"").lower()
        if self.begun and not (chunked or b"content-length" in self.hop or exc or self._error):
            # Such a body ends with its connection.
            self.complete, self._take = True, None
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()
        if self.status >= 200:
            super().on_headers_complete()
            self.reusable = self.reusable and self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self.complete = self.begun  # not after a 100 Continue
        if self._released:
            self.release()
