"""Writes that a server could not take, tried again in the background until it does."""

from collections.abc import Sequence
from threading import Event, Lock, Thread

from seekmend.store.base import UNWRITTEN_BYTES, StoreError
from seekmend.store.memory import MemoryStore, Write

RETRY_SECONDS = 0.25


class Backlog:
    def __init__(self, write: Write, ttl: float) -> None:
        self.unwritten = MemoryStore(ttl, UNWRITTEN_BYTES)
        self._write = write
        self._lock = Lock()
        #: Ends the thread; None while there is none.
        self._stop: Event | None = None

    def add(self, keys: Sequence[bytes], value: bytes) -> None:
        with self._lock:
            self.unwritten.put(keys, value, wait=True)
            if self._stop is None:
                self._stop = Event()
                Thread(target=self._keep_trying, args=[self._stop], daemon=True).start()

    def forget(self) -> None:
        with self._lock:
            self.unwritten.clear()
            self._end()

    def _end(self) -> None:
        if self._stop:
            self._stop.set()
            self._stop = None

    def _keep_trying(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                self.unwritten.drain(self._write)
            except StoreError:
                stop.wait(RETRY_SECONDS)
            with self._lock:
                if self.unwritten.is_empty() and not stop.is_set():
                    self._end()
