"""From each request's record to its event, and into the diagnostics log if there is one."""

import secrets
from collections.abc import Callable
from pathlib import Path

from seekmend.core.record import Record
from seekmend.core.tracking import Event, Tracker, log
from seekmend.store.log_file import LogFile, digest_key


class Journal:
    def __init__(self, path: Path | None, complain: Callable[[str], object]) -> None:
        self._file = LogFile(path) if path else None
        key = digest_key() if path else secrets.token_bytes(32)
        self._tracker = Tracker(key, logged=path is not None)
        self._complain = complain
        self._failing = False

    def add(self, record: Record) -> Event | None:
        """Never raises: the request itself is served, and stays so."""
        try:
            event = self._tracker.observe(record)
            if self._file:
                self._write(self._file, log.line(event))
        except Exception as error:
            self._complain(f"seekmend: could not record a request: {type(error).__name__}")
            return None
        return event

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, file: LogFile, line: bytes) -> None:
        try:
            file.append(line)
        except OSError as error:
            if not self._failing:
                self._complain(f"seekmend: cannot write the diagnostics log: {error.strerror}")
            self._failing = True
        else:
            self._failing = False
