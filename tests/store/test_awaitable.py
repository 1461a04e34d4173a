import asyncio
import threading

import pytest

from seekmend.store import Busy, StoreError, awaitable, load
from tests.store.helpers import key


class HungDisk:
    def __init__(self):
        self.released = threading.Event()
        self.calls = 0

    def get(self, keys, *, wait):
        if not wait:
            raise Busy
        self.calls += 1
        self.released.wait()
        return {}


async def test_calls_do_not_pile_up_behind_a_hung_store(monkeypatch):
    monkeypatch.setattr(awaitable, "DEADLINE_SECONDS", 0.3)
    store = HungDisk()
    try:
        for _ in range(20):
            with pytest.raises(StoreError, match="does not answer"):
                await load(store, [key(1)])
        assert store.calls == 1
    finally:
        store.released.set()
    while awaitable._overdue:
        await asyncio.sleep(0.01)
    assert await load(store, [key(1)]) == {}
