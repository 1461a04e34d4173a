"""A store that lasts as long as the process. The others keep unwritten entries in one."""

import threading
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice

from seekmend.store.base import Stats

KEY_BYTES = 300  # what Python spends on an entry beside its value
_DRAINED_KEYS = 256

#: Puts a value under keys. None makes them ambiguous.
Write = Callable[[Sequence[bytes], bytes | None], None]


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

    def drain(self, write: Write) -> None:
        """Hand everything over, the oldest first. What `write` fails on stays, as the newest."""
        while batch := self._oldest():
            for value, keys in batch.items():
                self.look_up(keys)
                write(keys, value)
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

    def trouble(self) -> str:
        return ""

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

    def _oldest(self) -> dict[bytes | None, list[bytes]]:
        keys_by_value = defaultdict(list)
        with self._lock:
            self._expire()
            for key in islice(chain(self._ambiguous_keys, self._plain_keys), _DRAINED_KEYS):
                keys_by_value[self._values.get(key)].append(key)
        return keys_by_value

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
