"""How a process tells the others that it holds replies which the store lacks.

It locks one byte of an empty file. That works on a full disk, and ends with the process.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock


class Flag:
    def __init__(self, path: Path, is_due: Callable[[], bool]) -> None:
        self._path = path
        self._is_due = is_due
        self._lock = Lock()
        self._file: int | None = None
        self._raised = False

    def create(self) -> None:
        """Call it when the store has been opened, which may be a new one."""
        self.close()
        with suppress(OSError):  # nobody adds to a read-only store
            self._path.touch(mode=0o600)
        self.update()

    def update(self) -> None:
        with self._lock, suppress(OSError):
            if sys.platform != "win32" and self._raised != self._is_due():
                import fcntl

                if self._raised:
                    fcntl.lockf(self._opened(), fcntl.LOCK_UN)
                else:
                    place = int.from_bytes(os.urandom(6))  # containers can share a process id
                    fcntl.lockf(self._opened(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
                self._raised = not self._raised

    def is_raised_by_another(self) -> bool:
        with self._lock:
            try:
                if sys.platform != "win32":
                    os.lockf(self._opened(), os.F_TEST, 0)
            except OSError as error:
                locked = isinstance(error, PermissionError | BlockingIOError)
                return locked and self._file is not None
        return False

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                os.close(self._file)
            self._file, self._raised = None, False

    def _opened(self) -> int:
        if self._file is None:
            self._file = os.open(self._path, os.O_RDWR)
        return self._file
