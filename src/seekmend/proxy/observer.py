"""Telling the terminal, the log and the page what became of each request."""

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
        self._terminal = terminal

    def observe(self, record: Record) -> None:
        if self._on_record:
            self._on_record(record)
        if event := self._journal.add(record):
            self.board.add(event)
            if self._terminal:
                self._terminal.show(event)

    def passed(self, method: str, path: str, status: int, note: str = "") -> None:
        """A request that no rule looked at."""
        if self._terminal:
            self._terminal.show_passed(method, path, status, note)

    def close(self) -> None:
        self._journal.close()
        if self._terminal:
            self._terminal.flush()
