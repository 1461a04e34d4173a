"""One request through an SDK's HTTP client, written once for both transports."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

import httpx2

from seekmend.core.dialects import dialect_at
from seekmend.core.dialects.base import Dialect
from seekmend.core.exchange import Exchange, Head, UpstreamError
from seekmend.core.keys import carries_key, credential_of, keys_in_query
from seekmend.core.routes import beta_path
from seekmend.core.streams.stream import Close
from seekmend.reports.live import finding_headers
from seekmend.transport.mender import Mender

T = TypeVar("T")

_OF_THE_BYTES = ("content-length", "content-encoding", "transfer-encoding")


def dialect_in(request: httpx2.Request) -> Dialect | None:
    readable = request.method == "POST" and "content-encoding" not in request.headers
    return dialect_at(request.url.path) if readable else None


def with_keys_held_back(request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
    """On a redirect to another host the client drops `Authorization` only, and not `x-api-key`."""
    if response.has_redirect_location:
        here, there = request.url, request.url.join(response.headers["location"])
        if (here.scheme, here.netloc) != (there.scheme, there.netloc):
            for name in [name for name in request.headers if carries_key(name)]:
                del request.headers[name]
    return response


class Call(ABC):
    """The exchange's port. In the sync transport no method ever suspends."""

    source: httpx2.Response

    def __init__(self, mender: Mender, request: httpx2.Request, dialect: Dialect) -> None:
        url, headers = request.url, request.headers
        keys = [value for name, value in headers.items() if carries_key(name)]
        key = credential_of(keys + keys_in_query(url.query.decode()) if url.query else keys)
        host = mender.host_at(f"{url.scheme}://{url.netloc.decode()}{url.path}")
        self.mender = mender
        self._request = request
        self._exchange = Exchange(host, self, dialect, url.path, key)
        self._failure: httpx2.RequestError | None = None
        self._over = self._reported = False

    def edition(self) -> object:
        return self.mender.store.edition()

    def is_behind(self) -> bool:
        return self.mender.store.is_behind()

    @abstractmethod
    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]: ...

    @abstractmethod
    async def save(self, keys: Sequence[bytes], value: bytes) -> None: ...

    @abstractmethod
    async def aside(self, work: Callable[[], T]) -> T: ...

    @abstractmethod
    async def open_source(self, request: httpx2.Request) -> None: ...

    @abstractmethod
    async def next_chunk(self) -> bytes:
        """Decompressed; empty at the end."""

    @abstractmethod
    async def close_source(self) -> None: ...

    async def send(self, body: bytes, to_beta: bool) -> Head:
        given = self._request
        url = given.url.copy_with(path=beta_path(given.url.path)) if to_beta else given.url
        headers = _without_framing(given.headers)
        request = httpx2.Request(
            "POST", url, headers=headers, content=body, extensions=given.extensions
        )
        try:
            await self.open_source(request)
        except httpx2.RequestError as error:
            raise self._failed(error) from None
        return Head(self.source.status_code, self.source.headers.get("content-type", ""))

    async def read(self) -> bytes:
        chunks = []
        try:
            while chunk := await self.next_chunk():
                chunks.append(chunk)
        except httpx2.RequestError as error:
            raise self._failed(error) from None
        return b"".join(chunks)

    async def respond(
        self, body: bytes, stream: httpx2.SyncByteStream | httpx2.AsyncByteStream
    ) -> httpx2.Response:
        """`stream` hands out what `next_bytes` gives, if the reply turns out to be a stream."""
        try:
            whole = await self._exchange.answer(body)
        except BaseException:
            await self.finish()
            raise
        if whole and whole.own:
            headers = httpx2.Headers({"content-type": "application/json"})
        else:
            headers = _without_framing(self.source.headers)
        headers.update(finding_headers(self._exchange.record))
        if whole is None:
            return httpx2.Response(200, headers=headers, stream=stream)
        await self.finish()
        if self._failure:
            raise self._failure  # the SDK knows best what to make of its own library's errors
        return httpx2.Response(whole.status, headers=headers, content=whole.body)

    async def next_bytes(self) -> bytes:
        """The next piece of the mended stream; empty at its end."""
        exchange, data = self._exchange, b""
        while not (data or self._over):
            how: Close = "closed"
            try:
                chunk = await self.next_chunk()
            except httpx2.RequestError as error:
                how = "stalled" if isinstance(error, httpx2.TimeoutException) else "dropped"
                chunk, self._failure = b"", error
            self._over = not chunk
            data = exchange.feed(chunk) if chunk else exchange.close(how)
            if exchange.due:
                await exchange.remember()
        if not data and self._failure and not exchange.ends_clearly:
            raise self._failure
        return data

    async def finish(self) -> None:
        if not self._reported:
            self._reported = True
            if hasattr(self, "source"):
                await self.close_source()
            self.mender.report(self._exchange.finish())

    def _failed(self, error: httpx2.RequestError) -> UpstreamError:
        self._failure = error
        message = f"The connection to the upstream failed with {type(error).__name__}."
        return UpstreamError(message, timed_out=isinstance(error, httpx2.TimeoutException))


def _without_framing(headers: httpx2.Headers) -> httpx2.Headers:
    return httpx2.Headers(
        [pair for pair in headers.raw if pair[0].decode("latin-1").lower() not in _OF_THE_BYTES]
    )
