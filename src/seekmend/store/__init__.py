"""Remembered reasoning: opaque keys and values in SQLite, memory, or Redis and Valkey.

`base.Store` states the contract that all three keep. Threads call a store with `wait=True`;
code on an event loop goes through `load` and `save`.
"""

import math
import os
import re

from seekmend.core.errors import InputError
from seekmend.store.awaitable import load, save
from seekmend.store.base import DEFAULT_TTL, Busy, Stats, Store, StoreError

__all__ = ["DEFAULT_TTL", "Busy", "Stats", "Store", "StoreError", "load", "open_store", "save"]

MEMORY_BYTES = 64 * 2**20
FILE_BYTES = 512 * 2**20
# Two letters or more, so that a Windows drive is not taken for a scheme.
SCHEME = re.compile(r"[A-Za-z][\w+.-]+:")


def location_in_force(location: str | None) -> str | None:
    return location or os.environ.get("SEEKMEND_STATE")


def is_remote(location: str | None) -> bool:
    return bool(SCHEME.match((location_in_force(location) or "").lstrip()))


def open_store(
    location: str | None, *, ttl: float = DEFAULT_TTL, max_bytes: int | None = None
) -> Store:
    """The store at `location`: `memory`, a path, or a `redis://` or `rediss://` URL.

    With no location, `SEEKMEND_STATE` or else a file in the user's state folder. `ttl` is in
    seconds since last use. `max_bytes` does not apply to Redis, which has its own `maxmemory`.
    Nothing is created, connected or started before the first use.
    """
    if not 0 < ttl < math.inf:
        raise InputError("the store's time to live must be a number above zero")
    if max_bytes is not None and max_bytes <= 0:
        raise InputError("the store's size limit must be above zero")
    location = location_in_force(location)
    if location == "memory":
        from seekmend.store.memory import MemoryStore

        return MemoryStore(ttl, max_bytes or MEMORY_BYTES)
    if location and is_remote(location):
        return _open_server(location.strip(), ttl)

    from seekmend.store.sqlite import SqliteStore
    from seekmend.store.sqlite_file import StoreFile

    return SqliteStore(StoreFile(location), ttl, max_bytes or FILE_BYTES)


def _open_server(url: str, ttl: float) -> Store:
    if not url.startswith(("redis://", "rediss://")):
        # What was given may hold a password, so it is not repeated.
        raise InputError("the store must be a file's path, memory, redis://... or rediss://...")
    try:
        from seekmend.store.redis import RedisStore
    except ModuleNotFoundError:
        raise InputError("Redis needs the extra seekmend[redis]: pip install redis") from None
    return RedisStore(url, ttl)
