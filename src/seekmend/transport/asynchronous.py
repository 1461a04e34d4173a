"""The transport for asyncio clients."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar, Unpack

import httpx2

from seekmend import store
from seekmend.transport.call import Call, dialect_in, with_keys_held_back
from seekmend.transport.mender import Mender, Settings

T = TypeVar("T")


class _Call(Call, httpx2.AsyncByteStream):
    sender: httpx2.AsyncClient

    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        return await store.load(self.mender.store, keys)

    async def save(self, keys: Sequence[bytes], value: bytes) -> None:
        await store.save(self.mender.store, keys, value)

    async def aside(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def open_source(self, request: httpx2.Request) -> None:
        self.source = await self.sender.send(request, stream=True)
        self._chunks = self.source.aiter_bytes()

    async def next_chunk(self) -> bytes:
        return await anext(self._chunks, b"")

    async def close_source(self) -> None:
        await self.source.aclose()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while data := await self.next_bytes():
            yield data

    async def aclose(self) -> None:
        await self.finish()


class AsyncTransport(httpx2.AsyncBaseTransport):
    """`Transport`, for asyncio."""

    def __init__(
        self, inner: httpx2.AsyncBaseTransport | None = None, **settings: Unpack[Settings]
    ) -> None:
        self._mender = Mender(**settings)
        limits = httpx2.Limits(max_connections=None)
        self._sender = httpx2.AsyncClient(transport=inner, limits=limits)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return with_keys_held_back(request, await self._respond(request))

    async def _respond(self, request: httpx2.Request) -> httpx2.Response:
        dialect = dialect_in(request)
        if dialect is None:
            return await self._sender.send(request, stream=True)
        call = _Call(self._mender, request, dialect)
        call.sender = self._sender
        return await call.respond(await request.aread(), call)

    async def aclose(self) -> None:
        await self._sender.aclose()
        await asyncio.to_thread(self._mender.close)
