"""The default store: one SQLite file in write-ahead mode, which processes can share.

Requests read and write inline through a `Link`, with no sync and no wait, or in a burst append to
the `Inbox`. Whatever is slow is left to `Upkeep`, which also holds what could not be written.
"""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from seekmend.store import sqlite_tables as tables
from seekmend.store.base import Busy, Stats, StoreError, agreed, lag
from seekmend.store.sqlite_file import StoreFile, cause
from seekmend.store.sqlite_inbox import Inbox
from seekmend.store.sqlite_link import FAULTS, Link
from seekmend.store.sqlite_upkeep import Upkeep

INLINE_VALUE_BYTES = 256 * 2**10
INLINE_KEYS = 2000
MAX_DEBT = 3
CACHE_BYTES = 8 * 2**20
CACHE_FROM_KEYS = 13  # fewer are read faster than the cache is checked and filled


class SqliteStore:
    def __init__(self, file: StoreFile, ttl: float, max_bytes: int) -> None:
        self._file = file
        self._ttl = ttl
        self._max_bytes = max_bytes
        self._link = Link(file, self._on_open)
        self._inbox = Inbox(file.inbox, max_bytes)
        self._upkeep = Upkeep(file, self._link, self._inbox, ttl, max_bytes)
        # An agent asks for its whole history on every turn. The answers hold good for as long
        # as no key is deleted. Only jobs on the link touch these.
        self._cache: dict[bytes, bytes | None] = {}
        self._cache_bytes = 0
        self._cache_version: object = None
        self._cache_until = 0.0
        self._trouble = ""

    def get(self, keys: Sequence[bytes], *, wait: bool) -> dict[bytes, bytes]:
        if not keys:
            return {}
        if not wait and len(keys) > INLINE_KEYS:
            raise Busy
        # Memory before file: an entry that moves between the two reads is then seen, not missed.
        unwritten = self._upkeep.unwritten
        held = {} if unwritten.is_empty() else unwritten.look_up(keys)
        try:
            appended = self._inbox.look_up(keys, time.time() - self._ttl)
        except OSError as error:
            raise self._file.explain(error) from None
        try:
            found = self._link.run(lambda db: self._read(db, keys), wait)
        except StoreError:
            if not (held or appended):
                raise
            found = {}
        if self._link.news and not (found or held or appended):
            self._tell_news()
        return agreed(found, held, appended)

    def put(self, keys: Sequence[bytes], value: bytes, *, wait: bool) -> None:
        if not keys:
            return
        behind = self._upkeep.debt > MAX_DEBT
        if not wait and (behind or len(value) > INLINE_VALUE_BYTES or len(keys) > INLINE_KEYS):
            raise Busy
        if behind:
            self._upkeep.catch_up()
        kept = value if len(value) <= self._max_bytes // 2 else None
        if kept is not None and self._link.is_well and self._inbox.append(keys, kept):
            self._upkeep.note_write(len(value), pages=1)  # a group shares its pages
            return
        try:
            self._link.run(lambda db: self._write(db, keys, kept), wait)
        except StoreError as error:
            self._trouble = str(error)
            raise StoreError(f"{error}; {self._keep_for_later(keys, kept)}") from None
        self._link.locked_out = False
        self._upkeep.note_write(len(value))
        if self._link.news:
            self._tell_news()

    def edition(self) -> int | None:
        return self._file.last_cleared()

    def is_behind(self) -> bool:
        return self._upkeep.flag.is_raised_by_another()

    def trouble(self) -> str:
        is_over = self._upkeep.unwritten.is_empty() and not self._link.locked_out
        return "" if is_over else self._trouble

    def stats(self) -> Stats:
        entries = size = 0
        try:
            if self._file.holds_store():
                self._upkeep.settle()
                with closing(self._file.peek()) as db:
                    entries = tables.count(db, time.time() - self._ttl) + self._inbox.count()
                    size = tables.used_bytes(db)
        except FAULTS as error:
            raise self._file.explain(error) from None
        return Stats(entries, size, self._max_bytes, self._ttl, str(self._file.path))

    def clear(self) -> None:
        self._upkeep.forget()
        try:
            self._inbox.clear()
            self._erase()
            self._file.note_cleared()
            self._file.delete_damaged_copies()
        except FAULTS as error:
            raise self._file.explain(error) from None

    def close(self) -> None:
        self._upkeep.stop()
        self._link.close()
        self._upkeep.flag.close()

    def _keep_for_later(self, keys: Sequence[bytes], value: bytes | None) -> str:
        self._upkeep.start()
        if value is not None and self._link.locked_out and self._inbox.shelter(keys, value):
            return "recent reasoning is kept beside it meanwhile"
        self._upkeep.unwritten.put(keys, value, wait=True)
        self._upkeep.flag.update()
        return "recent reasoning is kept in memory meanwhile"

    def _on_open(self) -> None:
        self._cache_until = 0.0
        self._upkeep.flag.create()
        self._upkeep.start()

    def _tell_news(self) -> None:
        with suppress(IndexError):  # another thread was first
            raise StoreError(self._link.news.pop())

    def _read(self, db: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes | None]:
        now = time.time()
        if len(keys) < CACHE_FROM_KEYS:
            found, oldest = tables.read(db, keys, now - self._ttl, self._upkeep.uses)
        else:
            cache = self._current_cache(db, now)
            wanted = [key for key in keys if key not in cache]
            fresh, oldest = tables.read(db, wanted, now - self._ttl, self._upkeep.uses)
            found = {key: cache[key] for key in keys if key in cache} | fresh
            self._cache_bytes += sum(len(value or b"") + 150 for value in fresh.values())
            if self._cache_bytes > CACHE_BYTES:
                self._cache_until = 0.0
            else:
                cache.update(fresh)
        if found:
            self._upkeep.note_uses(dict.fromkeys(found, now), now - oldest)
        return found

    def _current_cache(self, db: sqlite3.Connection, now: float) -> dict[bytes, bytes | None]:
        version = tables.deletions(db)
        if version != self._cache_version or now >= self._cache_until:
            self._cache, self._cache_bytes = {}, 0
            self._cache_version, self._cache_until = version, now + lag(self._ttl)
        return self._cache

    def _write(self, db: sqlite3.Connection, keys: Sequence[bytes], value: bytes | None) -> None:
        tables.write(db, keys, value, time.time() - self._ttl, self._upkeep.uses)

    def _erase(self) -> None:
        identity = self._file.identity()
        try:
            if not self._file.holds_store():
                return
            with closing(self._file.connect(timeout=5)) as db:
                if not tables.erase(db):
                    raise StoreError(
                        f"the store {self._file.path} is empty, but a program that is reading it "
                        "keeps old data on disk: close that program and clear again"
                    )
        except sqlite3.Error as error:
            if cause(error) != sqlite3.SQLITE_CORRUPT:
                raise
            self._link.close()
            self._file.set_aside(identity)
