"""A request in one of the dialects: the port of its exchange, and the way of its reply."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

import aiohttp
from aiohttp import hdrs, web
from multidict import CIMultiDict

from seekmend import store
from seekmend.core.exchange import Exchange, Head, UpstreamError, Whole
from seekmend.core.routes import beta_path
from seekmend.proxy.direct import Source
from seekmend.proxy.headers import end_to_end
from seekmend.proxy.relay import check_redirect
from seekmend.proxy.silence import Flow, Silence
from seekmend.proxy.streaming import Stream
from seekmend.proxy.upstream import Upstream
from seekmend.proxy.whole import send_whole
from seekmend.reports.live import finding_headers

T = TypeVar("T")

MAX_REPLY_BYTES = 64 * 2**20
#: DeepSeek sends blank lines ahead of a slow whole reply. After this long they are passed on,
#: or a tunnel or the client would give up; the status can then no longer change.
BLANK_LINES_AFTER_SECONDS = 50.0


class Call:
    __slots__ = (
        "_headers",
        "_query",
        "_request",
        "_response",
        "_silence",
        "_source",
        "_store",
        "_upstream",
        "exchange",
    )
    exchange: Exchange
    _source: Source

    def __init__(
        self,
        request: web.BaseRequest,
        headers: CIMultiDict[str],
        query: str,
        upstream: Upstream,
        reasoning: store.Store,
        silence: Silence,
    ) -> None:
        self._request = request
        self._headers = headers
        self._query = query
        self._upstream = upstream
        self._store = reasoning
        self._silence = silence
        self._response: web.StreamResponse | None = None

    async def serve(self, exchange: Exchange, body: bytes) -> web.StreamResponse:
        self.exchange = exchange
        try:
            whole = await exchange.answer(body)
            return await (self._send_whole(whole) if whole else self._send_stream())
        finally:
            del self.exchange
            if hasattr(self, "_source"):
                self._source.close()  # a no-op after a whole reply; otherwise it stops the model

    # The port

    def edition(self) -> object:
        return self._store.edition()

    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        return await store.load(self._store, keys)

    async def save(self, keys: Sequence[bytes], value: bytes) -> None:
        await store.save(self._store, keys, value)

    async def aside(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def send(self, body: bytes, to_beta: bool) -> Head:
        path = self._request.rel_url.raw_path
        path = beta_path(path) if to_beta else path
        source = self._source = await self._upstream.post(path, self._query, self._headers, body)
        check_redirect(self._request, source, self._upstream.origin)
        return Head(source.status, source.headers.get(hdrs.CONTENT_TYPE, ""))

    async def read(self) -> bytes:
        content = self._source.content
        if content.is_eof() and not content.exception():
            return await content.readany()  # all of it
        flow = Flow(self._request, self._source)
        self._silence.flows.add(flow)
        chunks, size, waiting = [], 0, self._source.status == 200
        try:
            while True:
                chunk = await content.readany()
                flow.quiet, size = 0, size + len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise UpstreamError(f"The reply is larger than {MAX_REPLY_BYTES >> 20} MiB.")
                chunks.append(chunk)
                if content.at_eof():
                    return b"".join(chunks)
                waiting = waiting and chunk.isspace()
                if waiting and self.exchange.elapsed() > BLANK_LINES_AFTER_SECONDS:
                    await (await self._begun()).write(b"\n")
        except TimeoutError:
            message = f"The upstream's reply fell silent for {self._silence.seconds:g} s."
            raise UpstreamError(message, timed_out=True) from None
        except aiohttp.ClientError:
            raise UpstreamError("The upstream broke off in the middle of its reply.") from None
        finally:
            self._silence.flows.remove(flow)

    # The reply

    async def _send_whole(self, whole: Whole) -> web.StreamResponse:
        if self._response is not None:
            await self._response.write_eof(whole.body)
            return self._response
        if whole.own:
            headers = CIMultiDict({hdrs.CONTENT_TYPE: "application/json"})
        else:
            headers = end_to_end(self._source.headers, decoded=True)
        headers.update(finding_headers(self.exchange.record))
        return await send_whole(self._request, whole.status, headers, whole.body)

    async def _begun(self) -> web.StreamResponse:
        if self._response is None:
            headers = end_to_end(self._source.headers, decoded=True)
            headers.update(finding_headers(self.exchange.record))
            self._response = web.StreamResponse(headers=headers)
            await self._response.prepare(self._request)
        return self._response

    async def _send_stream(self) -> web.StreamResponse:
        response = await self._begun()
        stream = Stream(self._request, self._source, self.exchange)
        self._silence.flows.add(stream)
        try:
            await stream.send(response)
        finally:
            self._silence.flows.remove(stream)
        return response
