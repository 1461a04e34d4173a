"""All the input and output that an exchange needs."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from seekmend.core.rules import upstream

T = TypeVar("T")


class UpstreamError(Exception):
    """The connection failed or fell silent. The message is our own words."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.status = 504 if timed_out else 502
        self.code = upstream.TIMED_OUT if timed_out else upstream.UNREACHABLE


class Head(Struct, gc=False):
    status: int
    content_type: str


class Port(Protocol):
    """A port whose methods never suspend can be driven without an event loop."""

    def edition(self) -> object:
        """Changes when the store may have been cleared."""

    def is_behind(self) -> bool:
        """Whether the store may lack replies that other processes have passed on."""

    async def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """May raise `StoreError`."""

    async def save(self, keys: Sequence[bytes], value: bytes) -> None:
        """May raise `StoreError`."""

    async def send(self, body: bytes, to_beta: bool) -> Head:
        """Post the body and wait for the reply's headers. May raise `UpstreamError`."""

    async def read(self) -> bytes:
        """The whole body of the latest reply. May raise `UpstreamError`."""

    async def aside(self, work: Callable[[], T]) -> T:
        """Do long work where it holds up no other request."""
