"""The files under a path that are worth reading, and a record of those left out."""

import json
import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from seekmend.core.errors import InputError
from seekmend.project.filetypes import FOREIGN_FOLDERS, is_env_file, is_lock_file, is_readable

MAX_FILE_BYTES = 2**20


class Source(Struct, frozen=True):
    #: Relative to the scanned folder.
    path: PurePosixPath
    text: str


#: Each `.gitignore` above a file, outermost first, with the length of its folder's prefix.
_Ignores = tuple[tuple[int, GitIgnoreSpec], ...]


class Walk:
    """Yields the shallowest files first, so that a limit cuts off sources before settings."""

    def __init__(self, root: Path, max_files: int) -> None:
        self._root = root
        self._max_files = max_files
        self.files_read = 0
        self.limit_reached = False
        #: Pairs of a path and the reason why it was not read.
        self.skipped: list[tuple[str, str]] = []
        #: How many files of each other type were seen, by their ending.
        self.other_types: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Source]:
        try:
            if self._root.is_dir():
                yield from self._tree()
            elif self._root.stat() and not self._root.is_file():
                raise InputError(f"{self._root}: neither a folder nor a file")
            else:
                self.files_read = 1
                yield Source(PurePosixPath(self._root.name), _text(self._root))
        except OSError as error:
            raise InputError(f"{self._root}: {error.strerror}") from None

    def _tree(self) -> Iterator[Source]:
        folders: deque[tuple[str, _Ignores]] = deque([("", ())])
        while folders:
            prefix, ignores = folders.popleft()
            entries = self._entries(prefix)
            ignores += self._gitignore(prefix, entries)
            for entry in entries:
                name = prefix + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
                if reason := self._reason_to_skip(entry, name, ignores):
                    self.skipped.append((name, reason))
                elif name.endswith("/"):
                    folders.append((name, ignores))
                elif not is_readable(entry.name):
                    self.other_types[PurePosixPath(name).suffix.lower() or "(none)"] += 1
                elif self.files_read == self._max_files:
                    self.limit_reached = True
                    return
                elif (text := self._read(name)) is not None:
                    self.files_read += 1
                    yield Source(PurePosixPath(name), text)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self._root / prefix) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise
            self.skipped.append((prefix, error.strerror or "unreadable"))
            return []

    def _gitignore(self, prefix: str, entries: list[os.DirEntry[str]]) -> _Ignores:
        if not any(e.name == ".gitignore" and e.is_file(follow_symlinks=False) for e in entries):
            return ()
        patterns: list[GitIgnoreSpecPattern] = []
        for line in (self._read(prefix + ".gitignore") or "").splitlines():
            with suppress(ValueError, re.error):  # Git passes over a malformed pattern too.
                patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
        return ((len(prefix), GitIgnoreSpec(patterns, backend="simple")),)

    def _reason_to_skip(self, entry: os.DirEntry[str], name: str, ignores: _Ignores) -> str:
        if name.endswith("/"):
            folder = Path(entry.path)
            # A Windows junction is a link that does not say so.
            if folder.resolve() != folder.parent.resolve() / entry.name:
                return "link"
            if entry.name in FOREIGN_FOLDERS or os.path.lexists(folder / "pyvenv.cfg"):
                return "dependencies, build output or history"
        elif not entry.is_file(follow_symlinks=False):
            return "link" if entry.is_symlink() else "not a regular file"
        elif is_env_file(entry.name):
            return ""
        elif is_lock_file(entry.name):
            return "lock file"
        for start, spec in reversed(ignores):
            if (ignored := spec.check_file(name[start:]).include) is not None:
                return "in .gitignore" if ignored else ""
        return ""

    def _read(self, name: str) -> str | None:
        try:
            return _text(self._root / name)
        except OSError as error:
            self.skipped.append((name, error.strerror or "unreadable"))
            return None


def _text(path: Path) -> str:
    with path.open("rb") as source:
        data = source.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise OSError(0, f"larger than {MAX_FILE_BYTES >> 20} MiB")
    # All that we look for is ASCII, so a comment in a legacy encoding need not cost the file.
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise OSError(0, "not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
