"""Writing to standard error from a thread, so that a paused terminal stops no request."""

import atexit
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

MAX_WAITING = 256
_EXIT_SECONDS = 1.0
_DROPPED = "seekmend: lines are left out here, since nothing was reading them\n"


class Printer:
    def __init__(self) -> None:
        self._waiting: SimpleQueue[str | None] = SimpleQueue()
        self._dropping = False
        self._thread = Thread(target=self._keep_writing, daemon=True)
        self._thread.start()
        atexit.register(self._drain)

    def write(self, text: str) -> None:
        full = self._waiting.qsize() >= MAX_WAITING
        if not (full and self._dropping):
            self._waiting.put(_DROPPED if full else text)
        self._dropping = full

    def _keep_writing(self) -> None:
        # A file of its own: Python cannot exit while a blocked thread holds sys.stderr's lock.
        number, encoding = sys.stderr.fileno(), sys.stderr.encoding
        with (
            suppress(OSError),  # the reader has gone
            open(number, "w", 1, encoding, "backslashreplace", closefd=False) as out,
        ):
            for text in iter(self._waiting.get, None):
                out.write(text)

    def _drain(self) -> None:
        self._waiting.put(None)
        self._thread.join(_EXIT_SECONDS)
