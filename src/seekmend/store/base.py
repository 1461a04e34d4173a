"""The contract that every store keeps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from seekmend.core.errors import StoreError as StoreError

FORMAT = 1
DEFAULT_TTL = 30 * 24 * 3600.0
#: How much a process keeps in memory of what its store cannot take.
UNWRITTEN_BYTES = 32 * 2**20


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

    def trouble(self) -> str:
        """Why it is failing, if the latest calls show that it is. Never blocks."""

    def stats(self) -> Stats:
        """Count what is held, creating nothing. This blocks."""

    def clear(self) -> None:
        """Forget everything. This blocks."""

    def close(self) -> None:
        """Write what is still unwritten and let go of files, sockets and threads."""


def agreed(*sources: Mapping[bytes, bytes | None]) -> dict[bytes, bytes]:
    """The hits in several places. None, or two values for a key, make it ambiguous."""
    found: dict[bytes, bytes | None] = {}
    for source in sources:
        for key, value in source.items():
            found[key] = value if found.get(key, value) == value else None
    return {key: value for key, value in found.items() if value is not None}


def state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("seekmend", appauthor=False)


def lag(ttl: float) -> float:
    """How far the recorded time of last use may trail the real one, to spare writes on reads."""
    return min(ttl / 10, 60.0)
