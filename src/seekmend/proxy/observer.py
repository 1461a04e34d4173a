"""Telling the terminal, the log and the page what became of each request."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Protocol

from seekmend.core.record import Record
from seekmend.core.tracking import Event
from seekmend.proxy.pages import Pages
from seekmend.proxy.settings import ProxySettings
from seekmend.proxy.terminal import Terminal
from seekmend.store.journal import Journal

Page = tuple[bytes, dict[str, str]]

#: Records are looked at together, which takes half the time of one after each request.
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
        self._waiting: list[Record] = []
        self._waiting_bytes = 0
        # A log's line does not wait: the process could be killed meanwhile.
        self._batch_bytes = 0 if settings.diagnostics_log else _BATCH_BYTES
        self._terminal = terminal

    def observe(self, record: Record, size: int) -> None:
        """`size` is that of the request's body, which the record keeps alive."""
        if self._on_record:
            self._on_record(record)
        self._waiting.append(record)
        self._waiting_bytes += size + _RECORD_BYTES
        if self._waiting_bytes > self._batch_bytes:
            self.catch_up()
        elif len(self._waiting) == 1:
            asyncio.get_running_loop().call_later(BATCH_SECONDS, self.catch_up)

    def catch_up(self) -> None:
        records, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for record in records:
            if event := self._journal.add(record):
                self.board.add(event)
                if self._terminal:
                    self._terminal.show(event)
        if self._terminal:
            self._terminal.flush()

    def passed(self, method: str, path: str, status: int, note: str = "") -> None:
        """A request that no rule looked at."""
        if self._terminal:
            self._terminal.show_passed(method, path, status, note)

    def close(self) -> None:
        self.catch_up()
        self._journal.close()
