"""A request in one of the dialects: the port of its exchange, and the way of its reply."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from seekmend import store
from seekmend.core.exchange import Exchange, Head, UpstreamError, Whole
from seekmend.core.routes import beta_path
from seekmend.proxy.admission import Route
from seekmend.proxy.errors import JSON_FIELDS
from seekmend.proxy.http.client_side import Client
from seekmend.proxy.http.codings import BodyError, decoder_for
from seekmend.proxy.http.fields import bytes_of, lines, text_lines
from seekmend.proxy.http.upstream_side import Source
from seekmend.proxy.streaming import Stream
from seekmend.proxy.upstream import Upstream
from seekmend.reports.live import finding_headers

T = TypeVar("T")

#: DeepSeek sends blank lines ahead of a slow whole reply. After this long they are passed on,
#: or a tunnel or the client would give up; the status can then no longer change.
BLANK_LINES_AFTER_SECONDS = 50.0


class Call:
    __slots__ = ("_client", "_exchange", "_route", "_source", "_store", "_upstream")
    _exchange: Exchange
    _source: Source

    def __init__(
        self, client: Client, route: Route, upstream: Upstream, reasoning: store.Store
    ) -> None:
        self._client = client
        self._route = route
        self._upstream = upstream
        self._store = reasoning

    async def serve(self, exchange: Exchange, body: bytes) -> None:
        self._exchange, client = exchange, self._client
        try:
            whole = await exchange.answer(body)
            if whole is None:
                self._begin_reply()
                await Stream(client, self._source, exchange).send()
            elif client.replying:
                client.end(whole.body)
            else:
                client.reply(whole.status, self._reply_fields(whole), whole.body)
        finally:
            self._release()
            del self._exchange

    def edition(self) -> object:
        return self._store.edition()

    def is_behind(self) -> bool:
        return self._store.is_behind()

    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        return await store.load(self._store, keys)

    async def save(self, keys: Sequence[bytes], value: bytes) -> None:
        await store.save(self._store, keys, value)

    async def aside(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def send(self, body: bytes, to_beta: bool) -> Head:
        self._release()
        path = beta_path(self._route.path) if to_beta else self._route.path
        source = self._source = await self._upstream.post(self._route, path, body)
        fields = dict(source.fields)
        if coding := fields.get(b"content-encoding"):
            try:
                source.decode = decoder_for(coding)
            except BodyError as error:
                raise UpstreamError(f"The reply is {error}.") from None
        return Head(source.status, fields.get(b"content-type", b"").decode("latin-1"))

    async def read(self) -> bytes:
        source = self._source
        try:
            return await source.read(self._pass_blank_line if source.status == 200 else None)
        except TimeoutError:
            message = f"The upstream's reply fell silent for {self._upstream.idle_seconds:g} s."
            raise UpstreamError(message, timed_out=True) from None
        except ConnectionError:
            raise UpstreamError("The upstream broke off in the middle of its reply.") from None
        except BodyError as error:
            raise UpstreamError(f"The reply is {error}.") from None

    def _pass_blank_line(self) -> None:
        if self._exchange.elapsed() > BLANK_LINES_AFTER_SECONDS:
            self._begin_reply()
            self._client.write(b"\n")

    def _begin_reply(self) -> None:
        if not self._client.replying:
            self._client.begin_reply(200, self._reply_fields())

    def _reply_fields(self, whole: Whole | None = None) -> bytes:
        ours, replaced = _written(tuple(finding_headers(self._exchange.record).items()))
        if whole and whole.own:
            return JSON_FIELDS + ours
        return lines([field for field in self._source.fields if field[0] not in replaced]) + ours

    def _release(self) -> None:
        if hasattr(self, "_source"):
            self._source.release(ending=self._exchange.finished)
            del self._source


@lru_cache(256)
def _written(headers: tuple[tuple[str, str], ...]) -> tuple[bytes, frozenset[bytes]]:
    """Our headers' lines, and the names of the upstream's that do not go on."""
    names = [bytes_of(name) for name, _ in headers]
    return text_lines(headers), frozenset([*names, b"content-encoding"])
