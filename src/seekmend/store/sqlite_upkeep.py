"""The slow work on the SQLite store, done by a thread of its own so that requests need not."""

import atexit
import sqlite3
import threading
import time
from contextlib import closing, suppress

from seekmend.store import sqlite_tables as tables
from seekmend.store.base import UNWRITTEN_BYTES, lag
from seekmend.store.memory import MemoryStore
from seekmend.store.sqlite_file import LOG_BYTES, StoreFile, cause
from seekmend.store.sqlite_flag import Flag
from seekmend.store.sqlite_inbox import Inbox
from seekmend.store.sqlite_link import FAULTS, Link

MAX_UNRECORDED_USES = 50_000


class Upkeep:
    """Writes what requests left unwritten, keeps the bounds, and checkpoints the log."""

    def __init__(
        self, file: StoreFile, link: Link, inbox: Inbox, ttl: float, max_bytes: int
    ) -> None:
        self.unwritten = MemoryStore(ttl, min(UNWRITTEN_BYTES, max_bytes))
        self.flag = Flag(file.flag, lambda: not self.unwritten.is_empty())
        self.uses: dict[bytes, float] = {}  # times of use that the file does not have yet
        self.debt = 0.0  # writes since the last round, where 1 calls for another
        self._file = file
        self._link = link
        self._inbox = inbox
        self._ttl = ttl
        self._max_bytes = max_bytes
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._working = threading.Lock()
        self._wake = threading.Event()
        self._round_begun = threading.Event()
        self._stopping = False
        self._record_at = self._expire_at = 0.0

    def start(self) -> None:
        with self._starting:
            if self._thread is None:
                self._stopping = False
                self._thread = threading.Thread(target=self._run, name="seekmend-upkeep")
                self._thread.daemon = True
                self._thread.start()
                atexit.register(self.stop)

    def stop(self) -> None:
        """End the thread, after a last round."""
        if thread := self._thread:
            atexit.unregister(self.stop)
            self._stopping = True
            self._wake.set()
            thread.join(5)
            self._thread = None

    def note_write(self, size: int, pages: int = 4) -> None:
        logged = (size + pages * tables.PAGE_BYTES) / LOG_BYTES
        grown = (size + 2 * tables.KEY_BYTES) / (self._max_bytes / 20)
        self.debt += logged if logged > grown else grown
        if self.debt >= 1 and not self._wake.is_set():
            self._wake.set()

    def note_uses(self, uses: dict[bytes, float], oldest_age: float) -> None:
        self.uses.update(uses)
        # An entry well on its way to ageing out must not lose this use to a crash.
        if oldest_age > self._ttl / 10 or len(self.uses) > MAX_UNRECORDED_USES:
            self._record_at = 0.0
            self._wake.set()

    def catch_up(self) -> None:
        """Hold back a writer that outruns the upkeep, for a moment."""
        self._round_begun.clear()
        self._wake.set()
        self._round_begun.wait(0.1)

    def settle(self) -> None:
        """Move this process's appended writes in now, if the file allows it."""
        if self._thread:
            with self._working, suppress(*FAULTS):
                self._round(last=False)

    def forget(self) -> None:
        with self._working:
            self.unwritten.clear()
            self.flag.update()
            self.uses.clear()

    def _run(self) -> None:
        last = False
        while not last:
            self._wake.wait(min(max(lag(self._ttl), 0.01), 0.5))
            self._wake.clear()
            last = self._stopping
            try:
                with self._working:
                    self._round(last)
            except FAULTS as error:
                # Requests meet the same fault and report it. The work is tried again.
                self._inbox.stuck = True
                if cause(error) == sqlite3.SQLITE_CORRUPT:
                    self._link.note_damage()
                if len(self.uses) > MAX_UNRECORDED_USES:
                    self.uses.clear()
                time.sleep(0 if last else 0.05)

    def _round(self, last: bool) -> None:
        now = time.time()
        written = self.debt >= 1 or (last and self.debt > 0)
        if written:
            self.debt = 0.0
        self._round_begun.set()
        self._link.follow_file()
        self.flag.update()  # entries can also age out
        expiring = now >= self._expire_at
        recording = bool(self.uses) and (last or expiring or now >= self._record_at)
        appended = self._inbox.due()
        if not (written or expiring or recording or appended) and self.unwritten.is_empty():
            return
        if self.unwritten.is_empty() and not appended and self._file.identity() is None:
            return
        self._link.run(lambda db: None, wait=True)  # the file is there, ours and of our format
        with closing(self._file.connect(timeout=0.05)) as db:
            moved_in = 0
            try:
                for path in appended:
                    tables.write_all(db, self._inbox.records(path), now - self._ttl, self.uses)
                    self._inbox.discard(path)
                self._inbox.stuck, moved_in = False, db.total_changes
                self._write_unwritten(db, now)
                if recording:
                    self._record_uses(db, now)
                if expiring:
                    # The slack is for uses that other processes have yet to record.
                    tables.expire(db, now - self._ttl - 2 * lag(self._ttl))
                    self._expire_at = now + min(max(self._ttl / 10, 0.5), 3600)
                if tables.used_bytes(db) > self._max_bytes:
                    self._record_uses(db, now)
                    tables.evict(db, self._max_bytes)
                    tables.shrink(db, self._max_bytes)
            finally:
                # Also after a failure: on a full disk, the log's room is all that can be reused.
                if written or db.total_changes > moved_in or not self.unwritten.is_empty():
                    tables.checkpoint(db)
        self._link.locked_out = False

    def _write_unwritten(self, db: sqlite3.Connection, now: float) -> None:
        alive_since = now - self._ttl
        self.unwritten.drain(
            lambda keys, value: tables.write(db, keys, value, alive_since, self.uses)
        )
        self.flag.update()

    def _record_uses(self, db: sqlite3.Connection, now: float) -> None:
        uses = self.uses.copy()
        self._record_at = now + lag(self._ttl)
        tables.record_uses(db, uses)
        for key, used in uses.items():
            if self.uses.get(key) == used:
                self.uses.pop(key, None)
