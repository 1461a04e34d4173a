"""A store that lasts as long as the process. SQLite keeps its unwritten entries in one too."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence

from seekmend.store.base import Stats

KEY_BYTES = 300  # what Python spends on an entry beside its value


class MemoryStore:
    def __init__(self, ttl: float, max_bytes: int) -> None:
        self._ttl = ttl
        self._max_bytes = max_bytes
        self._lock = threading.Lock()  # held for dictionary work only, so never worth a `Busy`
        # Each key's last use, oldest first.
        self._plain_keys: OrderedDict[bytes, float] = OrderedDict()
        self._ambiguous_keys: OrderedDict[bytes, float] = OrderedDict()
        self._values: dict[bytes, bytes] = {}
        self._holders: Counter[int] = Counter()  # keys by id(value): a shared value counts once
        self._value_bytes = 0

    def get(self, keys: Sequence[bytes], *, wait: bool) -> dict[bytes, bytes]:
        return {key: value for key, value in self.look_up(keys).items() if value is not None}

    def look_up(self, keys: Iterable[bytes]) -> dict[bytes, bytes | None]:
        """The known keys among these, with None for an ambiguous one."""
        found: dict[bytes, bytes | None] = {}
        with self._lock:
            now = self._expire()
            for key in keys:
                uses = self._plain_keys if key in self._values else self._ambiguous_keys
                if key in uses:
                    uses[key] = now
                    uses.move_to_end(key)
                    found[key] = self._values.get(key)
        return found

    def put(self, keys: Sequence[bytes], value: bytes | None, *, wait: bool) -> None:
        if value is not None and len(value) > self._max_bytes // 2:
            value = None
        with self._lock:
            now = self._expire()
            for key in keys:
                agrees = key not in self._ambiguous_keys and self._values.get(key, value) == value
                self._forget(key)
                if agrees and value is not None:
                    self._hold(key, value, now)
                else:
                    self._ambiguous_keys[key] = now
            while self._bytes() > self._max_bytes:
                # Forgetting that a key is ambiguous could make it a wrong hit, so these go last.
                crowded = len(self._ambiguous_keys) * KEY_BYTES > self._max_bytes // 2
                self._forget(next(iter(self._ambiguous_keys if crowded else self._plain_keys)))

    def entries(self) -> dict[bytes, bytes | None]:
        with self._lock:
            self._expire()
            return dict.fromkeys(self._ambiguous_keys) | self._values

    def discard(self, keys: Iterable[bytes], value: bytes | None) -> None:
        """Forget those of the keys that still hold `value`."""
        with self._lock:
            for key in keys:
                if self._values.get(key) == value:
                    self._forget(key)

    def is_empty(self) -> bool:
        return not (self._values or self._ambiguous_keys)

    def edition(self) -> None:
        return None

    def is_behind(self) -> bool:
        return False

    def stats(self) -> Stats:
        with self._lock:
            self._expire()
            entries = len(self._values) + len(self._ambiguous_keys)
            return Stats(entries, self._bytes(), self._max_bytes, self._ttl, "memory")

    def clear(self) -> None:
        with self._lock:
            for key in [*self._plain_keys, *self._ambiguous_keys]:
                self._forget(key)

    def close(self) -> None:
        self.clear()

    def _bytes(self) -> int:
        return self._value_bytes + (len(self._values) + len(self._ambiguous_keys)) * KEY_BYTES

    def _expire(self) -> float:
        """Drop what has aged out, and return the time."""
        now = time.time()
        for uses in (self._plain_keys, self._ambiguous_keys):
            while uses and uses[oldest := next(iter(uses))] <= now - self._ttl:
                self._forget(oldest)
        return now

    def _hold(self, key: bytes, value: bytes, now: float) -> None:
        self._plain_keys[key] = now
        self._values[key] = value
        self._holders[id(value)] += 1
        if self._holders[id(value)] == 1:
            self._value_bytes += len(value)

    def _forget(self, key: bytes) -> None:
        self._ambiguous_keys.pop(key, None)
        if (value := self._values.pop(key, None)) is not None:
            del self._plain_keys[key]
            self._holders[id(value)] -= 1
            if not self._holders[id(value)]:
                del self._holders[id(value)]
                self._value_bytes -= len(value)
