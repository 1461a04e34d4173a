"""The transport for blocking clients."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from typing import Any, TypeVar, Unpack

import httpx2

from seekmend.transport.call import Call, dialect_in, with_keys_held_back
from seekmend.transport.mender import Mender, Settings

T = TypeVar("T")


def _result(steps: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends."""
    try:
        steps.send(None)
    except StopIteration as end:
        value: T = end.value
        return value
    raise RuntimeError("a blocking call tried to wait for an event loop")


class _Call(Call, httpx2.SyncByteStream):
    sender: httpx2.Client

    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        return self.mender.store.get(keys, wait=True)

    async def save(self, keys: Sequence[bytes], value: bytes) -> None:
        self.mender.store.put(keys, value, wait=True)

    async def aside(self, work: Callable[[], T]) -> T:
        return work()

    async def open_source(self, request: httpx2.Request) -> None:
        self.source = self.sender.send(request, stream=True)
        self._chunks = self.source.iter_bytes()

    async def next_chunk(self) -> bytes:
        return next(self._chunks, b"")

    async def close_source(self) -> None:
        self.source.close()

    def __iter__(self) -> Iterator[bytes]:
        while data := _result(self.next_bytes()):
            yield data

    def close(self) -> None:
        _result(self.finish())


class Transport(httpx2.BaseTransport):
    """Mends what passes through it. `inner` sends; by default it follows the environment's
    proxy and certificate settings."""

    def __init__(
        self, inner: httpx2.BaseTransport | None = None, **settings: Unpack[Settings]
    ) -> None:
        self._mender = Mender(**settings)
        self._sender = httpx2.Client(transport=inner, limits=httpx2.Limits(max_connections=None))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return with_keys_held_back(request, self._respond(request))

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        dialect = dialect_in(request)
        if dialect is None:
            return self._sender.send(request, stream=True)
        call = _Call(self._mender, request, dialect)
        call.sender = self._sender
        return _result(call.respond(request.read(), call))

    def close(self) -> None:
        self._sender.close()
        self._mender.close()
