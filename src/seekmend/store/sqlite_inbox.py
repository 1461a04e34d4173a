"""Group commit for the SQLite store.

A transaction costs a fifth of a small request. So in a burst, a write is one append to a file
beside the store, and upkeep moves such files in whole. Until then every process reads them too,
and they outlive `kill -9`. Moving a record in twice does no harm. Writes go the same way while
another program has locked the store.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from struct import Struct as Layout
from threading import Lock
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

#: A burst is this many writes in a row, each soon after the one before.
BURST_WRITES, BURST_GAP_SECONDS = 16, 0.05
#: A living process takes its own file twice a second.
ORPHAN_SECONDS = 30.0
#: Every process reads all that waits here, and holds it in memory.
SHELTERED_FILES, SHELTERED_BYTES = 32, 4 * 2**20
_RECORD_BYTES = 300

_CAN_DELETE_OPEN_FILES = os.name == "posix"
_HEAD = Layout("<IQ")  # a record's length and checksum
_CREATE = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL


class Record(NamedTuple):
    time: float
    keys: Sequence[bytes]
    value: bytes


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Record).decode


class _Seen:
    """As much of a file as has been read."""

    def __init__(self) -> None:
        self.offset = 0
        #: None where the file has two values for the key.
        self.values: dict[bytes, tuple[bytes | None, float]] = {}


class Inbox:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        #: Upkeep cannot move files in. Writers then meet the fault themselves, and report it.
        self.stuck = False
        self._folder = folder
        self._writing, self._reading = Lock(), Lock()
        self._file: int | None = None
        self._own: list[Path] = []
        self._seen: dict[str, _Seen] = {}
        self._latest, self._streak = 0.0, 0
        self._sheltered, self._shelter_bytes = 0, min(SHELTERED_BYTES, max_bytes // 2)

    def append(self, keys: Sequence[bytes], value: bytes) -> bool:
        """False if the caller has to write to the store itself."""
        now = time.time()
        self._streak = self._streak + 1 if now - self._latest < BURST_GAP_SECONDS else 0
        self._latest = now
        return self._streak >= BURST_WRITES and not self.stuck and self._write(now, keys, value)

    def shelter(self, keys: Sequence[bytes], value: bytes) -> bool:
        """Take a write while the store is locked. False if too many wait already."""
        self._sheltered += len(value) + _RECORD_BYTES
        has_room = len(self._own) < SHELTERED_FILES and self._sheltered < self._shelter_bytes
        return has_room and self._write(time.time(), keys, value)

    def look_up(self, keys: Sequence[bytes], alive_since: float) -> dict[bytes, bytes | None]:
        """What any process has appended for these keys. None marks an ambiguous one."""
        found: dict[bytes, bytes | None] = {}
        for seen in self._catch_up():
            for key in filter(seen.values.__contains__, keys):
                value, written = seen.values[key]
                if written > alive_since:
                    found[key] = value if found.get(key, value) == value else None
        return found

    def count(self) -> int:
        return len(set().union(*(seen.values for seen in self._catch_up())))

    def due(self) -> list[Path]:
        """The files that nobody writes to any more. Move each in, then `discard` it."""
        with self._writing:
            self._seal()
            paths = self._own.copy()
        for name in self._names():
            path = self._folder / name
            with suppress(OSError):
                if path not in paths and time.time() - path.stat().st_mtime > ORPHAN_SECONDS:
                    paths.append(path)
        return paths

    def records(self, path: Path) -> list[Record]:
        return [record for record, _ in _read(path, 0)]

    def discard(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with suppress(ValueError):
            self._own.remove(path)
            self._sheltered = 0
        with suppress(OSError):
            self._folder.rmdir()

    def clear(self) -> None:
        for name in self._names():
            self.discard(self._folder / name)

    def _write(self, now: float, keys: Sequence[bytes], value: bytes) -> bool:
        if not _CAN_DELETE_OPEN_FILES:
            return False
        record = _pack((now, keys, value))
        data = _HEAD.pack(len(record), xxh3_64_intdigest(record)) + record
        with self._writing:
            try:
                file = self._open() if self._file is None else self._file
                # With no link left, the store has been cleared.
                if os.write(file, data) == len(data) and os.fstat(file).st_nlink:
                    return True
            except OSError:
                pass
            self._seal()
            self._streak = 0
        return False

    def _open(self) -> int:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / os.urandom(8).hex()
        self._file = os.open(path, _CREATE, 0o600)
        self._own.append(path)
        return self._file

    def _seal(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _names(self) -> list[str]:
        try:
            return os.listdir(self._folder)  # noqa: PTH208
        except OSError:
            return []

    def _catch_up(self) -> list[_Seen]:
        with self._reading:
            self._seen = {name: self._seen.get(name) or _Seen() for name in self._names()}
            for name, seen in self._seen.items():
                for (written, keys, value), end in _read(self._folder / name, seen.offset):
                    seen.offset = end
                    for key in keys:
                        agrees = key not in seen.values or seen.values[key][0] == value
                        seen.values[key] = (value if agrees else None, written)
            return list(self._seen.values())


def _read(path: Path, start: int) -> Iterator[tuple[Record, int]]:
    """The whole records from this offset on, each with the offset after it."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            data = memoryview(file.read())
    except FileNotFoundError:  # it has just been moved in
        return
    at = 0
    while at + _HEAD.size < len(data):
        size, checksum = _HEAD.unpack_from(data, at)
        record = data[at + _HEAD.size : at + _HEAD.size + size]
        if xxh3_64_intdigest(record) != checksum:
            return
        at += _HEAD.size + size
        yield _unpack(record), start + at
