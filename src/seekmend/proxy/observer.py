"""Telling the terminal, the log and the page what became of each request."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Mapping
from typing import Protocol

from seekmend.core.exchange import INLINE_BYTES
from seekmend.core.record import Record
from seekmend.core.tracking import Event
from seekmend.proxy.pages import Pages
from seekmend.proxy.settings import ProxySettings
from seekmend.proxy.terminal import Terminal
from seekmend.store.journal import Journal

Page = tuple[bytes, dict[str, str]]

#: Records are looked at and printed together, which takes half the time of one after each request.
BATCH_SECONDS = 0.05
_BATCH_BYTES = 2**20
_RECORD_BYTES = 2**13


class Board(Protocol):
    """What stands behind the page: this process's figures, or those of all workers."""

    def add(self, event: Event) -> None: ...

    async def get(self, path: str, query: Mapping[str, str]) -> Page | None: ...


class OwnBoard:
    def __init__(self, settings: ProxySettings) -> None:
        self._pages = Pages(settings.prices)

    def add(self, event: Event) -> None:
        self._pages.add(event)

    async def get(self, path: str, query: Mapping[str, str]) -> Page | None:
        return self._pages.get(path, query)


class Observer:
    def __init__(
        self,
        settings: ProxySettings,
        *,
        on_record: Callable[[Record], None] | None = None,
        terminal: Terminal | None = None,
        board: Board | None = None,
    ) -> None:
        self.board = board or OwnBoard(settings)
        complain = terminal.say if terminal else logging.getLogger("seekmend").warning
        self._journal = Journal(settings.diagnostics_log, complain)
        self._on_record = on_record
        self._waiting: deque[tuple[Record, int]] = deque()
        self._waiting_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self._aside: asyncio.Task[None] | None = None
        # A log's line does not wait: the process could be killed meanwhile.
        self._batch_bytes = 0 if settings.diagnostics_log else _BATCH_BYTES
        self._terminal = terminal

    def observe(self, record: Record, size: int) -> None:
        """`size` is that of the request's body, which the record keeps alive."""
        if self._on_record:
            self._on_record(record)
        self._waiting.append((record, size))
        self._waiting_bytes += size + _RECORD_BYTES
        if self._waiting_bytes > self._batch_bytes:
            self._work_off()
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self.catch_up)

    def catch_up(self) -> None:
        """Publish and print all that waits, unless it waits behind a large request."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._work_off()
        if self._terminal:
            self._terminal.flush()

    def _work_off(self) -> None:
        """Go through the waiting records in order. One of a large request takes a thread."""
        waiting, add, events = self._waiting, self._journal.add, []
        self._waiting_bytes = 0
        while waiting and self._aside is None:
            record, size = waiting.popleft()
            if size >= INLINE_BYTES:
                self._aside = asyncio.create_task(self._add_aside(record))
            elif event := add(record):
                events.append(event)
        self._publish(events)

    async def _add_aside(self, record: Record) -> None:
        event = await asyncio.to_thread(self._journal.add, record)
        self._aside = None
        self._publish([event] if event else [])
        self.catch_up()

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            self.board.add(event)
        if events and self._terminal:
            self._terminal.show(events)

    def passed(self, method: str, path: str, status: int, note: str = "") -> None:
        """A request that no rule looked at."""
        if self._terminal:
            self._terminal.show_passed(method, path, status, note)

    async def close(self) -> None:
        self.catch_up()
        while self._aside:
            await self._aside
        self._journal.close()
