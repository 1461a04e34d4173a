"""Writes that a server could not take, tried again in the background until it does."""

from collections import deque
from collections.abc import Callable, Sequence
from threading import Event, Lock, Thread

from seekmend.store.base import StoreError

MAX_BYTES = 32 * 2**20
RETRY_SECONDS = 0.25
_ENTRY_BYTES = 300

Write = Callable[[Sequence[bytes], bytes], None]


class Backlog:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._waiting: deque[tuple[Sequence[bytes], bytes]] = deque()
        self._bytes = 0
        self._lock = Lock()
        #: Ends the thread; None while there is none.
        self._stop: Event | None = None

    def add(self, keys: Sequence[bytes], value: bytes) -> None:
        """The oldest make room."""
        with self._lock:
            self._waiting.append((keys, value))
            self._bytes += len(value) + _ENTRY_BYTES
            while self._bytes > MAX_BYTES:
                self._take()
            if self._stop is None:
                self._stop = Event()
                Thread(target=self._keep_trying, args=[self._stop], daemon=True).start()

    def forget(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._bytes = 0
            self._end()

    def _take(self) -> None:
        self._bytes -= len(self._waiting.popleft()[1]) + _ENTRY_BYTES

    def _end(self) -> None:
        if self._stop:
            self._stop.set()
            self._stop = None

    def _keep_trying(self, stop: Event) -> None:
        while not stop.is_set():
            with self._lock:
                if not self._waiting:
                    self._end()
                    return
                oldest = self._waiting[0]
            try:
                self._write(*oldest)
            except StoreError:
                with self._lock:
                    self._waiting.rotate(-1)  # a cluster's other nodes may be well
                stop.wait(RETRY_SECONDS)
                continue
            with self._lock:
                if self._waiting and self._waiting[0] is oldest:
                    self._take()
