"""Using a store from an event loop: inline when that cannot block, else in a worker thread."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from seekmend.store.base import Busy, Store, StoreError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")

# Above the stores' own timeouts: this is for a disk or a name lookup that hangs.
DEADLINE_SECONDS = 3.0
NO_ANSWER = "the store does not answer"

# While a store has a call that is overdue, no further one is queued behind it.
_overdue: "dict[Future[Any], Store]" = {}


async def load(store: Store, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """`Store.get` without blocking the loop. May raise `StoreError`."""
    try:
        return store.get(keys, wait=False)
    except Busy:
        return await _in_thread(store, partial(store.get, keys, wait=True))


async def save(store: Store, keys: Sequence[bytes], value: bytes) -> None:
    """`Store.put` without blocking the loop. May raise `StoreError`."""
    try:
        store.put(keys, value, wait=False)
    except Busy:
        await _in_thread(store, partial(store.put, keys, value, wait=True))


@cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(8, "seekmend-store")


async def _in_thread(store: Store, call: Callable[[], T]) -> T:
    import asyncio

    if store in list(_overdue.values()):
        raise StoreError(NO_ANSWER)
    job = _pool().submit(call)
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            return await asyncio.wrap_future(job)
    except TimeoutError:
        _overdue[job] = store
        job.add_done_callback(_overdue.pop)
        raise StoreError(NO_ANSWER) from None
