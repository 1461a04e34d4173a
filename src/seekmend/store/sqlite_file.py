"""The SQLite store's file: whose it is, who may read it, and what happens when it is damaged.

Beside the file lies an empty `NAME-lock`. Holding it keeps two processes from creating or
replacing the store at once, and finding it shows that a file too damaged to say so was ours. Its
time is that of the last clearing.
Only SQLite ever opens these two files: closing any other handle would drop this process's locks.
"""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from seekmend.core.errors import InputError
from seekmend.store import sqlite_tables as tables
from seekmend.store.base import FORMAT, StoreError, state_folder

LOG_BYTES = 16 * 2**20  # the write-ahead log is checkpointed at about this size
COMPANIONS = ("-wal", "-shm", "-journal")
TROUBLES = {
    sqlite3.SQLITE_BUSY: "is locked by another program",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full",
    sqlite3.SQLITE_READONLY: "is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened",
    sqlite3.SQLITE_CORRUPT: "is damaged",
}


class NotOurs(StoreError):
    """The file belongs to another program, and is never written to."""


def cause(error: Exception) -> int:
    """The error's primary SQLite code, with every sign of damage as SQLITE_CORRUPT."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_IOERR) & 0xFF
    lost_tables = str(error).startswith(("no such ", "unsupported file format"))
    damaged = lost_tables or code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
    return sqlite3.SQLITE_CORRUPT if damaged else code


class StoreFile:
    def __init__(self, location: str | None) -> None:
        """Raises InputError for a location that the user named and that is plainly wrong."""
        self._named = bool(location)
        location = location or str(state_folder() / "state.db")
        self.path = Path(os.path.realpath(os.path.expanduser(location)))  # noqa: PTH111
        self.inbox = self._beside("-inbox")
        self.flag = self._beside("-behind")
        self._lock_name = str(self._beside("-lock"))
        if self._named:
            # Any other trouble may pass, and is reported when the store is used.
            with suppress(OSError, sqlite3.Error, StoreError):
                self._refuse_wrong_location(location)

    def identity(self) -> int | None:
        """What changes when the file is deleted or replaced."""
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def last_cleared(self) -> int | None:
        try:
            return os.stat(self._lock_name).st_mtime_ns  # noqa: PTH116
        except OSError:
            return None

    def note_cleared(self) -> None:
        with suppress(FileNotFoundError):
            os.utime(self._lock_name)

    def explain(self, error: Exception) -> StoreError:
        if isinstance(error, StoreError):
            return error
        trouble = TROUBLES.get(cause(error), "cannot be read or written")
        reason = f": {error.strerror}" if isinstance(error, OSError) else ""
        return StoreError(f"the store {self.path} {trouble}{reason}")

    def holds_store(self) -> bool:
        """Whether our tables are there. Raises for a file that we must not write to."""
        if self.identity() is None:
            return False
        foreign = NotOurs(f"{self.path} is not a seekmend store, and is left as it is")
        try:
            with closing(self.peek()) as db:
                owner, version, objects = db.execute(
                    "SELECT *, (SELECT count(*) FROM sqlite_master)"
                    " FROM pragma_application_id, pragma_user_version"
                ).fetchone()
        except sqlite3.Error as error:
            if cause(error) == sqlite3.SQLITE_CORRUPT and not self._was_ours():
                raise foreign from None
            raise
        if owner != tables.APPLICATION_ID:
            # SQLite takes a file of one byte for an empty database.
            if owner or objects or (self.path.stat().st_size and not self._was_ours()):
                raise foreign
            return False
        if version > FORMAT:
            raise StoreError(
                f"the store {self.path} has format {version} and this seekmend knows {FORMAT}, "
                "so it is left as it is: upgrade seekmend or name another file with --state"
            )
        return True

    def peek(self) -> sqlite3.Connection:
        """A connection that changes and creates nothing."""
        # With no log, nobody has the file open, and a plain reader would leave a log behind.
        mode = "mode=ro" if self._beside("-wal").exists() else "immutable=1"
        return sqlite3.connect(f"{self.path.as_uri()}?{mode}", timeout=0.1, uri=True)

    def connect(self, *, timeout: float) -> sqlite3.Connection:
        db = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            timeout=timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            db.executescript(f"""
                PRAGMA synchronous = NORMAL;
                PRAGMA wal_autocheckpoint = 0;
                PRAGMA journal_size_limit = {2 * LOG_BYTES};
                PRAGMA secure_delete = ON;
                PRAGMA temp_store = MEMORY;
                {tables.PAIR_WRITER}
            """)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def prepare(self) -> None:
        """Make sure that the store exists and that its owner alone can read it."""
        try:
            ready = self.holds_store()
        except sqlite3.Error as error:
            if cause(error) != sqlite3.SQLITE_CORRUPT:
                raise
            ready = False  # a store that another process is just creating can look damaged
        if not ready:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._exclusively():
                if not self.holds_store():
                    self._create()
        with suppress(OSError):  # a store that is read-only can still be read
            self._beside("-lock").touch(mode=0o600)
        self._make_private()

    def set_aside(self, identity: int | None) -> Path | None:
        """Rename the damaged file, unless another process already has. Returns its new name."""
        with self._exclusively():
            if identity is None or self.identity() != identity:
                return None
            with suppress(sqlite3.Error):
                self.holds_store()
            self._make_private()
            kept = self._beside(f".damaged-{time.time_ns()}")
            for suffix in (*COMPANIONS, ""):
                with suppress(FileNotFoundError):
                    self._beside(suffix).rename(f"{kept}{suffix}")
            return kept

    def delete_damaged_copies(self) -> None:
        copy = re.compile(rf"{re.escape(self.path.name)}\.damaged-\d+({'|'.join(COMPANIONS)})?")
        for path in self.path.parent.glob("*.damaged-*"):
            if copy.fullmatch(path.name):
                path.unlink(missing_ok=True)

    def _refuse_wrong_location(self, location: str) -> None:
        if self.path.is_dir() or location.endswith(("/", os.sep)):
            raise InputError(f"{location} is a folder; name a file, such as state.db in it")
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{location} is not a plain file; for no file, use --state memory")
        if any(parent.is_file() for parent in self.path.parents):
            raise InputError(f"{location}: a part of this path is a file, not a folder")
        try:
            self.holds_store()
        except NotOurs as error:
            raise InputError(str(error)) from None

    def _create(self) -> None:
        if self.identity() is None:
            # A process that still has the deleted file open must not share a log with us.
            for suffix in COMPANIONS:
                self._beside(suffix).unlink(missing_ok=True)
        self.path.touch(mode=0o600)
        self._make_private()
        with closing(self.connect(timeout=0.1)) as db:
            db.execute(f"PRAGMA page_size = {tables.PAGE_BYTES}")
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(tables.SCHEMA)

    def _make_private(self) -> None:
        # A folder that the user chose may be meant for other things too.
        for path in [self.path] if self._named else [self.path, self.path.parent]:
            with suppress(OSError):  # absent, or on a file system without modes
                path.chmod(path.stat().st_mode & 0o700)
        for suffix in COMPANIONS:
            with suppress(OSError):  # made beside a read-only store, they would stay read-only
                self._beside(suffix).chmod(0o600)

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        lock = self._beside("-lock")
        lock.touch(mode=0o600)
        with closing(sqlite3.connect(lock, timeout=1, isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            yield

    def _was_ours(self) -> bool:
        return not self._named or self._beside("-lock").exists()

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self.path}{suffix}")
