"""The contract that every store keeps."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from seekmend.core.errors import StoreError as StoreError

FORMAT = 1
DEFAULT_TTL = 30 * 24 * 3600.0


class Busy(Exception):
    """The call would block. Repeat it with `wait=True`, off the event loop."""


class Stats(NamedTuple):
    entries: int  # keys, ambiguous ones included
    bytes: int
    max_bytes: int | None  # None: a server with no limit
    ttl: float  # seconds
    location: str  # with no password
    format: int = FORMAT


class Store(Protocol):
    """A thread-safe map from 16-byte keys to values, bounded by size and by age since last use.

    With `wait=False` a call never blocks, and raises `Busy` if it would have to. With
    `wait=True` it waits a short while. Either way it may raise `StoreError`.
    """

    def get(self, keys: Sequence[bytes], *, wait: bool) -> dict[bytes, bytes]:
        """The hits among `keys`. Looking a key up counts as use, also if it is ambiguous."""

    def put(self, keys: Sequence[bytes], value: bytes, *, wait: bool) -> None:
        """Keep `value` under each key.

        A key that holds another value becomes ambiguous: a miss, whatever is put later, until
        it ages out. So does a key whose value would take over half of the store.
        """

    def edition(self) -> object:
        """Changes when another process has cleared the store, if that is free to find out."""

    def is_behind(self) -> bool:
        """Whether another process may hold writes that `get` does not see yet. Never blocks."""

    def stats(self) -> Stats:
        """Count what is held, creating nothing. This blocks."""

    def clear(self) -> None:
        """Forget everything. This blocks."""

    def close(self) -> None:
        """Write what is still unwritten and let go of files, sockets and threads."""


def state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("seekmend", appauthor=False)


def lag(ttl: float) -> float:
    """How far the recorded time of last use may trail the real one, to spare writes on reads."""
    return min(ttl / 10, 60.0)
