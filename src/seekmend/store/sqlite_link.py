"""The connection that requests share: opened on demand, never waited for on the event loop."""

import sqlite3
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from seekmend.store.base import Busy, StoreError
from seekmend.store.sqlite_file import StoreFile, cause

T = TypeVar("T")

PATIENCE_SECONDS = 0.5
FAULTS = (sqlite3.Error, OSError, StoreError)


class Link:
    def __init__(self, file: StoreFile, on_open: Callable[[], None]) -> None:
        self._file = file
        self._on_open = on_open
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._identity: int | None = None
        self._damaged = False
        self.locked_out = False  # a wait was in vain, so none is tried until a write succeeds
        self.news: list[str] = []  # what the user has yet to be told

    def run(self, job: Callable[[sqlite3.Connection], T], wait: bool) -> T:
        """Run `job` alone on the connection. Raises only `Busy` and `StoreError`."""
        deadline = 0.0
        while True:
            if not (self._lock.acquire(False) or (wait and self._lock.acquire(timeout=2))):
                raise StoreError(f"the store {self._file.path} does not answer") if wait else Busy
            try:
                if self._db is None or self._damaged:
                    if not wait:
                        raise Busy
                    return job(self._reopen())
                return job(self._db)
            except FAULTS as error:
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                if not self._worth_retrying(error, time.monotonic() < deadline):
                    raise self._file.explain(error) from None
                if not wait:
                    raise Busy from None
            finally:
                self._lock.release()
            # SQLite's own wait would hold the connection, and with it every read.
            time.sleep(0.001)

    @property
    def is_well(self) -> bool:
        return self._db is not None and not (self._damaged or self.locked_out or self.news)

    def note_damage(self) -> None:
        self._damaged = True

    def follow_file(self) -> None:
        """Let go of a file that was deleted, or set aside by another process."""
        with self._lock:
            if self._file.identity() != self._identity:
                self._disconnect()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _worth_retrying(self, error: Exception, in_time: bool) -> bool:
        match cause(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_PROTOCOL:
                self.locked_out |= not in_time
                return not self.locked_out
            case sqlite3.SQLITE_CORRUPT:
                self._damaged = True
                return in_time
            case sqlite3.SQLITE_READONLY:
                self._disconnect()  # it would stay read-only after the file no longer is
        return False

    def _reopen(self) -> sqlite3.Connection:
        self._disconnect()
        if self._damaged:
            kept = self._file.set_aside(self._identity)
            self._damaged = False
            if kept:
                self.news = [
                    f"the store {self._file.path} was damaged: it is kept as {kept.name}, "
                    "and an empty one takes its place"
                ]
        self._identity = self._file.identity()
        self._file.prepare()
        self._identity = self._file.identity()
        db = self._db = self._file.connect(timeout=0)
        # A commit reaches the operating system, which is enough to survive kill -9.
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA cache_size = -3000")  # KiB
        self._on_open()
        return db

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None
