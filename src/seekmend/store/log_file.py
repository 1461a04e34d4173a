"""The file of `--diagnostics-log`, and the key of its digests."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from seekmend.core.errors import InputError
from seekmend.store.base import state_folder

_KEY_BYTES = 32
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class LogFile:
    """Each line is one append, so that several processes can share the file."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.fdopen(os.open(path, _APPEND, 0o600), "a+b", buffering=0)
            self._torn = False
            if self._file.seekable() and self._file.seek(0, os.SEEK_END):
                self._file.seek(-1, os.SEEK_END)
                self._torn = self._file.read(1) != b"\n"
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None

    def append(self, line: bytes) -> None:
        """`line` has its line end. May raise `OSError`."""
        data = b"\n" + line if self._torn else line
        self._torn = self._file.write(data) != len(data)

    def close(self) -> None:
        self._file.close()


def digest_key() -> bytes:
    """A secret that outlives restarts. Whoever lacks it cannot test guesses against a digest."""
    path = state_folder() / "log.key"
    key = secrets.token_bytes(_KEY_BYTES)
    # With no state folder, conversations are followed only until the next restart.
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(path, _APPEND, 0o600), "a+b", buffering=0) as file:
            if file.seek(0, os.SEEK_END) < _KEY_BYTES:
                file.write(key)
            file.seek(0)
            key = file.read(_KEY_BYTES)
    return key
